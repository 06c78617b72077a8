// @module-tag slow
import { createKernel } from 'scenelink'
import { createVirtualClock } from 'scenelink/pulse'
import { describe, expect, onTestFinished, test } from 'vitest'
import { scene } from '../worlds.js'
import { samplesOf } from './samples.js'

/** A snapshot follows the first tick of a recording, and then one tick in each second. */
const BURST = 32

async function kernelOf(scenes, options = {}) {
  const kernel = createKernel({ clock: createVirtualClock(), threads: 0, ...options })
  onTestFinished(() => kernel.close())
  const logs = []
  kernel.on('log', ({ scene, text }) => logs.push(`[${scene}] ${text}`))
  for (const source of scenes) await kernel.load(source)
  const scrape = async () => samplesOf(await kernel.metrics())
  async function record(bursts = 1) {
    await scrape()
    await kernel.step(bursts * BURST + 1)
    return scrape()
  }
  return { kernel, logs, scrape, record }
}

const SPIN = 'let sink = 0; const spin = (rounds) => { for (let at = 0; at < rounds; at++) sink += Math.sqrt(at) };'

const MILL = scene(
  'mill',
  `${SPIN}
  const Wheel = engine.defineComponent('demo::Wheel', { turns: Schemas.Int })
  const wheels = [engine.addEntity(), engine.addEntity()]
  for (const wheel of wheels) Wheel.create(wheel)
  shareEntities({ components: [Wheel] })
  ecs.EngineInfo.getOrNull(engine.RootEntity)
  engine.addSystem(function grind() { spin(10_000) })
  engine.addSystem(() => { for (const wheel of wheels) Wheel.getMutable(wheel).turns++ }, 1, 'turn')
  engine.addSystem((dt) => dt + 1)`,
)
const BAKER = scene(
  'baker',
  `export async function main() { (await requestEntities({ scene: 'mill' })).addSystem(function wait() {}) }`,
)

describe.each([
  ['QuickJS', { sandbox: 'wasm' }],
  ['a process', {}],
  ['V8', { trusted: true }],
  ['QuickJS on a worker', { sandbox: 'wasm', threads: 1 }],
  ['V8 on a worker', { trusted: true, threads: 1 }],
])('in %s', (_, options) => {
  test('systems and components are timed from the first scrape on', async () => {
    const { kernel, record, scrape, logs } = await kernelOf([MILL, BAKER], options)
    await kernel.step(5)
    expect((await scrape()).all('scenelink_system_calls_total')).toEqual([])

    const { value } = await record()

    const runs = value('scenelink_system_calls_total', { scene: 'mill', system: 'grind', kind: 'engine' })
    expect([29, 30, 31]).toContain(runs)
    for (const system of ['turn', '(dt) => dt + 1'])
      expect(value('scenelink_system_calls_total', { system })).toBe(runs)
    expect(value('scenelink_system_calls_total', { scene: 'baker', system: 'wait', kind: 'mirror' })).toBe(runs)
    expect(value('scenelink_component_values_total', { component: 'demo::Wheel', kind: 'send' })).toBe(2 * runs)
    expect(value('scenelink_component_values_total', { component: 'demo::Wheel', kind: 'receive' })).toBeUndefined()
    expect(
      value('scenelink_component_values_total', { component: 'core::EngineInfo', kind: 'receive' }),
    ).toBeGreaterThan(0)
    // The scene's own clock stands still within a tick, so these come from the real one.
    const ground = value('scenelink_system_seconds_total', { system: 'grind' })
    expect(ground).toBeGreaterThan(0)
    expect(ground).toBeLessThan(value('scenelink_scene_tick_seconds_sum', { scene: 'mill' }))
    expect(logs).toEqual([])
  })
})

test('10,000 system names leave the series at their cap, and that is logged once', async () => {
  const inventor = scene(
    'inventor',
    `let names = 0
    let batch = []
    engine.addSystem(() => {
      for (const system of batch) engine.removeSystem(system)
      batch = Array.from({ length: names < 10_000 ? 200 : 0 }, () => () => {})
      for (const system of batch) engine.addSystem(system, 0, 'invented ' + names++)
    })`,
  )
  const { record, logs } = await kernelOf([inventor])

  const first = await record(2)
  const second = await record()

  for (const family of ['scenelink_system_seconds_total', 'scenelink_system_calls_total']) {
    expect(first.all(family)).toHaveLength(101)
    expect(second.all(family).map(({ labels }) => labels)).toEqual(first.all(family).map(({ labels }) => labels))
  }
  expect(
    first.value('scenelink_system_calls_total', { scene: 'other', system: 'other', kind: 'engine' }),
  ).toBeGreaterThan(9700)
  expect(logs).toEqual(['[@host] The metrics have series for 100 systems. The rest are counted as "other".'])
})

