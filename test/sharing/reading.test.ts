import { describe, expect, test } from 'vitest'
import { actor, cast, expectFreshMirrorToAgree, gateAndLever } from './cast.js'

const WATCH = `
  const doors = my.mirror.getComponent(Door)
  my.mirror.onEnter((entity) => seen.push(['enter', entity, doors.get(entity).speed]))
  my.mirror.onLeave((entity) => seen.push(['leave', entity, doors.get(entity).speed]))`

describe('a mirror', () => {
  test('reads as an engine does', async () => {
    const { lever } = await gateAndLever('components: [Transform, Door]')
    const read = (call) => lever.read(`my.mirror.getComponent${call}`)
    expect(await read('(Door).get(512)')).toEqual({ open: false, speed: 1 })
    expect([
      await read('(Door).has(512)'),
      await read('(Door).has(513)'),
      await read('(Secret).getOrNull(512)'),
    ]).toEqual([true, false, null])
    await expect(read('(Door).get(513)')).rejects.toThrow('The mirror of "gate" has no demo::Door on entity 513:0')
    expect(await lever.read('[...my.mirror.getEntitiesWith(Door, Transform)]')).toMatchObject([
      [512, { speed: 1 }, { position: { x: 1 } }],
    ])
    expect(await lever.read('[...my.mirror.getEntitiesWith(Door, Secret)]')).toEqual([])
  })

  test('never changes a value that it has handed out, nor follows one', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Transform]')
    await lever.run(
      'my.kept = my.mirror.getComponent(Transform).get(512); my.mirror.getComponent(Transform).get(512).position.y = 9',
    )
    await gate.run('Transform.getMutable(my.door).position.x = 2')
    await world.settle()
    const positions = await lever.read('[my.kept.position, my.mirror.getComponent(Transform).get(512).position]')
    expect(positions).toEqual([1, 2].map((x) => ({ x, y: 0, z: 0 })))
  })

  test('reads a number recycled in one instant as leave, then enter', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]', 'maxRate: 1')
    await lever.run(WATCH)
    await gate.run('engine.removeEntity(my.door)')
    await world.step()
    await gate.run('Door.create(engine.addEntity(), { speed: 2 })')
    await world.settle()
    expect(await lever.read('seen')).toEqual([
      ['enter', 512, 1],
      ['leave', 512, 1],
      ['enter', 66048, 2],
    ])
  })

  test('tells of changes, for one entity or for all, until told not to', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await lever.run(`
      my.stop = my.mirror.getComponent(Door).onChange(512, (door) => seen.push(['one', door?.speed]))
      my.mirror.getComponent(Door).onChange((entity, door) => seen.push(['all', entity, door?.speed ?? 'gone']))`)
    await gate.run('Door.getMutable(my.door).speed = 5')
    await world.settle()
    await lever.run('my.stop()')
    await gate.run('Door.deleteFrom(my.door)')
    await world.settle()
    expect(await lever.read('seen')).toEqual([
      ['one', 5],
      ['all', 512, 5],
      ['all', 512, 'gone'],
    ])
  })

  test('gets each value of a grow-only component once, from when it subscribed', async () => {
    const { world, gate, lever } = await cast(['gate', 'lever'])
    await gate.run(
      'my.door = engine.addEntity(); Knock.addValue(my.door, { n: 1 }); shareEntities({ components: [Knock] })',
    )
    await lever.request(`{ scene: 'gate' }`)
    await lever.run('my.mirror.getComponent(Knock).onChange((entity, { n }) => seen.push(n))')
    await gate.run('Knock.addValue(my.door, { n: 2 }); Knock.addValue(my.door, { n: 3 })')
    await world.settle()
    await gate.run('shareEntities({ components: [Door] })')
    await world.settle()
    expect(await lever.read('[seen, [...my.mirror.getComponent(Knock).get(512)]]')).toEqual([
      [2, 3],
      [{ n: 2 }, { n: 3 }],
    ])
  })

  test('is told when it has missed events', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Knock]', '', [], {
      limits: { appendLogEntries: 2 },
    })
    await lever.run(`my.mirror.onMissedEvents(() => seen.push('missed'))`)
    await gate.run('for (const n of [1, 2, 3]) Knock.addValue(my.door, { n })')
    await world.settle()
    expect(await lever.read('[seen, [...my.mirror.getComponent(Knock).get(512)]]')).toEqual([
      ['missed'],
      [{ n: 2 }, { n: 3 }],
    ])
  })

  test('keeps calling the other callbacks when one throws', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]', '', [], { allowErrors: true })
    await lever.run(`my.mirror.onLeave(() => { throw new Error('careless') }); ${WATCH}`)
    await gate.run('engine.removeEntity(my.door)')
    await world.settle()
    expect(await lever.read('seen')).toContainEqual(['leave', 512, 1])
    expect(lever.logs).toEqual([expect.stringContaining('careless')])
  })

  test('places an entity in the world, through its parents', async () => {
    const { gate, lever } = await cast([actor('gate', { base: '10,-5' }), 'lever'])
    await gate.run(`
      const [parent, child] = [engine.addEntity(), engine.addEntity()]
      const quarterTurn = { x: 0, y: Math.SQRT1_2, z: 0, w: Math.SQRT1_2 }
      Transform.create(parent, { ...at(8, 1, 8), rotation: quarterTurn, scale: { x: 2, y: 2, z: 2 } })
      Transform.create(child, { ...at(0, 0, 1), parent })
      shareEntities({ components: [Transform] })`)
    await lever.request(`{ scene: 'gate' }`)
    const [origin, place] = await lever.read('[my.mirror.origin, my.mirror.worldPosition(513)]')
    expect(origin).toEqual({ x: 160, y: 0, z: -80 })
    expect(place).toEqual({ x: expect.closeTo(170, 4), y: expect.closeTo(1, 4), z: expect.closeTo(-72, 4) })
  })
})

