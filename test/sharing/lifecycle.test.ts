// @module-tag slow
import { describe, expect, test } from 'vitest'
import { scene } from '../worlds.js'
import { actor, cast, expectFreshMirrorToAgree, gateAndLever } from './cast.js'

const WATCH = `
  my.mirror.onStatus((status) => seen.push(status))
  my.mirror.onLeave((entity) => seen.push('leave ' + entity))`
const NOTHING_IN_USE = { pairings: 0, subscriptions: 0, heldEntities: 0, queued: 0 }

describe('when the owner reloads', () => {
  test('the mirror is stale with its last state, then takes the new one and drops what that lacks', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.run(
      'Door.create(engine.addEntity()); engine.addSystem(() => Door.get(my.door).speed < 40 && Door.getMutable(my.door).speed++)',
    )
    await world.settle()
    await lever.run(WATCH)
    const doors = () => lever.read('[...my.mirror.getEntitiesWith(Door)].map(([entity, { speed }]) => [entity, speed])')

    await gate.reload()
    await world.settle()
    expect(await lever.read('my.mirror.status')).toBe('stale')
    expect(Object.fromEntries(await doors())).toEqual({ 512: 40, 513: 0 })

    await gate.run('Door.create(engine.addEntity(), { speed: 7 }); shareEntities({ components: [Door] })')
    await world.settle()
    expect(await doors()).toEqual([[512, 7]])
    expect(await lever.read('seen')).toEqual(['stale', 'live', 'leave 513'])
  })

  test('an id that was deleted in the old life lives in the new one', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.run('engine.removeEntity(my.door)')
    await world.settle()
    await gate.reload()
    await gate.run('Door.create(engine.addEntity()); shareEntities({ components: [Door] })')
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
    expect(lever.mirror('gate').entities()).toEqual([512])
  })

  test('writes made meanwhile are undone, and never land in the new life', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door], writable: [Door]', "mode: 'write'")
    await lever.run('my.mirror.getComponent(Door).getMutable(512).speed = 99')
    await gate.reload()
    await gate.run(
      'Door.create(engine.addEntity(), { speed: 2 }); shareEntities({ components: [Door], writable: [Door] })',
    )
    await world.settle()
    expect([
      gate.get(512, 'demo::Door').speed,
      await lever.read('my.mirror.getComponent(Door).get(512).speed'),
    ]).toEqual([2, 2])
  })

  test('with another schema, the mirror closes and says why', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.reload(
      scene('gate', `shareEntities({ components: [engine.defineComponent('demo::Door', { open: Schemas.Int })] })`),
    )
    await world.settle()
    expect(await lever.read('[my.mirror.status, my.mirror.error.code]')).toEqual(['closed', 'schema-mismatch'])
  })

  test('with code that does not compile, the old code keeps running', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await expect(gate.reload({ name: 'gate', source: 'const = 1' })).rejects.toThrow('does not compile')
    await world.settle()
    expect(await lever.read('my.mirror.status')).toBe('live')
  })
})

test('a mirror outlasts its timeout while the owner is unloaded, and follows it to its new place', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Door]', 'timeoutMs: 1000')
  await gate.unload()
  await world.step(45)
  await world.load(actor('gate', { base: '2,3' }))
  await gate.run('shareEntities({ components: [Door] })')
  await world.settle()
  expect(await lever.read('[my.mirror.status, my.mirror.origin]')).toEqual(['live', { x: 32, y: 0, z: 48 }])
})

