import { describe, expect, test } from 'vitest'
import { scene } from '../worlds.js'
import { cast, expectFreshMirrorToAgree, gateAndLever, stockScene } from './cast.js'

const WRITABLE = 'components: [Transform, Door], writable: [Door]'
const WRITE = "mode: 'write'"
const DOORS = 'my.mirror.getComponent(Door)'

/** Writes past the library, as a scene with its own code can. */
const forge = (messages) => `
  const data = new Uint8Array(new Uint32Array([${messages}]).buffer)
  await link.pushEvents({ events: [{ event: { $case: 'proposal', proposal: { pairingId: 1, sequence: 0, data } } }] })`
const putTransform = (entity, x) =>
  `68, 1, ${entity}, 1, 0xffffffff, 44, new Uint32Array(new Float32Array([${x}]).buffer)[0], ...Array(10).fill(0)`

function refusalsOf(world) {
  const reasons = []
  world.kernel.on('refusedWrite', ({ reason }) => reasons.push(reason))
  return reasons
}

describe('a foreign write', () => {
  test('shows at once, and reaches the owner and its other readers', async () => {
    const { world, gate, lever, map } = await gateAndLever(WRITABLE, WRITE, ['map'])
    await gate.run('Door.onChange(my.door, (door) => seen.push(door.open))')
    expect(await lever.read(`(${DOORS}.getMutable(512).open = true, [...my.mirror.getEntitiesWith(Door)])`)).toEqual([
      [512, { open: true, speed: 1 }],
    ])
    await world.settle()
    expect(await gate.read('seen')).toEqual([true])
    expect(map.mirror('gate').get(512, 'demo::Door').open).toBe(true)
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
  })

  test('never flickers back while it is on its way', async () => {
    const { world, gate, lever } = await gateAndLever(WRITABLE, WRITE)
    await lever.run(`engine.addSystem(() => seen.length < 20 && seen.push(${DOORS}.getMutable(512).speed++))`)
    await world.settle()
    expect(await lever.read('seen')).toEqual(Array.from({ length: 20 }, (_, index) => index + 1))
    expect(gate.get(512, 'demo::Door').speed).toBe(21)
  })

  test('can add and delete a component', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door, Quest], writable: [Door, Quest]', WRITE)
    const shown = await lever.run(`
      my.mirror.getComponent(Quest).createOrReplace(512)
      ${DOORS}.deleteFrom(512)
      return [Quest, Door].map((it) => ids(my.mirror.getEntitiesWith(it)))`)
    expect(shown).toEqual([[512], []])
    await world.settle()
    expect(await gate.read('[Quest.has(512), Door.has(512)]')).toEqual([true, false])
  })

  test('that changes nothing is not sent', async () => {
    const { world, gate, lever } = await gateAndLever(
      `${WRITABLE}, guard: ({ value }) => (seen.push(value), value)`,
      WRITE,
    )
    await lever.run(`engine.addSystem(() => ${DOORS}.getMutable(512).open = false)`)
    await world.settle()
    expect(await gate.read('seen')).toEqual([])
  })

  test.each([
    ['', `${DOORS}.getMutable(512)`, /read-only. Pass mode: 'write'/],
    [
      WRITE,
      'my.mirror.getComponent(Transform).getMutable(512)',
      /"gate" does not share core::Transform of entity 512:0 for writing. Add it to "writable"/,
    ],
    [WRITE, `${DOORS}.createOrReplace(513)`, /shares no entity 513:0/],
  ])('with { %s }, %s throws', async (request, code, message) => {
    const { lever } = await gateAndLever(WRITABLE, request)
    await expect(lever.run(code)).rejects.toThrow(message)
  })

  test('to an entity that the owner has just removed does not bring it back', async () => {
    const { world, gate, lever } = await gateAndLever(WRITABLE, WRITE)
    await lever.run(`${DOORS}.getMutable(512).open = true`)
    await world.step()
    await gate.run('engine.removeEntity(my.door)')
    await world.settle()
    expect([await gate.read('Door.has(512)'), await lever.read(`${DOORS}.has(512)`)]).toEqual([false, false])
  })

  test('cannot reach an entity that has left the share', async () => {
    const { world, gate, lever } = await gateAndLever(`${WRITABLE}, having: [Secret]`, WRITE)
    await gate.run('Secret.deleteFrom(my.door)')
    await lever.run(`${DOORS}.getMutable(512).open = true`)
    await world.settle()
    expect(gate.get(512, 'demo::Door').open).toBe(false)
  })
})