describe('having', () => {
  test('takes an entity in and out of a share, and the same id can come back', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door], having: [Quest]')
    await lever.run(WATCH)
    for (const change of [
      'Quest.create(my.door)',
      'Quest.deleteFrom(my.door)',
      'Door.getMutable(my.door).speed = 7',
      'Quest.create(my.door)',
    ]) {
      await gate.run(change)
      await world.settle()
    }
    expect(await lever.read('seen')).toEqual([
      ['enter', 512, 1],
      ['leave', 512, 1],
      ['enter', 512, 7],
    ])
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
  })

  test("withdraws only its own share's components", async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.run('Quest.create(my.door); shareEntities({ components: [Transform, Door], having: [Quest] })')
    await world.settle()
    await lever.run(WATCH)
    expect(lever.mirror('gate').has(512, 'core::Transform')).toBe(true)
    await gate.run('Quest.deleteFrom(my.door)')
    await world.settle()
    expect(Object.keys(lever.mirror('gate').dump()[512])).toEqual(['demo::Door'])
    expect(await lever.read('seen')).toEqual([['enter', 512, 1]])
  })
})

describe('closed by default', () => {
  test('changes and deletes outside the grant bring a requester zero bytes', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door], to: 512')
    await lever.run('link.joinTick({ begin: async ({ feeds }) => void seen.push(...feeds), end: async () => {} })')
    await gate.run(
      'my.other = engine.addEntity(); Door.create(my.other); Secret.getMutable(my.door).code++; Door.create(engine.PlayerEntity)',
    )
    await world.settle()
    await gate.run('engine.removeEntity(my.other); Secret.deleteFrom(my.door)')
    await world.settle()
    expect(await lever.read('seen.length')).toBe(0)

    await gate.run('Door.getMutable(my.door).open = true')
    await world.settle()
    expect(await lever.read('seen.map(({ bytes }) => bytes.length)')).toEqual([29])
  })

  test('numbers below 512 are never shared', async () => {
    const { lever } = await gateAndLever('components: [Transform], from: 0', 'from: 0')
    expect(await lever.read('ids(my.mirror.getEntitiesWith(Transform))')).toEqual([512])
  })

  test('bad bytes are counted, the good ones stand, and every scene keeps ticking', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Transform]')
    await gate.run(`
      const put = (entity, length) => [24 + length, 1, entity, 1, 9, length, ...Array(length / 4).fill(0)]
      link.push(new Uint8Array(new Uint32Array([...put(600, 44), ...put(601, 4), ...put(602, 44), 0, 99]).buffer))`)
    await world.settle()
    expect(await lever.read('ids(my.mirror.getEntitiesWith(Transform))')).toEqual([512, 600, 602])
    expect(gate.status).toMatchObject({ status: 'running', faults: 2 })
  })
})