test('a function that is added again under a new name is counted under that', async () => {
  const renaming = scene(
    'renaming',
    `const work = () => {}
    let ticks = 0
    engine.addSystem(() => {
      engine.removeSystem(work)
      engine.addSystem(work, 0, ++ticks <= 10 ? 'morning' : 'evening')
    })`,
  )
  const { value } = await (await kernelOf([renaming])).record()

  // The first tick is the baseline.
  expect(value('scenelink_system_calls_total', { system: 'morning' })).toBe(9)
  expect(value('scenelink_system_calls_total', { system: 'evening' })).toBeGreaterThan(0)
})

test('a reload or an unload makes no counter fall', async () => {
  const { kernel, record } = await kernelOf([MILL, BAKER])
  const scrapes = [await record(2)]
  await kernel.reload('mill')
  scrapes.push(await record(2))
  await kernel.unload('mill')
  scrapes.push(await record())

  const grinds = scrapes.map(({ value }) => value('scenelink_system_calls_total', { system: 'grind' }))
  expect(grinds[1]).toBeGreaterThan(grinds[0])
  for (const [at, later] of scrapes.slice(1).entries()) {
    for (const { name, labels, value } of scrapes[at].samples.filter(({ name }) =>
      /^scenelink.*_(total|count|sum|bucket)$/.test(name),
    ))
      expect(later.value(name, labels), name).toBeGreaterThanOrEqual(value)
  }
})

test('a recording changes nothing that a scene can see or does', async () => {
  const restless = scene(
    'restless',
    `const entity = engine.addEntity()
    Transform.create(entity)
    let ticks = 0
    function fickle() {
      if (ticks % 7 === 0) engine.removeSystem(fickle)
      if (ticks % 11 === 0) throw new Error('at ' + ticks)
    }
    engine.addSystem(() => {
      Transform.getMutable(entity).position.x = Math.random()
      console.log(++ticks, Date.now(), performance.now(), Transform.get(entity).position.x)
      try { engine.addSystem(fickle) } catch (error) { console.log(error.message) }
    })
    engine.addSystem(() => console.log('last'), 0)`,
  )
  const [plain, recorded] = [await kernelOf([restless], { seed: 1 }), await kernelOf([restless], { seed: 1 })]

  await plain.kernel.step(2 * BURST + 1)
  const { value } = await recorded.record(2)

  expect(recorded.logs).toEqual(plain.logs)
  expect(value('scenelink_system_calls_total', { system: 'fickle' })).toBeGreaterThan(50)
  expect(value('scenelink_scene_exceptions_total', { scene: 'restless' })).toBe(5)
})

test('five minutes after the last scrape the probes are gone, and the next scrape brings them back', async () => {
  const watchful = scene(
    'watchful',
    `const inEngine = engine.getComponent(Transform.componentId)
    let own
    let wasProbed = false
    engine.addSystem(function watch() {
      own ??= inEngine.getCrdtUpdates
      if (wasProbed !== (inEngine.getCrdtUpdates !== own)) console.log((wasProbed = !wasProbed) ? 'probed' : 'left alone')
    })`,
    { scenelink: { tickRate: 1 } },
  )
  const { kernel, logs, record } = await kernelOf([watchful])
  await kernel.step(3 * BURST)
  expect(logs).toEqual([])

  const before = (await record(3)).value('scenelink_system_calls_total', { system: 'watch' })
  await kernel.step(305 * 30)
  expect(logs).toEqual(['[watchful] probed', '[watchful] left alone'])

  expect((await record(3)).value('scenelink_system_calls_total', { system: 'watch' })).toBeGreaterThan(before + 299)
  expect(logs).toHaveLength(3)
})

/** A finished bundle that makes an offer of its own. */
const offering = (offer: string, name = 'odd') => ({
  name,
  bundle: `require('~system/SceneCommunication').offerTimings(${offer}); exports.onUpdate = () => {}`,
})
const LEASING = 'version: 1, requestRecording: () => ({ release() {} })'
/** Gives these snapshots in turn, and then the last for ever. */
const giving = (snapshots, name?) =>
  offering(
    `{ ${LEASING}, left: ${JSON.stringify(snapshots)}, snapshot() { return this.left.length > 1 ? this.left.shift() : this.left[0] } }`,
    name,
  )

