// @module-tag slow
import { describe, expect, test } from 'vitest'
import { scene } from '../worlds.js'
import { actor, cast } from './cast.js'

/** A park at parcel 10,-5 whose entities are mapped into a scene at 9,-5, which has an entity 512 of its own. */
async function parkAndMap(setUp, { share = '', request = '', options = '', ...world } = {}) {
  const all = await cast([actor('park', { base: '10,-5' }), actor('map', { base: '9,-5' })], world)
  await all.park.run(`${setUp}; shareEntities({ components: [Transform, Door, MeshRenderer, Knock], ${share} })`)
  await all.map.run('Transform.create(engine.addEntity(), at(-1))')
  await all.map.request(`{ scene: 'park', ${request} }`)
  await all.map.run(`my.mapping = mapEntities(my.mirror, { ${options} })`)
  return all
}

const BENCH =
  'my.bench = engine.addEntity(); Transform.create(my.bench, at(2, 0, 3)); Door.create(my.bench, { speed: 4 })'
const local = (foreign) => `my.mapping.toLocal(${foreign})`
const placeOf = (foreign) =>
  `(({ position, parent }) => [position.x, my.mapping.toForeign(parent) ?? parent])(Transform.get(${local(foreign)}))`

describe('mapped entities', () => {
  test("are in the scene's own engine at once, in its frame, and follow their owner", async () => {
    const { world, park, map } = await parkAndMap(BENCH)
    expect(
      await map.read(`[${local(512)}, my.mapping.toForeign(513), Transform.get(513).position, Door.get(513).speed]`),
    ).toEqual([513, 512, { x: 18, y: 0, z: 3 }, 4])

    await park.run(
      'Door.deleteFrom(my.bench); Transform.getMutable(my.bench).position.x = 5; Knock.addValue(my.bench, { n: 1 })',
    )
    await world.settle()
    expect(await map.read('[Door.has(513), Transform.get(513).position.x, [...Knock.get(513)]]')).toEqual([
      false,
      21,
      [{ n: 1 }],
    ])

    await park.run('engine.removeEntity(my.bench)')
    await world.settle()
    expect(await map.read(`[Transform.has(513), ${local(512)} ?? 'gone']`)).toEqual([false, 'gone'])
    expect(world.renderer.scene('map').has(513, 'core::Transform')).toBe(false)
  })

  test("reach the renderer, even with components that the scene's bundle lacks", async () => {
    const bare = scene(
      'map',
      `export const main = async () => void mapEntities(await requestEntities({ scene: 'park' }))`,
    )
    const { world, park } = await cast(['park', bare])
    await park.run(
      `TextShape.create(engine.addEntity(), { text: 'Keep off' }); shareEntities({ components: [TextShape] })`,
    )
    await world.settle()
    expect(world.renderer.scene('map').getEntitiesWith('core::TextShape')).toMatchObject([[512, { text: 'Keep off' }]])
  })

  test('are never shared on', async () => {
    const { world, park, map } = await parkAndMap(BENCH)
    await map.run('shareEntities({ components: [Transform, Door] })')
    await park.request(`{ scene: 'map' }`)
    await park.run('my.mirror.onEnter((entity) => seen.push(entity)); Transform.create(engine.addEntity())')
    await world.settle()
    expect(await park.read('seen')).toEqual([512])
  })

  test.each(['', 'at: 30000'])('go when the mapping closes, and come again with a new one { %s }', async (options) => {
    const { world, map } = await parkAndMap(BENCH, { options, request: 'to: 600' })
    const rendered = () =>
      world.renderer
        .scene('map')
        .getEntitiesWith('core::Transform')
        .filter(([entity]) => entity > 512).length
    await map.run('my.mapping.close()')
    await world.settle()
    expect([await map.read('ids(engine.getEntitiesWith(Door))'), rendered()]).toEqual([[], 0])

    await map.run(`my.mapping = mapEntities(my.mirror, { ${options} })`)
    await world.settle()
    expect([await map.read(`Door.get(${local(512)}).speed`), rendered()]).toEqual([4, 1])

    await map.run('my.mirror.close()')
    await world.settle()
    expect([await map.read('ids(engine.getEntitiesWith(Door))'), rendered()]).toEqual([[], 0])
  })

  test("hang from a parent of the scene's choosing", async () => {
    const { map } = await parkAndMap(BENCH, { options: 'parent: 512' })
    expect(await map.read(`Transform.get(${local(512)}).parent`)).toBe(512)
  })
})

