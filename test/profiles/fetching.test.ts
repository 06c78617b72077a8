import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { numberOf } from '../../crdt/entity.js'
import { scene, worldOf } from '../worlds.js'

const { AvatarBase, AvatarShape } = components
const KEY = '11'.repeat(32)
const SECOND = 30

/** A world whose provider answers when the test says so. */
async function fittingRoom(limits = {}, scenes = []) {
  const calls = []
  const fetchProfile = (request) => new Promise((resolve, reject) => calls.push({ ...request, resolve, reject }))
  const world = await worldOf(scenes, { hooks: { fetchProfile }, limits: { profileMs: 100_000, ...limits } })
  return {
    world,
    calls,
    shapeOf: ({ entity }) => world.renderer.scene('avatars').get(entity, AvatarShape),
    /** Resolves with the call that the announcement leads to. */
    announce(player, version) {
      const count = calls.length
      player.announceProfile(version)
      return world.until(() => calls[count])
    },
    async answer(call, profile) {
      call.resolve(profile)
      await world.step(3)
    },
  }
}

test('without a provider a wallet has the same look on every visit, whatever it announces', async () => {
  const looks = []
  for (const seed of [1, 2]) {
    const world = await worldOf([], { seed })
    const player = await world.join({ privateKey: KEY })
    player.announceProfile(seed)
    await world.settle()
    looks.push(world.scene('avatars').get(player.entity, AvatarBase))
  }

  expect(looks[0]).toEqual(looks[1])
  expect(looks[0].name).toBe('Player ff2a')
})

test("an announced profile reaches renderers and a scene's own player entities", async () => {
  const source = 'export const names = () => [...engine.getEntitiesWith(ecs.AvatarBase)].map(([, it]) => it.name)'
  const { world, calls, announce, answer, shapeOf } = await fittingRoom({}, [scene('hall', source)])
  const player = await world.join()
  await world.settle()
  const before = shapeOf(player)
  expect(calls).toEqual([])

  const call = await announce(player, 7)
  await answer(call, { name: 'Tailored\u001b\u202e', wearables: ['hat'], skinColor: { r: 2, g: 0.5, b: -1 } })

  expect(call).toMatchObject({ address: player.address, version: 7 })
  expect(shapeOf(player)).toEqual({
    ...before,
    name: 'Tailored',
    wearables: ['hat'],
    skinColor: { r: 1, g: 0.5, b: 0 },
  })
  expect(await world.scene('hall').call('names')).toContain('Tailored')
})

test('a player who comes back wears the cached profile at once, and only a new version is fetched', async () => {
  const { world, calls, announce, answer, shapeOf } = await fittingRoom()
  const first = await world.join({ privateKey: KEY })
  await answer(await announce(first, 1), { name: 'Cached' })
  first.leave()
  await world.step(2 * SECOND)

  const again = await world.join({ privateKey: KEY })
  expect(shapeOf(again).name).toBe('Cached')
  again.announceProfile(1)
  await world.step(2 * SECOND)
  expect(calls).toHaveLength(1)
  expect(await announce(again, 2)).toMatchObject({ version: 2 })
})

test('the cache is bounded', async () => {
  const { world, announce, answer, shapeOf } = await fittingRoom({ cachedProfiles: 1 })
  const first = await world.join({ privateKey: KEY })
  await answer(await announce(first, 1), { name: 'First' })
  await answer(await announce(await world.join(), 1), { name: 'Second' })
  first.leave()
  await world.settle()

  expect(shapeOf(await world.join({ privateKey: KEY })).name).toBe('Player ff2a')
})

test('only so many are fetched at once, and none for a player who left the queue', async () => {
  const { world, calls, answer } = await fittingRoom({ profileFetches: 2 })
  const players = []
  for (let count = 0; count < 4; count++) {
    players.push(await world.join())
    players.at(-1).announceProfile(1)
  }
  await world.settle()
  expect(calls).toHaveLength(2)

  players[2].leave()
  await world.settle()
  await answer(calls[0], {})
  await answer(calls[1], {})
  expect(calls.map(({ address }) => address)).toEqual([0, 1, 3].map((index) => players[index].address))
})

test('a player who keeps announcing costs one fetch a second, and ends with the latest', async () => {
  const versions = []
  function fetchProfile({ version }) {
    versions.push(version)
    return { name: `v${version}` }
  }
  const world = await worldOf([], { hooks: { fetchProfile } })
  const player = await world.join()
  for (let version = 1; version <= 15; version++) {
    player.announceProfile(version)
    await world.step(SECOND / 5)
  }
  await world.step(2 * SECOND)

  expect(versions.length).toBeLessThanOrEqual(4)
  expect(world.scene('avatars').get(player.entity, AvatarBase).name).toBe('v15')
})

test("a late answer never dresses the slot's next player", async () => {
  const { world, announce, answer, shapeOf } = await fittingRoom()
  const first = await world.join()
  const call = await announce(first, 1)
  first.leave()
  await world.step(6 * SECOND)
  const next = await world.join()
  const before = shapeOf(next)

  await answer(call, { name: 'Late' })

  expect(numberOf(next.entity)).toBe(numberOf(first.entity))
  expect(shapeOf(next)).toEqual(before)
})

test.each([
  [(call) => call.reject(new RangeError('no')), 'it threw RangeError: no'],
  [(call) => call.resolve({ name: 'x'.repeat(65) }), 'name is faulty'],
  [(call) => call.resolve({ name: 'Half', wearables: Array(65).fill('hat') }), 'wearables is faulty'],
  [(call) => call.resolve('hat'), 'its answer is faulty'],
])('a failed fetch leaves the avatar as it was, and is tried again', async (fail, reason) => {
  const { world, calls, announce, answer, shapeOf } = await fittingRoom()
  const player = await world.join()
  await answer(await announce(player, 1), { name: 'Before' })

  fail(await announce(player, 2))
  const retry = await world.until(() => calls[2])
  expect(shapeOf(player).name).toBe('Before')
  expect(world.logs).toEqual([expect.stringContaining(reason)])

  await answer(retry, { name: 'After' })
  expect(shapeOf(player).name).toBe('After')
})

test('an answer past the deadline is ignored, and its place goes to the next', async () => {
  const { world, calls, announce, answer, shapeOf } = await fittingRoom({ profileMs: 20, profileFetches: 1 })
  const [slow, other] = [await world.join({ privateKey: KEY }), await world.join()]
  const call = await announce(slow, 1)
  other.announceProfile(1)
  await world.step(5)
  await expect.poll(() => calls[1]?.address, { timeout: 60_000 }).toBe(other.address)
  await answer(call, { name: 'Late' })

  expect([call.signal.aborted, shapeOf(slow).name]).toEqual([true, 'Player ff2a'])
  expect(world.logs[0]).toMatch('did not answer within 20 ms')
})

test('a provider that lags is asked four times in all, and never takes a player back', async () => {
  const { world, calls, announce, answer, shapeOf } = await fittingRoom()
  const player = await world.join()
  await announce(player, 9)
  const names = []
  for (const [index, version] of [5, 4, 6, 6].entries()) {
    await answer(await world.until(() => calls[index]), { version, name: `v${version}` })
    names.push(shapeOf(player).name)
  }
  await world.step(20 * SECOND)

  expect([names, calls.length]).toEqual([['v5', 'v5', 'v6', 'v6'], 4])
})

test('closing the kernel aborts what is being fetched', async () => {
  const { world, announce } = await fittingRoom()
  const { signal } = await announce(await world.join(), 1)
  await world.close()

  expect([signal.aborted, world.logs]).toEqual([true, []])
})
