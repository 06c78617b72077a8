// @module-tag slow
import { expect, test } from 'vitest'
import { playerAt } from '../players/sockets.js'
import { explorerLogin } from './stand-in.js'
import { hosted, hosting } from './thin.js'

const RED = { r: 1, g: 0, b: 0 }
const BASE = { name: 'Ada', bodyShapeUrn: 'urn:body', skinColor: RED, eyesColor: RED, hairColor: RED }

const shapes = (thin) => thin.all('AvatarShape').map(([, shape]) => shape)
const places = (thin) => thin.all('AvatarShape').map(([entity]) => thin.component('Transform').get(entity).position.x)
const marked = (name: string, { address }) => `${name}#${address.slice(-4)}`

async function twoInHall(options = {}) {
  const made = await hosting([hosted('hall'), hosted('yard', '', '1,0')], options)
  const login = await explorerLogin()
  const [ada, bob] = [await made.enter('hall'), await made.enter('hall', { login })]
  await made.until(() => shapes(bob).length).toBe(1)
  let timestamp = 0
  const emote = (emoteUrn: string, more = {}) =>
    ada.component('AvatarEmoteCommand').addValue(1, { emoteUrn, loop: false, timestamp: ++timestamp, ...more })
  return { ...made, ada, bob, login, emote, playing: () => shapes(bob)[0].expressionTriggerId }
}

test('another player is drawn once, by the scene in which they stand, until they leave', async () => {
  const { ada, bob, login, enter, until } = await twoInHall({ limits: { reconnectMs: 1 } })
  const yard = await enter('yard', { login, base: '1,0', at: null })
  await until(() => [shapes(ada)[0]?.id, shapes(bob)[0].id]).toEqual([bob.address, ada.address])

  for (const [x, inHall, inYard] of [
    [3, [3], []],
    [20, [], [4]],
    [5, [5], []],
  ]) {
    ada.moveTo({ x, y: 0, z: 8 })
    await until(() => [places(bob), places(yard)]).toEqual([inHall, inYard])
  }
  ada.quit()
  await until(() => shapes(bob)).toEqual([])
})

test('in a realm with comms of its own, nobody is drawn or even sent', async () => {
  const { ada, enter, frames } = await twoInHall()
  const cy = await enter('hall', { drawsPlayers: false })
  await frames(10)
  expect([shapes(cy), Buffer.concat(cy.traffic.received).includes(ada.address)]).toEqual([[], false])
})

test("a player has their explorer's look, also after a lost socket", async () => {
  const { ada, bob, until, frames } = await twoInHall()
  ada.component('AvatarBase').create(1, BASE)
  ada.component('AvatarEquippedData').create(1, { wearableUrns: ['urn:hat'], emoteUrns: ['urn:wave'] })
  const look = {
    name: marked('Ada', ada),
    bodyShape: 'urn:body',
    eyeColor: RED,
    wearables: ['urn:hat'],
    emotes: ['urn:wave'],
  }
  await until(() => shapes(bob)).toMatchObject([look])

  const before = bob.calls.length
  ada.cut()
  await until(ada.notice).toBeDefined()
  await until(ada.notice).toBeUndefined()
  await frames(45)
  expect(shapes(bob)).toMatchObject([look])
  expect(bob.calls.slice(before).flatMap(({ messages }) => messages.filter((it) => it.componentId === 1080))).toEqual(
    [],
  )
})

test('a claimed name is plain text, and is marked as not owned', async () => {
  const { ada, bob, until } = await twoInHall()
  ada.component('AvatarBase').create(1, { ...BASE, name: '<b>\u202eThe #1 admin#beef' })
  await until(() => shapes(bob)[0].name).toBe(marked('bThe 1 admin', ada))
})

test('a player of the play page has their Presence name', async () => {
  const { port, bob, until } = await twoInHall()
  const cy = await playerAt(port, { presence: { name: 'Cy' } })
  await until(() => shapes(bob).find(({ id }) => id === cy.address)?.name).toBe(marked('Cy', cy))
})

test("claimed wearables pass the operator's hook", async () => {
  const clampWearables = ({ wearables }) => wearables.filter((urn) => urn !== 'urn:crown')
  const { ada, bob, until } = await twoInHall({ hooks: { clampWearables } })
  ada.component('AvatarEquippedData').create(1, { wearableUrns: ['urn:crown', 'urn:hat'], emoteUrns: [] })
  await until(() => shapes(bob)[0].wearables).toEqual(['urn:hat'])
})

test('a look past its bounds is refused with the reason, and the player stays', async () => {
  const { ada, bob, until, emote } = await twoInHall()
  ada.component('AvatarEquippedData').create(1, { wearableUrns: Array(65).fill('urn:hat'), emoteUrns: [] })
  emote('x'.repeat(513))
  await until(() => [...ada.logs].sort()).toEqual([
    expect.stringContaining('The emote is refused'),
    expect.stringContaining('The look is refused: wearables'),
  ])
  expect([ada.notice(), shapes(bob)[0].wearables]).toEqual([undefined, []])
})

test('a look that changes on each frame is passed on once a second, and ends at the latest', async () => {
  const { ada, bob, until, frames } = await twoInHall()
  const before = bob.calls.length
  for (let at = 1; at <= 60; at++) {
    ada.component('AvatarBase').createOrReplace(1, { ...BASE, name: `Ada ${at}` })
    await frames(1)
  }
  await until(() => shapes(bob)[0].name).toBe(marked('Ada 60', ada))
  const puts = bob.calls.slice(before).flatMap(({ messages }) => messages.filter((it) => it.componentId === 1080))
  expect(puts.length).toBeLessThanOrEqual(4)
})

test('an emote plays for others, again when it is repeated, and until its explorer ends it', async () => {
  const { bob, until, emote, playing } = await twoInHall()
  emote('wave')
  await until(playing).toBe('wave')
  const first = shapes(bob)[0].expressionTriggerTimestamp
  emote('wave')
  await until(() => shapes(bob)[0].expressionTriggerTimestamp).toBeGreaterThan(first)
  emote('wave', { state: 1 })
  await until(playing).toBeUndefined()
})

test('an emote whose end the explorer does not report ends by itself, or for a loop, with a walk', async () => {
  const { ada, until, seconds, enter, emote, playing } = await twoInHall()
  emote('wave')
  await until(playing).toBe('wave')
  await seconds(11)
  await until(playing).toBeUndefined()

  emote('dance', { loop: true })
  await seconds(11)
  const cy = await enter('hall')
  await until(() => shapes(cy).find(({ id }) => id === ada.address)?.expressionTriggerId).toBe('dance')
  ada.moveTo({ x: 8.4, y: 0, z: 8 })
  await until(playing).toBeUndefined()
})