describe('parents', () => {
  const CHILD = 'Transform.create(1001, { ...at(1), parent: 1000 })'
  const PARENT = 'Transform.create(1000, at(2))'

  test.each([
    ['the child', [CHILD, PARENT]],
    ['the parent', [PARENT, CHILD]],
  ])('give the same tree when %s comes first', async (_name, steps) => {
    const { world, park, map } = await parkAndMap('')
    for (const step of steps) {
      await park.run(step)
      await world.settle()
    }
    expect(await map.read(`[${placeOf(1000)}, ${placeOf(1001)}]`)).toEqual([
      [18, 0],
      [1, 1000],
    ])
  })

  test("outside the grant never resolve to the requester's own entity of that number", async () => {
    const { map } = await parkAndMap(`${BENCH}; Transform.create(engine.addEntity(), { ...at(1), parent: my.bench })`, {
      share: 'from: 513',
    })
    expect(await map.read(`Transform.get(${local(513)}).parent`)).toBe(0)
  })

  test("that are deleted leave alone the entity that has taken a child's number", async () => {
    const { world, park, map } = await parkAndMap(
      `${BENCH}; my.child = engine.addEntity(); Transform.create(my.child, { parent: my.bench })`,
    )
    for (const step of ['engine.removeEntity(my.child)', 'Transform.create(engine.addEntity(), at(7))']) {
      await park.run(step)
      await world.settle()
    }
    await map.run(`Transform.onChange(${local(66049)}, () => seen.push('touched'))`)
    await park.run('engine.removeEntity(my.bench)')
    await world.settle()
    expect(await map.read(`[seen, ${placeOf(66049)}]`)).toEqual([[], [23, 0]])
  })
})

describe('a change to a mapped entity', () => {
  const WRITABLE = { share: 'writable: [Transform]', request: "mode: 'write'" }

  test("goes back under the owner's id, in its frame and with its parent", async () => {
    const { world, park, map } = await parkAndMap(`${BENCH}; Transform.create(engine.addEntity(), at(1))`, WRITABLE)
    await map.run(
      `Transform.getMutable(${local(512)}).position.x = 20; Transform.getMutable(${local(513)}).parent = ${local(512)}`,
    )
    await world.settle()
    expect(await park.read('[Transform.get(512).position.x, Transform.get(513).parent]')).toEqual([4, 512])
  })

  test("is corrected when the guard refuses, and many of them do not outvote the owner's next", async () => {
    const guard = 'guard: ({ value }) => (value.position.x > 10 ? null : value)'
    const { world, park, map } = await parkAndMap(BENCH, { ...WRITABLE, share: `${WRITABLE.share}, ${guard}` })
    await map.run(
      `let left = 9; engine.addSystem(() => left-- > 0 && (Transform.getMutable(513).position.x = 100 + left))`,
    )
    await world.settle()
    expect(await map.read('Transform.get(513).position.x')).toBe(18)
    await park.run('Transform.getMutable(my.bench).position.x = 3')
    await world.settle()
    expect(world.renderer.scene('map').get(513, 'core::Transform').position.x).toBe(19)
  })

  test('is undone, with a warning, where the grant is for reading', async () => {
    const { world, map } = await parkAndMap(BENCH)
    await map.run(`Door.getMutable(513).speed = 9; TextShape.create(513, { text: 'mine' })`)
    await world.settle()
    expect(await map.read('[Door.get(513).speed, TextShape.get(513).text]')).toEqual([4, 'mine'])
    expect(map.logs).toEqual([expect.stringMatching(/demo::Door of an entity mapped from "park" is undone/)])
  })
})

describe('with "at"', () => {
  const AT = { request: 'from: 1000, to: 1500', options: 'at: 30000' }

  test('1000 to 1500 appear as 30000 to 30500', async () => {
    const { map } = await parkAndMap('for (const entity of [999, 1000, 1500, 1501]) Door.create(entity)', AT)
    expect(await map.read('ids(engine.getEntitiesWith(Door))')).toEqual([30000, 30500])
  })

  test('the allocator never hands out a number that was mapped', async () => {
    const { world, park, map } = await parkAndMap('Door.create(1000)', AT)
    await park.run('Door.deleteFrom(1000)')
    await world.settle()
    await map.run('engine.removeEntity(engine.addEntity()); engine.addEntity()')
    await world.settle()
    expect(Math.max(...(await map.read('[1, 2, 3, 4].map(() => engine.addEntity() & 0xffff)')))).toBeLessThan(600)

    await park.run('Door.create(1000, { speed: 2 })')
    await world.settle()
    expect(await map.read('Door.get(30000).speed')).toBe(2)
  })

  test.each([
    ['at: 30500', /would take the numbers 30500 to 31000, but "park" is mapped to 30000 to 30500/],
    ['at: 512', /but this scene uses 512/],
    ['at: 100', /"at" is 100/],
  ])('a second mapping { %s } is a clear error', async (options, message) => {
    const { map } = await parkAndMap('Door.create(1000)', AT)
    await expect(map.run(`mapEntities(my.mirror, { ${options} })`)).rejects.toThrow(message)
  })
})
