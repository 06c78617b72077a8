// @module-tag slow
import { describe, expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { actor, cast, expectFreshMirrorToAgree, gateAndLever, steer, stockScene } from './cast.js'

const DOOR_ID = expect.toSatisfy((id) => id > 2048)

describe('a request', () => {
  test('resolves with a mirror that already holds the snapshot', async () => {
    const { gate, lever } = await cast(['gate', 'lever'])
    await gate.run('Door.create(engine.addEntity(), { open: true, speed: 3 }); shareEntities({ components: [Door] })')
    const held = await lever.read(`[...(await requestEntities({ scene: 'gate' })).getEntitiesWith(Door)]`)
    expect(held).toEqual([[512, { open: true, speed: 3 }]])
  })

  test('is answered with no more than is shared', async () => {
    const { lever } = await gateAndLever(
      'components: [Door], from: 500, to: 600',
      "from: 0, to: 550, components: [Door, Secret], mode: 'write'",
    )
    expect(await lever.read('my.mirror.grant')).toEqual({ from: 512, to: 550, componentIds: [DOOR_ID], mode: 'read' })
    expect(lever.mirror('gate').dump()).toEqual({ 512: { 'demo::Door': { open: false, speed: 1 } } })
  })

  test('can name its owner by id', async () => {
    const { gate, lever } = await gateAndLever('components: [Door]')
    await lever.run(
      `await new Promise((found) => watchScenes(({ name, id }) => name === 'gate' && found((my.id = id))))`,
    )
    await lever.request('{ scene: my.id }')
    expect(await lever.read('my.mirror.scene')).toBe(gate.name)
  })

  test('gets the union of the shares that match, and no cross of them', async () => {
    const { world, gate, lever } = await cast(['gate', 'lever'])
    await gate.run(`
      for (const x of [1, 2]) { const it = engine.addEntity(); Transform.create(it, at(x)); Door.create(it) }
      shareEntities({ components: [Transform], to: 512 })
      shareEntities({ components: [Door], from: 513 })`)
    await lever.request(`{ scene: 'gate' }`)
    expect(await lever.read('[Transform, Door].map((it) => ids(my.mirror.getEntitiesWith(it)))')).toEqual([
      [512],
      [513],
    ])
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
  })

  test('waits for a scene that loads later, and for a share that comes later', async () => {
    const { world, lever } = await cast(['lever'])
    await lever.run(`requestEntities({ scene: 'gate' }).then((mirror) => (my.mirror = mirror))`)
    await world.step(10)
    await world.load(actor('gate'))
    await world.step(10)
    await steer(world, 'gate').run('Door.create(engine.addEntity()); shareEntities({ components: [Door] })')
    await world.settle()
    expect(await lever.read('ids(my.mirror.getEntitiesWith(Door))')).toEqual([512])
  })

  test('is widened by a later share, as if it had come after it', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.run('shareEntities({ components: [Transform] })')
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
    expect(await lever.read('my.mirror.grant.componentIds')).toEqual([1, DOOR_ID])
  })

  test.each([
    [
      'an unknown scene',
      `scene: 'gaet'`,
      'unknown-scene',
      /No scene "gaet" is loaded. There are: avatars, gate, lever, stranger/,
    ],
    ['a component that is not shared', `scene: 'gate', components: [Secret]`, 'denied', /does not share demo::Secret/],
    [
      'another range',
      `scene: 'gate', from: 700`,
      'denied',
      /shares the entities 0 to 600, but the request is for 700 to/,
    ],
    ['a scene that shares nothing', `scene: 'stranger'`, 'denied', /"stranger" shares nothing/],
    ['a reversed range', `scene: 'gate', from: 600, to: 512`, 'invalid-request', /600 to 512 is reversed/],
    ['reserved numbers', `scene: 'gate', from: 1, to: 32`, 'invalid-request', /below 512/],
    ['an id in place of a number', `scene: 'gate', to: 66048`, 'invalid-request', /"to" is 66048/],
    ['a misspelt option', `scene: 'gate', component: [Door]`, 'invalid-request', /no option "component"/],
    [
      'a name in place of a component',
      `scene: 'gate', components: ['Door']`,
      'invalid-request',
      /component definitions/,
    ],
    ['a rate of 0', `scene: 'gate', maxRate: 0`, 'invalid-request', /"maxRate" is 0/],
  ])('for %s fails with the cause', async (_name, options, code, message) => {
    const { gate, lever } = await cast(['gate', 'lever', 'stranger'])
    await gate.run('shareEntities({ components: [Door], to: 600 })')
    expect(await lever.request(`{ timeoutMs: 1000, ${options} }`)).toEqual({
      code,
      message: expect.stringMatching(message),
    })
  })

  test('by a scene that "with" does not name is denied after 10 s', async () => {
    const { world, gate, lever } = await cast(['gate', 'lever'])
    await gate.run(`shareEntities({ components: [Door], with: ['map'] })`)
    await lever.run(`requestEntities({ scene: 'gate' }).catch((error) => console.log(error.code, error.message))`)
    await world.step(295)
    expect(lever.logs).toEqual([])
    await world.step(10)
    expect(lever.logs).toEqual(['denied "gate" does not share with "lever". Add that name to "with" there.'])
  })

  test('past the limit is refused at once', async () => {
    const { lever } = await cast(['lever'], { limits: { pendingRequests: 2 } })
    await lever.run(`for (const scene of ['a', 'b']) requestEntities({ scene })`)
    expect(await lever.request(`{ scene: 'c' }`)).toEqual({
      code: 'limit',
      message: expect.stringContaining('"pendingRequests" is 2'),
    })
  })
})

