import { fileURLToPath } from 'node:url'
import { engine, Schemas } from '@dcl/ecs/dist-cjs/index.js'
import { createKernel } from 'scenelink'
import { components } from 'scenelink/testing'
import { describe, expect, test } from 'vitest'
import { at } from '../pulse/stage.js'
import { scene, worldOf } from '../worlds.js'
import { bytesOf, KINDS, lobbyOf, ownedBy, ticketStage } from './stage.js'

const { AvatarEmoteCommand, AvatarEquippedData, AvatarShape, Transform } = components
const Rank = engine.defineComponent('test::Rank', { level: Schemas.Int, title: Schemas.String })
const KEY = '11'.repeat(32)
const example = (path) => fileURLToPath(new URL(`../../scenes/lobby-example/${path}`, import.meta.url))

describe('getPlayerEntitlement in a scene', () => {
  const asking = (name) =>
    scene(
      name,
      `import { getPlayerEntitlement } from 'scenelink/scene'
      export const ask = (address) => getPlayerEntitlement(address).then((it) => it ? [...it] : 'none', (error) => error.code)
      export const scribble = async (address) => void (await getPlayerEntitlement(address)).fill(0)`,
    )

  test.each([
    ['V8', { trusted: true }],
    ['a process', {}],
    ['QuickJS, on a thread', { sandbox: 'wasm', threads: 1 }],
  ])('answers only a scene that is allowed, in %s', async (_, options) => {
    const permissions = { door: { entitlements: true } }
    const world = await worldOf([asking('door'), asking('shop')], { ...options, permissions })
    const [owner, guest] = [await world.join({ entitlement: Uint8Array.of(4, 2) }), await world.join()]
    const door = world.scene('door')
    await door.call('scribble', owner.address)

    expect(await door.call('ask', owner.address)).toEqual([4, 2])
    expect(await door.call('ask', guest.address)).toBe('none')
    expect(await door.call('ask', 1000)).toBe('invalid-request')
    expect(await world.scene('shop').call('ask', owner.address)).toBe('denied')
    expect(world.kernel.getPlayerEntitlement(owner.address)).toEqual(Uint8Array.of(4, 2))
  })

  test('tells an empty entitlement from none, and carries the largest', async () => {
    const world = await worldOf([asking('door')], { entitlements: true })
    for (const entitlement of [new Uint8Array(), new Uint8Array(4000).fill(7)]) {
      const { address } = await world.join({ entitlement })
      expect(await world.scene('door').call('ask', address)).toEqual([...entitlement])
    }
  })
})

test.each(KINDS)("the test kit joins with a %s ticket from the author's own lobby", async (kind) => {
  const lobby = await lobbyOf({ now: () => world.now() })
  const world = await worldOf([], { pulse: { ...lobby.settings, ticketRequired: true } })
  const { address } = await world.join({ ticket: (wallet) => lobby.getTicket(kind, wallet) })

  expect(world.kernel.getPlayerEntitlement(address)).toEqual(ownedBy(address))
  await expect(world.join({ ticket: await lobby.getTicket(kind, address) })).rejects.toThrow('for another wallet')
  await expect(world.join()).rejects.toThrow('The ticket is missing')
})

describe('seeding', () => {
  const watcher = scene(
    'watcher',
    `const Rank = engine.defineComponent('test::Rank', { level: Schemas.Int, title: Schemas.String })
    export async function main() {
      const players = await requestEntities({ scene: 'avatars', components: [Transform, Rank] })
      players.onEnter((player) => console.log(players.getComponent(Rank).getOrNull(player)?.level ?? 'unranked'))
    }`,
  )

  test('happens once a join, in the tick of the join, for late joins and reconnects too', async () => {
    const seeded = []
    function seedPlayer({ address, entitlement, set }) {
      seeded.push(address)
      if (entitlement) set(Rank, { level: entitlement[0], title: 'Señora' })
    }
    const world = await worldOf([watcher], { hooks: { playerComponents: [Rank], seedPlayer } })
    const first = await world.join({ privateKey: KEY, entitlement: Uint8Array.of(3) })
    await world.step(100)
    const late = await world.join({ entitlement: Uint8Array.of(5) })
    first.leave()
    await world.settle()
    const guest = await world.join()
    const again = await world.join({ privateKey: KEY })
    await world.settle()

    expect(world.scene('watcher').logs).toEqual(['3', '5', 'unranked', '3'])
    expect(seeded).toEqual([first, late, guest, again].map(({ address }) => address))
    expect(world.scene('avatars').get(again.entity, 'test::Rank')).toEqual({ level: 3, title: 'Señora' })
  })

  test.each([
    [({ set }) => set(Transform, {}), 'core::Transform is not among the "playerComponents"'],
    [async () => {}, 'it returned a promise'],
    [({ entitlement }) => JSON.parse(new TextDecoder().decode(entitlement)), 'it threw SyntaxError at'],
  ])('that fails gives nothing, and is logged without the entitlement', async (then, reason) => {
    function seedPlayer(request) {
      request.set(Rank, { level: 1 })
      return then(request)
    }
    const world = await worldOf([], { hooks: { playerComponents: [Rank], seedPlayer }, allowErrors: true })
    const { entity } = await world.join({ entitlement: bytesOf('secret') })

    expect(world.scene('avatars').has(entity, Rank)).toBe(false)
    expect(world.logs).toEqual([expect.stringContaining(reason)])
    expect(world.logs[0]).not.toContain('secret')
  })

  test.each([
    [[Transform], 'the avatar scene writes it'],
    [[components.PointerEventsResult], 'it is a set of events'],
    [['test::Rank'], 'a list of component definitions'],
  ])('cannot be given every component', (playerComponents, message) => {
    expect(() => createKernel({ hooks: { playerComponents } })).toThrow(message)
  })
})

