// @module-tag slow
import { describe, expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { SANDBOXES } from './probe.js'

const MB = 2 ** 20
const CLOSED = SANDBOXES.filter(({ sandbox }) => sandbox !== 'trusted')

/** It shares one Transform, and runs whatever code it is then given in its next tick. */
const RUNAWAY = scene(
  'runaway',
  `const entity = engine.addEntity()
  Transform.create(entity, { position: { x: 1, y: 0, z: 0 } })
  shareEntities({ components: [Transform] })
  export function misbehave(code) {
    const action = new Function('engine', 'Transform', 'api', code)
    engine.addSystem(() => {
      Transform.getMutable(entity).position.x = 2
      action(engine, Transform, require('~system/EngineApi'))
    })
  }`,
)

const NEIGHBOUR = scene(
  'neighbour',
  `let mirror, ticks = 0
  engine.addSystem(() => ticks++)
  export const main = () => void requestEntities({ scene: 'runaway' }).then((it) => (mirror = it))
  export const report = () => ({ ticks, status: mirror?.status, x: mirror?.getComponent(Transform).get(512).position.x })`,
)

/** Both scenes share a thread, which is the worst place for a neighbour. */
async function runAway(code, options) {
  const world = await worldOf([RUNAWAY, NEIGHBOUR], { threads: 0, allowErrors: true, ...options })
  const report = () => world.scene('neighbour').call('report')
  await world.until(async () => (await report()).status === 'live')
  await world.scene('runaway').call('misbehave', code)
  await world.until(() => world.scene('runaway').status.status === 'stopped', { maxTicks: 100 })
  return { world, report, reason: world.scene('runaway').status.reason }
}

async function expectOnlyItToStop(code, expectedReason, options) {
  const { world, report, reason } = await runAway(code, options)
  expect(reason).toMatch(expectedReason)
  const { ticks } = await report()
  await world.step(5)
  expect(await report()).toMatchObject({ ticks: ticks + 5, status: 'stale' })
  return report()
}

describe.each(SANDBOXES)('in $sandbox, only the scene itself is stopped by', ({ chosen }) => {
  const TOO_LONG = /^it ran for too long without ending its tick: the limit "tickMs" is 500/

  test.each([
    ['an endless loop, though it catches everything', 'for (;;) try { for (;;); } catch {}'],
    ['an endless chain of microtasks', 'const again = () => { Promise.resolve().then(again) }; again()'],
    ['a regular expression that backtracks for ever', `/(a*)*b/.test('a'.repeat(60))`],
  ])('%s, and nothing of that tick is seen', async (_name, code) => {
    expect(await expectOnlyItToStop(code, TOO_LONG, { ...chosen, limits: { tickMs: 500 } })).toMatchObject({ x: 1 })
  })

  test.each([
    ['endless recursion', 'const down = () => down() + 1; down()'],
    ['endless recursion through a built-in function', 'const down = () => [1].map(down); down()'],
  ])('%s', (_name, code) => expectOnlyItToStop(code, /^it recursed until the stack overflowed/, chosen))

  test.each([
    ['pushBytes', 10_000, 'api.crdtSendToRenderer({ data: new Uint8Array(10_001) })'],
    ['entities', 100, 'for (let n = 0; n < 30; n++) Transform.create(engine.addEntity())'],
    ['stateBytes', 20_000, 'for (let n = 0; n < 30; n++) Transform.create(engine.addEntity())'],
  ])('passing the limit %s', (name, value, code) =>
    expectOnlyItToStop(code, `the limit "${name}" is ${value}`, { ...chosen, limits: { [name]: value } }),
  )

  test('a loop while it loads', async () => {
    const world = await worldOf([], { ...chosen, limits: { startMs: 300 } })
    await expect(world.load({ name: 'stuck', bundle: 'for (;;);' })).rejects.toThrow('the limit "startMs" is 300')
    expect(world.kernel.scenes.map(({ name }) => name)).toEqual(['avatars'])
  })
})

describe.each(CLOSED)('in $sandbox, only the scene itself runs out of memory by', ({ chosen }) => {
  const keep = 'const kept = (globalThis.kept ??= []);'

  test.each([
    ['gradual growth of its heap', `${keep} for (let n = 0; n < 30_000; n++) kept.push({ n })`],
    ['a few arrays of 240 MB', `${keep} for (let n = 0; n < 4; n++) kept.push(new Array(30e6).fill(0.5))`],
    ['one Map that keeps growing', 'const map = new Map(); for (let n = 0; ; n++) map.set(n, n)'],
    ['1 GB of ArrayBuffers', `${keep} for (let n = 0; n < 128; n++) kept.push(new Uint8Array(${8 * MB}).fill(1))`],
    ['a string that keeps doubling', `for (let text = 'ab'; ; ) text = [text, text].join('')`],
    ['allocating and catching the error', `${keep} for (;;) try { kept.push(new Uint8Array(${MB}).fill(1)) } catch {}`],
  ])('%s', (_name, code) =>
    expectOnlyItToStop(code, `it ran out of memory: the limit "memoryBytes" is ${32 * MB}`, {
      ...chosen,
      limits: { memoryBytes: 32 * MB, tickMs: 60_000 },
    }),
  )
})

// A trusted scene cannot be stopped there: some of V8's built-in functions never look for an interrupt.
test.each(CLOSED)('in $sandbox, a built-in function that does not return is stopped', ({ chosen }) =>
  expectOnlyItToStop('[].indexOf.call({ length: 2 ** 52 }, 1)', '"tickMs" is 500', {
    ...chosen,
    limits: { tickMs: 500 },
  }),
)

test('on a worker thread too, a loop stops one scene alone', () =>
  expectOnlyItToStop('for (;;);', '"tickMs" is 500', { sandbox: 'wasm', threads: 1, limits: { tickMs: 500 } }))

test("a trusted scene that fills its thread's heap is stopped, and the others there start again", async () => {
  const code = 'const kept = []; for (;;) kept.push(new Array(10_000).fill(0.5))'
  const limits = { threadHeapMb: 64, tickMs: 60_000 }
  const { world, report, reason } = await runAway(code, { trusted: true, threads: 1, limits })
  expect(reason).toBe('its thread ran out of memory: the limit "threadHeapMb" is 64')
  await world.step(5)
  expect((await report()).ticks).toBeGreaterThanOrEqual(5)
  expect(world.scene('neighbour').status.status).toBe('running')
})

test('a stopped scene can be reloaded, and its mirrors come back', async () => {
  const { world, report } = await runAway('const down = () => down() + 1; down()', { trusted: false })
  await world.scene('runaway').reload()
  await world.settle()
  expect(await report()).toMatchObject({ status: 'live', x: 1 })
})