describe('onRequest', () => {
  test('sees the request cut to the share, and can narrow it but not widen it', async () => {
    const { gate, lever } = await gateAndLever(
      `components: [Transform, Door], writable: [Door], to: 900,
       onRequest: (it) => (seen.push(it), { ...it, from: 0, to: 520, componentIds: [1, Secret.componentId], mode: 'read' })`,
      "mode: 'write'",
    )
    expect(await gate.read('seen')).toEqual([
      { scene: 'lever', from: 512, to: 900, componentIds: [1, DOOR_ID], mode: 'write' },
    ])
    expect(await lever.read('my.mirror.grant')).toEqual({ from: 512, to: 520, componentIds: [1], mode: 'read' })
  })

  test('can deny, which fails at once', async () => {
    const { gate, lever } = await cast(['gate', 'lever'])
    await gate.run(`shareEntities({ components: [Door], onRequest: () => ({ deny: 'closed for lunch' }) })`)
    const refusal = await lever.request(`{ scene: 'gate', timeoutMs: Infinity }`)
    expect(refusal).toEqual({ code: 'denied', message: '"gate" refused the request: closed for lunch' })
  })

  test.each(['() => { throw new Error("oops") }', '() => {}', 'async (it) => it'])(
    'denies when it is %s',
    async (onRequest) => {
      const { gate, lever } = await cast(['gate', 'lever'], { allowErrors: true })
      await gate.run(`shareEntities({ components: [Door], onRequest: ${onRequest} })`)
      expect(await lever.request(`{ scene: 'gate' }`)).toMatchObject({ code: 'denied' })
      expect(gate.logs).toEqual([expect.stringMatching(/oops|must return/)])
    },
  )

  test("cannot widen a grant by forging the library's answer", async () => {
    const { world, gate, lever } = await cast(['gate', 'lever'])
    await gate.run(`
      Secret.create(engine.addEntity(), { code: 1 })
      const clause = { entityFrom: 0, entityTo: 65535, componentIds: [1, Secret.componentId] }
      const answer = () => link.pushEvents({ events: [{ event: { $case: 'answer', answer: { questionId: 1, clause } } }] })
      engine.addSystem(() => void answer())
      shareEntities({ components: [Transform] })`)
    expect(await lever.request(`{ scene: 'gate' }`)).toMatchObject({ from: 512, componentIds: [1] })
    await world.settle({ maxTicks: 5 }).catch(() => {})
    expect(lever.mirror('gate').dump()).toEqual({})
  })
})

describe('a different schema under one name', () => {
  const owner = (spec) =>
    scene('gate', `const It = ${spec}; export const main = () => shareEntities({ components: [It] })`)
  const door = (fields) => `engine.defineComponent('demo::Door', { ${fields} })`

  test.each([
    [door('open: Schemas.Boolean, speed: Schemas.Float'), 'the field "speed" is int32 here and float32 there'],
    [door('open: Schemas.Boolean'), 'the field "speed" is missing there'],
    [door('open: Schemas.Boolean, speed: Schemas.Int, lock: Schemas.Int'), 'the field "lock" is missing here'],
    [door('speed: Schemas.Int, open: Schemas.Boolean'), 'the field "open" comes at another position there'],
    [`engine.defineValueSetComponentFromSchema('demo::Door', Schemas.Int, {})`, 'it is grow-only there but not here'],
  ])('%s is refused', async (spec, difference) => {
    const { lever } = await cast([owner(spec), 'lever'])
    const refusal = {
      code: 'schema-mismatch',
      message: expect.stringContaining(`demo::Door differently: ${difference}`),
    }
    expect(await lever.request(`{ scene: 'gate', components: [Door] }`)).toEqual(refusal)
    expect(await lever.request(`{ scene: 'gate' }`)).toEqual(refusal)
  })
})

