// @module-tag slow
import { expect, test } from 'vitest'
import { ControlRequest_Action as Action, MirrorState, Pace } from '../../proto/generated/scenelink/inspector.js'
import { scene } from '../worlds.js'
import { hosting, inspectorOf } from './kernels.js'

const { MIRROR_EMPTY, MIRROR_LIVE, MIRROR_NARROWED, MIRROR_STALE, MIRROR_WAITING } = MirrorState
const DOOR = `const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean });`

/** A gate with a Transform on entity 512, and a lever that asks. Both have had time to settle. */
async function pair(gate: string, request: string, then = '', options = {}) {
  const host = await hosting(
    [
      scene('gate', `${DOOR} const door = engine.addEntity(); Transform.create(door); ${gate}`),
      scene('lever', `${DOOR} requestEntities({ scene: 'gate', ${request} }).then((gate) => { ${then} }, () => {})`),
    ],
    options,
  )
  await host.kernel.step(10)
  return { ...host, inspector: await inspectorOf(host) }
}

const SHARE = 'shareEntities({ components: [Transform] })'

test.each([
  ['', '', MIRROR_WAITING, '"gate" shares nothing.'],
  [SHARE, `scene: 'gaet'`, MIRROR_WAITING, 'No scene "gaet" is loaded. There are: avatars, gate, lever.'],
  [`shareEntities({ components: [Transform], with: ['map'] })`, '', MIRROR_WAITING, 'does not share with "lever"'],
  [SHARE, 'components: [Door]', MIRROR_WAITING, '"gate" does not share demo::Door.'],
  ['shareEntities({ components: [Door] })', '', MIRROR_EMPTY, 'No entity of "gate" has demo::Door.'],
  [SHARE, 'from: 600, to: 700', MIRROR_EMPTY, '600 to 700, but "gate" has core::Transform only on others, such as 512'],
  [
    'shareEntities({ components: [Transform], having: [Door] })',
    '',
    MIRROR_EMPTY,
    'only entities that have demo::Door',
  ],
  ['', `scene: 'avatars'`, MIRROR_EMPTY, 'No player is here.'],
  [SHARE, 'components: [Transform, Door]', MIRROR_NARROWED, '"gate" does not grant demo::Door.'],
  [SHARE, `mode: 'write'`, MIRROR_NARROWED, '"gate" grants no writing.'],
])('a mirror says what it lacks: %s %s', async (gate, request, state, reason) => {
  const { inspector } = await pair(gate, request)
  const { mirrors } = await inspector.look()
  expect(mirrors).toMatchObject([{ requester: 'lever', state, reason: expect.stringContaining(reason) }])
})

test('mapped entities are named as the reason for an empty mirror', async () => {
  const map = `shareEntities({ components: [Transform] }); requestEntities({ scene: 'gate' }).then((it) => mapEntities(it))`
  const { kernel, inspector } = await pair(SHARE, `scene: 'map'`)
  await kernel.load(scene('map', map))
  await kernel.step(10)
  const { mirrors } = await inspector.look()
  expect(mirrors[0]).toMatchObject({ owner: 'map', state: MIRROR_EMPTY, reason: expect.stringContaining('has mapped') })
})

test('a waiting request counts down, and then is a refusal until its scene is reloaded', async () => {
  const { kernel, inspector } = await pair('', 'timeoutMs: 1000')
  const [waiting] = (await inspector.look()).mirrors
  expect(waiting.timeoutMs).toBeCloseTo(700)

  await kernel.step(30)
  const refusal = { requester: 'lever', owner: 'gate', code: 'denied', reason: waiting.reason, count: 1 }
  expect(await inspector.look()).toMatchObject({ mirrors: [], refusals: [refusal] })

  await kernel.reload('lever')
  expect((await inspector.look()).refusals).toEqual([])
})

test('a request that is refused on the spot is shown too', async () => {
  const again = `requestEntities({ scene: 'gate' }).catch(() => {})`
  const { inspector } = await pair(SHARE, '', again, { limits: { subscriptions: 1 } })
  expect((await inspector.look()).refusals).toMatchObject([{ requester: 'lever', owner: 'gate', code: 'limit' }])
})

