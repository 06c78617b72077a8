import { expect, test } from 'vitest'
import { room, talking } from './room.js'

const said = ({ lines }) => lines.filter(({ kind }) => kind === 'chat').map(({ text }) => text)

test('a message reaches all with its proven sender, a private one two, and a joiner the public ones', async () => {
  const { players, join, ask } = await talking(room())
  const [host, ada, bob] = players
  const reactions = []
  bob.onReaction(({ player, text }) => reactions.push([player, text]))
  await ask(host.say('hello'))
  await ask(ada.say('psst', { to: host.address }))
  await ask(ada.react('👍'))

  expect(bob.lines.at(-1)).toEqual({ kind: 'chat', player: host.address, name: 'Hosty', text: 'hello' })
  expect([...players, await join()].map(said)).toEqual([['hello', 'psst'], ['hello', 'psst'], ['hello'], ['hello']])
  expect(reactions).toEqual([[ada.address, '👍']])
})

test('a scene hears, answers and vetoes, also after a reload', async () => {
  const source = `onChat(({ player, text }) => { if (text === 'ping') sendChat('pong', { to: player }); return text !== 'rude' })`
  const { world, players, ask } = await talking(room(source), 2)
  const [host, ada] = players
  let vetoes = 0
  ada.onVeto(() => vetoes++)
  await ask(ada.say('ping'))
  await world.scene('room').reload()
  await ask(ada.say('rude'))

  expect([said(host), said(ada), vetoes]).toEqual([['ping'], ['ping', 'pong'], 1])
  expect(ada.lines.at(-1).player).toBeNull()
})

test('what is not allowed, too long, too fast or malformed is refused and counted', async () => {
  const silent = await talking(room('', []), 1)
  expect(await silent.ask(silent.players[0].say('hi'))).toMatch('needs the permission "chat"')

  const { players, ask, refusals } = await talking(room(), 2)
  const [host, ada] = players
  expect(await ask(ada.say('x'.repeat(1001)))).toMatch('"chatLength"')
  expect(await ask(ada.react('<b>'))).toMatch('malformed')
  expect(await ask(ada.kick(host.address))).toMatch('needs the permission "kick"')
  expect(refusals).toHaveLength(3)
  await ask(ada.say('\u001b[2Ja\u202eb'))
  expect(said(host)).toEqual(['[2Ja b'])
  expect(await ask(Promise.all(Array.from({ length: 30 }, () => ada.say('spam'))))).toMatch('"talkPerSecond"')
  expect(said(host).length).toBeLessThan(25)
})

test('a host mutes and kicks, and a mute outlasts leaving', async () => {
  const { world, players, ask } = await talking(room())
  const [host, ada, bob] = players
  await ask(host.mute(ada.address))
  expect(bob.members.get(ada.address).isMuted).toBe(true)
  ada.leave()
  await world.step(2)
  expect(await ask((await ada.player.joinTalk('room')).say('hi'))).toMatch('muted')

  await ask(host.kick(bob.address))
  expect(bob.player.actions.map(({ name }) => name)).toEqual(['kick'])
  expect([bob.isJoined, host.members.has(bob.address)]).toEqual([false, false])
})

test('joining is announced up to twelve players', { tags: 'slow' }, async () => {
  const { players } = await talking(room(), 14)
  expect(players[0].lines.map(({ kind }) => kind)).toEqual(Array(11).fill('joined'))
  expect(players[0].members.size).toBe(14)
})