describe('sharing declared in scene.json', () => {
  const source = `
    const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean, speed: Schemas.Int })
    for (const x of [1, 2]) { const it = engine.addEntity(); Transform.create(it, { position: { x, y: 0, z: 0 } }); Door.create(it) }`
  const share = [{ to: 512, components: ['core::Transform', 'demo::Door'], with: ['lever'] }]

  test('works for a scene without the library, for core components', async () => {
    const { lever, stranger } = await cast([
      await stockScene('gate', source, { scenelink: { share } }),
      'lever',
      'stranger',
    ])
    expect(await lever.request(`{ scene: 'gate' }`)).toEqual({ from: 512, to: 512, componentIds: [1], mode: 'read' })
    expect(await lever.read('ids(my.mirror.getEntitiesWith(Transform))')).toEqual([512])
    expect(await lever.request(`{ scene: 'gate', components: [Door], timeoutMs: 1000 }`)).toMatchObject({
      message: /imports scenelink\/scene/,
    })
    expect(await stranger.request(`{ scene: 'gate', timeoutMs: 1000 }`)).toMatchObject({ code: 'denied' })
  })

  test('covers custom components in a TypeScript scene', async () => {
    const { lever } = await cast([scene('gate', source, { scenelink: { share } }), 'lever'])
    await lever.request(`{ scene: 'gate' }`)
    expect(await lever.read('ids(my.mirror.getEntitiesWith(Transform, Door))')).toEqual([512])
  })
})

describe('no request deadlocks the tick', () => {
  const waiting = (name, other, where) =>
    scene(
      name,
      `Transform.create(engine.addEntity())
       shareEntities({ components: [Transform] })
       let mirror
       export async function ${where}() {
         if (mirror) return
         mirror = await requestEntities({ scene: '${other}' })
         mirror.onEnter((entity) => console.log('sees', entity, 'of', mirror.scene))
       }`,
    )

  test.each(['main', 'onStart', 'onUpdate'])('when a ring of scenes awaits each other in %s', async (where) => {
    const world = await worldOf([waiting('a', 'b', where), waiting('b', 'c', where), waiting('c', 'a', where)])
    await world.settle()
    expect(world.logs.toSorted()).toEqual(['[a] sees 512 of b', '[b] sees 512 of c', '[c] sees 512 of a'])
  })

  test('when a scene asks itself', async () => {
    const world = await worldOf([waiting('a', 'a', 'main')])
    await world.settle()
    expect(world.logs).toEqual(['[a] sees 512 of a'])
  })
})

test('watchScenes tells of each scene, now and as it loads or unloads', async () => {
  const { world, map } = await cast(['map', actor('park', { base: '10,-5', parcels: ['10,-5', '11,-5'] })])
  await map.run('watchScenes((it) => seen.push(it))')
  await world.settle()
  const park = {
    name: 'park',
    origin: { x: 160, y: 0, z: -80 },
    parcels: [10, 11].map((x) => ({ x, z: -5 })),
    loaded: true,
  }
  const first = await map.read('seen.splice(0)')
  expect(first.map(({ name }) => name).sort()).toEqual(['avatars', 'map', 'park'])
  expect(first).toContainEqual({ ...park, id: expect.any(Number) })

  await world.scene('park').unload()
  await world.settle()
  await world.load(actor('pond'))
  await world.settle()
  expect(await map.read('seen')).toMatchObject([
    { ...park, loaded: false },
    { name: 'pond', loaded: true },
  ])
})

test('the library says "unsupported" in another runtime', async () => {
  const { bundle } = await stockScene('x', `export { requestEntities } from 'scenelink/scene'`)
  const module = { exports: {} }
  const require = (name) => (name === '~system/EngineApi' ? {} : expect.unreachable(name))
  new Function('module', 'require', bundle)(module, require)
  await expect(module.exports.requestEntities({ scene: 'gate' })).rejects.toMatchObject({ code: 'unsupported' })
})