test('a live mirror has its grant and the bytes that it was fed, and is stale without its owner', async () => {
  const moving = `${SHARE}; engine.addSystem(() => Transform.getMutable(door).position.x++)`
  const { kernel, inspector } = await pair(moving, 'to: 600')
  const [before] = (await inspector.look()).mirrors
  const components = [{ name: 'core::Transform', writable: false, entities: 1 }]
  expect(before).toMatchObject({
    state: MIRROR_LIVE,
    reason: '',
    grant: [{ entityFrom: 512, entityTo: 600, components }],
  })

  await kernel.step(3)
  // A put of a Transform is a header of 24 bytes and a value of 44.
  expect((await inspector.look()).mirrors).toMatchObject([
    { updates: before.updates + 3, bytes: before.bytes + 3 * 68 },
  ])

  await kernel.unload('gate')
  expect((await inspector.look()).mirrors).toMatchObject([{ state: MIRROR_STALE, grant: [] }])
})

test('a write that is refused on every tick is one row with a count', async () => {
  const guarded = 'shareEntities({ components: [Transform], writable: [Transform], guard: () => null })'
  const writing = 'engine.addSystem(() => gate.getComponent(Transform).getMutable(512).position.x++)'
  const { kernel, inspector } = await pair(guarded, `mode: 'write'`, writing)
  const [{ count }] = (await inspector.look()).refusals
  await kernel.step(5)
  expect((await inspector.look()).refusals).toMatchObject([
    { code: '', component: 'core::Transform', entity: 512, reason: 'the guard dropped it', count: count + 5 },
  ])
})

test("a noisy scene crowds out no other's log, and a line comes once", async () => {
  const noisy = `engine.addSystem(() => { for (let line = 0; line < 100; line++) console.log('x'.repeat(5000)) })`
  const host = await hosting([scene('quiet', `console.log('hello')`), scene('noisy', noisy)])
  await host.kernel.step(5)
  const inspector = await inspectorOf(host)

  const { log } = await inspector.look()
  expect(log.map(({ text }) => text.length)).toEqual(Array(200).fill(2001))
  expect((await inspector.look({ logAfter: log.at(-1).sequence })).log).toEqual([])
  expect((await inspector.look({ logOf: 'quiet' })).log).toMatchObject([{ scene: 'quiet', text: 'hello' }])
})

test('entities are found by number or component, and a long list is cut', async () => {
  const crowd = 'Door.create(door); for (let count = 0; count < 300; count++) Transform.create(engine.addEntity())'
  const { inspector } = await pair(crowd, '')
  const find = (search: string) => inspector.inspectScene({ scene: 'gate', search })

  expect((await find('')).entities.map(({ entity }) => entity)).toEqual(
    Array.from({ length: 200 }, (_, at) => 512 + at),
  )
  expect((await find(' DOOR ')).entities).toEqual([{ entity: 512, components: ['core::Transform', 'demo::Door'] }])
  expect((await find('81')).entities.map(({ entity }) => entity)).toEqual([810, 811, 812])
  expect(await inspector.inspectEntity({ scene: 'gate', entity: 9999 })).toEqual({
    components: [],
    holder: '',
    hiddenFrom: [],
  })
  await expect(inspector.inspectScene({ scene: 'gaet', search: '' })).rejects.toThrow('No scene "gaet" is loaded.')
})

test('only a kernel in real time can be paused, and only a paused one stepped', async () => {
  const { kernel, inspector, logs } = await pair('', '')
  const control = (action: Action) => inspector.control({ action })
  await expect(control(Action.RESUME)).rejects.toThrow('The program that hosts this kernel decides')
  kernel.start()
  await expect(control(Action.STEP)).rejects.toThrow('Pause it first.')

  await control(Action.PAUSE)
  const paused = await inspector.look()
  await Promise.all([control(Action.STEP), control(Action.STEP)])
  const stepped = await inspector.look()
  expect(stepped.pace).toBe(Pace.PACE_PAUSED)
  expect(stepped.scenes[0].ticks).toBe(paused.scenes[0].ticks + 2)

  await control(Action.RESUME)
  expect((await inspector.look()).pace).toBe(Pace.PACE_REAL_TIME)
  expect(logs).toEqual(['An inspector has paused every scene.', 'An inspector has resumed every scene.'])
})