test.each([
  ['7', 'what its library offers is not an object'],
  ['{}', 'offer has no "version". Build the scene again'],
  [`{ version: '1' }`, '"version" is not a plain whole number'],
  [`{ get version() { console.log('ran'); return 1 } }`, '"version" is not a plain whole number'],
  [
    `{ version: 2, requestRecording() { console.log('ran') }, snapshot() {} }`,
    'version 2, and this kernel reads version 1. Update',
  ],
  ['{ version: 0 }', 'version 0, and this kernel reads version 1. Build'],
  ['{ version: 1, snapshot() {} }', 'offer has no "requestRecording"'],
  [`{ version: 1, requestRecording() { console.log('ran') } }`, 'offer has no "snapshot"'],
  [`{ ${LEASING}, snapshot: [] }`, '"snapshot" is not a plain function'],
  ['{ version: 1, requestRecording() {}, snapshot() {} }', 'lease has no "release" function'],
  [`{ ${LEASING}, snapshot() { throw new Error('no') } }`, 'threw Error: no'],
  [`{ ${LEASING}, snapshot() {} }`, 'snapshot is not a list'],
  [`{ ${LEASING}, snapshot: () => [['system.engine.a', 1, 1], ['system.engine.b', NaN, 1]] }`, 'item 1 of'],
  [`{ ${LEASING}, snapshot: () => [['system.engine.a', 1n, 1]] }`, 'is no plain data'],
  [`{ ${LEASING}, snapshot: () => [['a'.repeat(7e6), 1, 1]] }`, 'too large'],
  [`{ ${LEASING}, snapshot: () => Array(16385).fill(['a', 1, 1]) }`, 'more than 16384 keys'],
])('the offer %s is refused once, with its reason, and the scene runs on', async (offer, reason) => {
  const { record, logs, kernel } = await kernelOf([offering(offer)])

  const { all } = await record(2)

  expect(logs).toEqual([expect.stringContaining(reason)])
  expect(all('scenelink_system_calls_total')).toEqual([])
  expect(kernel.scenes[1].status).toBe('running')
})

test('a bundle that offers nothing is no mismatch, and its ticks are still timed', async () => {
  const { record, logs } = await kernelOf([{ name: 'stock', bundle: 'exports.onUpdate = () => {}' }])
  expect((await record()).value('scenelink_scene_tick_seconds_count', { scene: 'stock' })).toBe(BURST + 1)
  expect(logs).toEqual([])
})

test('a burst is the difference of two snapshots, and a reset is read for the whole key', async () => {
  const key = (name) => `system.engine.${name}`
  const before = ['grows', 'idle', 'time fell', 'calls fell', 'negative'].map((name) => [key(name), 5000, 50])
  const after = [
    [key('grows'), 7000, 53],
    [key('idle'), 5000, 50],
    [key('time fell'), 1000, 60],
    [key('calls fell'), 9000, 2],
    [key('negative'), -1000, 60],
    [key('new'), 4000, 4],
    ['system.future.a', 1, 1],
    [key(''), 1, 1],
  ]
  const { record } = await kernelOf([giving([before, after])])

  const { all, value } = await record(2)

  const seen = all('scenelink_system_seconds_total').map(({ labels, value: seconds }) => [
    labels.system,
    seconds,
    value('scenelink_system_calls_total', labels),
  ])
  expect(seen).toEqual([
    ['calls fell', 9, 2],
    ['new', 4, 4],
    ['grows', 2, 3],
    ['time fell', 1, 60],
  ])
})

test('the heaviest of all scenes get the places, ties go by label, and nothing is evicted', async () => {
  const light = Array.from({ length: 150 }, (_, at) => [`system.engine.light ${249 - at}`, 1000, 1])
  const heavy = [['system.engine.heavy', 2000, 1]]
  const late = [...heavy, ['system.mirror.late', 9000, 1]]
  const { record } = await kernelOf([giving([[], light], 'early'), giving([[], heavy, late], 'later')])

  const seen = (await record(3)).all('scenelink_system_seconds_total')

  expect(seen.map(({ labels, value }) => [labels.scene, labels.system, labels.kind, value])).toEqual([
    ['later', 'heavy', 'engine', 2],
    ...Array.from({ length: 99 }, (_, at) => ['early', `light ${100 + at}`, 'engine', 1]),
    ['other', 'other', 'engine', 51],
    ['other', 'other', 'mirror', 9],
  ])
})

test('names stay text in labels, and those that read the same share a series', async () => {
  const names = [
    'a"} 1\nevil{b="\\',
    '\u001b[2J\u202e',
    'half \ud800',
    'half \ud801',
    `${'x'.repeat(500)}1`,
    `${'x'.repeat(500)}2`,
    '门',
  ]
  const { record } = await kernelOf([giving([[], names.map((name) => [`system.engine.${name}`, 1, 1])])])

  const seen = (await record()).all('scenelink_system_calls_total')

  expect(Object.fromEntries(seen.map(({ labels, value }) => [labels.system, value]))).toEqual({
    'a"} 1\ufffdevil{b="\\': 1,
    '\ufffd[2J\ufffd': 1,
    'half \ufffd': 2,
    [`${'x'.repeat(106)}…`]: 2,
    门: 1,
  })
})