describe('clamping', () => {
  const fetchProfile = () => ({ name: 'Dressed', wearables: ['crown', 'shirt', 'cape'] })

  /** Every list of wearables that a renderer has for a player, from its join until its profile has come. */
  async function dressed(world, entitlement) {
    const player = await world.join({ entitlement })
    const seen = new Set()
    player.announceProfile(1)
    await world.until(() => {
      const shape = world.renderer.scene('avatars').get(player.entity, AvatarShape)
      seen
        .add(shape.wearables.join())
        .add(world.scene('avatars').get(player.entity, AvatarEquippedData).wearableUrns.join())
      return shape.name === 'Dressed'
    })
    return [...seen]
  }

  test('lets nobody see an unowned wearable, not for a tick', async () => {
    const clampWearables = ({ entitlement, wearables }) =>
      wearables.map((urn) => (urn === 'crown' && !entitlement ? 'cap' : urn))
    const world = await worldOf([], { hooks: { fetchProfile, clampWearables } })

    expect(await dressed(world, Uint8Array.of(1))).toEqual(['', 'crown,shirt,cape'])
    expect(await dressed(world)).toEqual(['', 'cap,shirt,cape'])
  })

  test('that fails leaves no wearables', async () => {
    const world = await worldOf([], { hooks: { fetchProfile, clampWearables: () => 'crown' }, allowErrors: true })

    expect(await dressed(world)).toEqual([''])
    expect(world.logs.at(-1)).toMatch('without wearables, because it did not return a list')
  })

  test("starts from the whole profile again when a player's entitlement has changed", async () => {
    const clampWearables = ({ entitlement, wearables }) => wearables.splice(0, entitlement[0])
    const world = await worldOf([], { hooks: { fetchProfile, clampWearables } })
    const before = await world.join({ privateKey: KEY, entitlement: Uint8Array.of(1) })
    before.announceProfile(1)
    await world.settle()
    before.leave()
    await world.settle()
    const { entity } = await world.join({ privateKey: KEY, entitlement: Uint8Array.of(2) })

    expect(world.scene('avatars').get(entity, AvatarEquippedData).wearableUrns).toEqual(['crown', 'shirt'])
  })
})

describe('an unowned emote', () => {
  const hooks = { allowEmote: ({ entitlement, emote }) => emote === 'wave' || entitlement !== undefined }
  const emotesIn = ({ log }) =>
    log.filter(([event]) => event.startsWith('emote')).map(([event, , what]) => `${event} ${what}`)

  test('is seen by no player and no listener, and ends the emote that it replaced', async () => {
    const { server, clock, join, owner, read } = await ticketStage({ hooks })
    const [island, bystander, guest, rich] = [read(), join(at(1, 1)), join(at(2, 2)), await owner('signed')]
    for (const [player, emote] of [
      [guest, 'wave'],
      [guest, 'fireworks'],
      [rich, 'fireworks'],
    ]) {
      player.emote(emote)
      clock.advance(200)
    }

    for (const observer of [island, bystander]) {
      expect(emotesIn(observer)).toEqual(['emote wave', 'emote-stop cancelled', 'emote fireworks'])
      expect(observer.subjects.get(guest.address).emote).toBeUndefined()
    }
    expect(server.counters.emotesDropped).toBe(1)
  })

  test('does not get in with the handshake', async () => {
    const { clock, join, connectRaw, newIdentity } = await ticketStage({ hooks })
    const bystander = join(at(1, 1))
    for (const emoteId of ['fireworks', 'wave']) {
      const initialState = { state: { parcelIndex: 48488 }, realm: 'main', emoteId }
      connectRaw().send('handshake', { authChain: newIdentity().signHandshake(), initialState })
      clock.advance(200)
    }

    expect([bystander.subjects.size, emotesIn(bystander)]).toEqual([2, ['emote wave']])
  })

  test.each([
    [() => 'yes', []],
    [() => Promise.reject(new Error('late')), [expect.stringContaining('it returned a promise')]],
    [({ entitlement }) => entitlement.length > 0, [expect.stringContaining('it threw TypeError')]],
  ])('is any for which the hook does not say true', async (allowEmote, logs) => {
    const world = await worldOf([], { hooks: { allowEmote } })
    const player = await world.join()
    player.emote('wave')
    await world.settle()

    expect(world.scene('avatars').get(player.entity, AvatarEmoteCommand).size).toBe(0)
    expect(world.logs).toEqual(logs)
  })
})

test("the example's lounge and hooks can be tested without a lobby", async () => {
  const world = await worldOf([example('lounge')], { hooks: example('hooks.ts'), entitlements: true })
  for (const entitlement of [undefined, Uint8Array.of(1)]) {
    const player = await world.join({ entitlement, position: at(8, 2) })
    player.move(at(8, 7))
    await world.settle()
  }

  expect(world.logs).toEqual([
    expect.stringMatching(/The guest \w+ is stopped at the door/),
    expect.stringMatching(/The owner \w+ passes the door/),
  ])
})