describe('revoke', () => {
  test("closes one scene's mirror, refuses it from then on, and leaves the others", async () => {
    const { world, gate, lever, map } = await gateAndLever('components: [Door]', '', ['map'])
    await lever.run(`${WATCH}; my.mirror.getComponent(Door).onChange((_, door) => door && seen.push('saw it open'))`)
    await gate.run(`my.share.revoke('lever'); Door.getMutable(my.door).open = true`)
    await world.settle()
    expect(await lever.read('[seen, my.mirror.error.message]')).toEqual([
      ['leave 512', 'closed'],
      '"gate" refused the request: it has revoked the grant',
    ])
    expect(await lever.request(`{ scene: 'gate', timeoutMs: Infinity }`)).toMatchObject({ code: 'denied' })
    expect(map.mirror('gate').get(512, 'demo::Door').open).toBe(true)
  })

  test('of one of two shares narrows the grant', async () => {
    const { world, gate, lever } = await gateAndLever('components: [Door]')
    await gate.run('shareEntities({ components: [Transform] })')
    await world.settle()
    await gate.run('my.share.revoke()')
    await expectFreshMirrorToAgree(world, lever, `{ scene: 'gate' }`)
    expect(await lever.read('[my.mirror.status, my.mirror.grant.componentIds]')).toEqual(['live', [1]])
  })
})

test('overlapping mirrors are independent, and closing leaves nothing behind', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Transform, Door]')
  await lever.run(`my.first = my.mirror; ${WATCH}`)
  await lever.request(`{ scene: 'gate', components: [Door] }`)
  await lever.run('my.first.close()')
  await gate.run('Door.getMutable(my.door).open = true')
  await world.settle()
  expect(
    await lever.read('[seen, ids(my.first.getEntitiesWith(Door)), my.mirror.getComponent(Door).get(512).open]'),
  ).toEqual([['leave 512', 'closed'], [], true])

  await lever.run('my.mirror.close()')
  await world.settle()
  expect(world.kernel.usage).toEqual(NOTHING_IN_USE)
})

test('a requester that reloads 200 times under traffic uses what it used after the first load', {
  tags: 'slow',
}, async () => {
  const source = `export async function main() { await (await requestEntities({ scene: 'gate', mode: 'write' })).takeOwnership(512) }`
  const { world, gate, lever } = await cast(['gate', scene('lever', source)])
  await gate.run(`
    const ball = engine.addEntity()
    Transform.create(ball)
    engine.addSystem(() => Transform.getMutable(ball).position.x++)
    shareEntities({ components: [Transform], writable: [Transform] })`)
  const inUse = async () => {
    await world.until(() => world.kernel.usage.heldEntities > 0)
    await world.step(10)
    return { ...world.kernel.usage, listeners: process.eventNames().map((name) => process.listenerCount(name)) }
  }
  const first = await inUse()
  for (let reload = 0; reload < 200; reload++) {
    await lever.reload()
    await world.step(reload % 5)
  }
  expect(await inUse()).toEqual(first)
  expect(first).toMatchObject({ pairings: 1, subscriptions: 1, heldEntities: 1 })
})

test('a reader that stalls while players come and go catches up in one small batch, and nobody waits', async () => {
  const { world, slow, quick } = await cast([actor('slow', { scenelink: { tickRate: 0.25 } }), 'quick'])
  for (const reader of [slow, quick])
    await reader.request(`{ scene: 'avatars', components: [Transform], timeoutMs: 60000 }`)
  await slow.run(
    'link.joinTick({ begin: async ({ feeds }) => void seen.push(...feeds.map(({ bytes }) => bytes.length)), end: async () => {} })',
  )
  await quick.run('my.mirror.onEnter((entity) => seen.push(entity))')
  const ticked = () => slow.status.ticks
  const before = ticked()
  await world.until(() => ticked() > before)

  for (let visit = 0; visit < 5; visit++) {
    const visitor = await world.join()
    await world.step()
    visitor.leave()
    await world.until(() => world.scene('avatars').entities().length === 0)
  }
  const stayer = await world.join()
  await world.until(() => ticked() > before + 1)
  expect(await quick.read('seen.length')).toBe(6)
  expect(await slow.read('[seen, ids(my.mirror.getEntitiesWith(Transform))]')).toEqual([[68], [stayer.entity]])
})