describe('a guard', () => {
  const guarded = (guard, options) => gateAndLever(`${WRITABLE}, guard: ${guard}`, WRITE, [], options)
  const speedUp = `${DOORS}.onChange(512, (door) => seen.push(door.speed)); ${DOORS}.getMutable(512).speed = 99`

  test('can clamp a write, and the writer is corrected', async () => {
    const { world, gate, lever } = await guarded(
      '({ scene, entity, component, value }) => (seen.push([scene, entity, component === Door]), { ...value, speed: Math.min(value.speed, 5) })',
    )
    await lever.run(speedUp)
    await world.settle()
    expect(await gate.read('[seen, Door.get(512).speed]')).toEqual([[['lever', 512, true]], 5])
    expect(await lever.read(`[seen, ${DOORS}.get(512).speed]`)).toEqual([[5], 5])
  })

  test.each([
    ['() => null', 'the guard dropped it'],
    ['() => { throw new Error("oops") }', 'the guard failed'],
    ['() => {}', 'the guard failed'],
    ['() => true', 'the guard failed'],
    ['() => false', 'the guard failed'],
  ])('%s drops it, and the writer is corrected', async (guard, reason) => {
    const { world, gate, lever } = await guarded(guard, { allowErrors: true })
    const refusals = refusalsOf(world)
    await lever.run(speedUp)
    await world.settle()
    expect(gate.get(512, 'demo::Door').speed).toBe(1)
    expect(await lever.read(`[seen, ${DOORS}.get(512).speed]`)).toEqual([[1], 1])
    expect(refusals).toEqual([reason])
  })
})

describe('forged bytes', () => {
  test.each([
    ['another range', putTransform(513, 9)],
    ['a reserved entity', putTransform(1, 9)],
    ['a later version', putTransform(512 + 65536, 9)],
    ['another component', '28, 1, 512, Secret.componentId, 0xffffffff, 4, 7'],
    ['an entity delete', '12, 3, 512'],
    ['an append', '28, 4, 512, Door.componentId, 0, 4, 7'],
    ['a value that does not decode', '24, 1, 512, Door.componentId, 1, 0'],
    ['a position that is not a number', putTransform(512, 'NaN')],
    ['a frame of length 0', '0, 1'],
  ])('with %s change nothing', async (_name, messages) => {
    const { world, gate, lever } = await gateAndLever(
      'components: [Transform, Door, Secret], writable: [Transform, Door], to: 512',
      WRITE,
    )
    await gate.run('Transform.create(engine.addEntity(), at(2))')
    await world.settle()
    const before = gate.dump()
    const refusals = refusalsOf(world)
    await lever.run(forge(messages))
    await world.settle()
    expect(gate.dump()).toEqual(before)
    expect(refusals).toHaveLength(1)
  })

  test('through a read-only grant change nothing', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Transform], writable: [Transform]')
    await lever.run(forge(putTransform(512, 9)))
    await world.settle()
    expect(gate.get(512, 'core::Transform').position.x).toBe(1)
  })

  test('sent before the snapshot has arrived change nothing', async () => {
    const { world, gate, lever } = await cast(['gate', 'lever'])
    await gate.run(
      'Transform.create(engine.addEntity(), at(1)); shareEntities({ components: [Transform], writable: [Transform] })',
    )
    await world.step()
    await lever.run(`await link.requestEntitiesUpdates({ sceneName: 'gate', mode: 1 }); ${forge(putTransform(512, 9))}`)
    await world.settle()
    expect(lever.mirror('gate').get(512, 'core::Transform').position.x).toBe(1)
  })

  test('with timestamp 2^32-1 freeze nothing', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Transform], writable: [Transform]', WRITE)
    await lever.run(forge(putTransform(512, 9)))
    await world.settle()
    expect(gate.get(512, 'core::Transform').position.x).toBe(9)
    await gate.run('Transform.getMutable(my.door).position.x = 3')
    await world.settle()
    expect(lever.mirror('gate').get(512, 'core::Transform').position.x).toBe(3)
  })
})

