import { expect, test } from 'vitest'
import { room, talking } from './room.js'

const OFFER = { description: { type: 'offer', sdp: 'v=0' } }
const VOICE = { voice: true, screen: false }
const peersOf = ({ links }) => links.map(({ player }) => player).sort()

test('signals pass between near players of the call, and between no others', async () => {
  const { world, players, ask, refusals } = await talking(room())
  const [host, ada, bob] = players
  const heard = []
  for (const it of players) it.onSignal((_, signal) => heard.push([it.address, signal]))
  for (const it of [host, ada]) await ask(it.setCall(VOICE))
  const [{ id }] = host.links
  await ask(host.signal(id, OFFER))

  expect(heard).toEqual([[ada.address, OFFER]])
  expect(host.iceServers).toEqual([])
  expect(await ask(bob.signal(id, OFFER))).toMatch('no such connection')
  expect(await ask(host.signal(id, { description: { type: 'offer', sdp: 7 } }))).toMatch('malformed')
  expect(await ask(host.signal(id, { description: { type: 'offer', sdp: 'v=0'.repeat(12_000) } }))).toMatch(
    '"signalBytes"',
  )
  expect([heard.length, refusals.length]).toEqual([1, 3])

  ada.player.teleport({ x: 60, y: 0, z: 8 })
  await world.until(() => host.links.length === 0)
})

test('a link allows only what its sender may send', async () => {
  const iceServers = ['turn:user:secret@127.0.0.1:3478']
  const { world, players, ask } = await talking(room('', ['voice']), 2, { iceServers })
  const [host, ada] = players
  for (const it of players) await ask(it.setCall({ voice: true, screen: true }))
  expect(host.links).toMatchObject([{ player: ada.address, voice: true, screen: false }])
  expect(host.iceServers).toEqual([{ urls: 'turn:127.0.0.1:3478', username: 'user', credential: 'secret' }])

  await ask(host.mute(ada.address))
  await world.until(() => !host.links[0].voice)
})

test('past the size of the mesh, the nearest are connected', async () => {
  const { world, players, ask } = await talking(room(), 4, { limits: { callPeers: 1 } })
  for (const [index, x] of [1, 14, 2, 15].entries()) players[index].player.teleport({ x, y: 0, z: 8 })
  await world.step(10)
  for (const it of players) await ask(it.setCall(VOICE))
  await world.step(20)
  expect(players.map(peersOf)).toEqual([2, 3, 0, 1].map((index) => [players[index].address]))
})