describe('an owner that only declares "writable"', () => {
  async function stockGate(make = stockScene, options = {}) {
    const source = `
      const door = engine.addEntity()
      Transform.create(door)
      TextShape.create(door, { text: 'shut' })
      export const state = () => [Transform.getOrNull(door)?.position.x, TextShape.getOrNull(door)?.text]
      export const move = (x) => void (Transform.getMutable(door).position.x = x)
      export const destroy = () => void engine.removeEntity(door)
      let failures = 0
      export const fail = (count) => void (failures = count)
      engine.addSystem(() => { if (failures-- > 0) throw new Error('on purpose') })`
    const both = ['core::Transform', 'core::TextShape']
    const all = await cast(
      [await make('gate', source, { scenelink: { share: [{ components: both, writable: both }] } }), 'lever'],
      options,
    )
    await all.lever.request(`{ scene: 'gate', ${WRITE} }`)
    return all
  }

  test('gets the write in its engine, and keeps the last word', async () => {
    const { world, gate, lever } = await stockGate()
    await lever.run(`my.mirror.getComponent(TextShape).getMutable(512).text = 'open'; ${forge(putTransform(512, 9))}`)
    await world.settle()
    expect(await gate.call('state')).toEqual([9, 'open'])

    await gate.call('move', 3)
    await world.settle()
    expect(await lever.read('my.mirror.getComponent(Transform).get(512).position.x')).toBe(3)
  })

  test('never gets a value that does not decode', async () => {
    const { world, gate, lever } = await stockGate()
    await lever.run(forge(`28, 1, 512, TextShape.componentId, 1, 4, 0x7f0a, ${putTransform(512, 9)}`))
    await world.settle()
    expect(await gate.call('state')).toEqual([9, 'shut'])
  })

  describe.each([
    ['as a stock bundle', stockScene, 0],
    ['while its updates throw', (name, source, more) => scene(name, `const { TextShape } = ecs;${source}`, more), 10],
  ])('%s', (_how, make, failures) => {
    test.each([1, 2, 3])('does not revive an entity that it removes %i ticks after a write', async (ticks) => {
      const { world, gate, lever } = await stockGate(make, { allowErrors: failures > 0 })
      await lever.run('my.mirror.getComponent(Transform).getMutable(512).position.x = 9')
      await world.step(ticks)
      await gate.call('destroy')
      await gate.call('fail', failures)
      await world.step(failures)
      await world.settle()
      expect(await gate.call('state')).toEqual([null, null])
    })
  })
})

describe('ownership', () => {
  async function twoTakers() {
    const all = await gateAndLever(WRITABLE, WRITE, ['rival'])
    await all.gate.run('my.share.onOwnership((entity, holder) => seen.push([entity, holder]))')
    for (const taker of [all.lever, all.rival])
      await taker.run('my.mirror.onOwnership((entity, held) => seen.push([entity, held]))')
    expect(await all.lever.read('my.mirror.takeOwnership(512)')).toBe(true)
    return all
  }

  test('makes one requester the only foreign writer', async () => {
    const { world, gate, lever, rival } = await twoTakers()
    const refusals = refusalsOf(world)
    await lever.run(`${DOORS}.getMutable(512).speed = 2`)
    await rival.run(`${DOORS}.getMutable(512).speed = 3`)
    await world.settle()
    expect(await gate.read('[my.share.holderOf(512), Door.get(512).speed]')).toEqual(['lever', 2])
    expect(await rival.read(`${DOORS}.get(512).speed`)).toBe(2)
    expect(refusals).toEqual(['"lever" holds the entity'])
  })

  test('goes to a later taker, and the former is told', async () => {
    const { world, gate, lever, rival } = await twoTakers()
    expect(await rival.read('my.mirror.takeOwnership(512)')).toBe(true)
    await world.settle()
    expect(await lever.read('seen.map(([, held]) => held)')).toEqual([true, false])
    expect(await gate.read('seen.map(([, holder]) => holder)')).toEqual(['lever', 'rival'])
  })

  test.each([
    ['the holder releases it', ({ lever }) => lever.run('my.mirror.releaseOwnership(512)')],
    ['the holder closes its mirror', ({ lever }) => lever.run('my.mirror.close()')],
    ['the holder is unloaded', ({ world, lever }) => world.step().then(() => lever.unload())],
    ['the owner reclaims it', ({ world, gate }) => world.settle().then(() => gate.run('my.share.reclaim(512)'))],
  ])('returns to the owner with its last value when %s', async (_name, end) => {
    const all = await twoTakers()
    const { world, gate, lever, rival } = all
    await lever.run(`${DOORS}.getMutable(512).speed = 8`)
    await end(all)
    await world.settle()
    expect(await gate.read('[seen.at(-1), my.share.holderOf(512), Door.get(512).speed]')).toEqual([
      [512, null],
      null,
      8,
    ])

    await rival.run(`${DOORS}.getMutable(512).speed = 3`)
    await world.settle()
    expect(gate.get(512, 'demo::Door').speed).toBe(3)
  })

  test('ends with the entity', async () => {
    const { world, gate, lever } = await twoTakers()
    await gate.run('engine.removeEntity(my.door)')
    await world.settle()
    expect(await lever.read('seen.at(-1)')).toEqual([512, false])
    expect(world.kernel.usage.heldEntities).toBe(0)
  })

  test('is not given without a write grant, or for an entity that is not there', async () => {
    const { lever } = await gateAndLever(WRITABLE)
    expect(await lever.read('my.mirror.takeOwnership(512)')).toBe(false)
    await lever.request(`{ scene: 'gate', ${WRITE} }`)
    expect(await lever.read('my.mirror.takeOwnership(513)')).toBe(false)
  })
})
