// What does not depend on the engine: mistakes, migrations, what readers see, and the kit's controls.
import { createTestWorld } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { IN, scene, worldOf } from '../worlds.js'
import { ADA, failureOf, vault, vaultOn } from './vault.js'

const keeping = (schema: string, more = '') => `
state.Note = engine.defineComponent('demo::Note', ${schema})
state.keep = (options) => keepEntities({ components: [state.Note], ...options }); ${more}`
const FIRST_NOTE = keeping(
  '{ text: Schemas.String }',
  `const kept = await state.keep(); state.Note.create(kept.entity('a'), { text: 'hello' }); await kept.saved()`,
)

test.for([
  [`storage.set('k', undefined)`, /use delete/],
  [`storage.set('k', { n: NaN })`, /cannot hold NaN/],
  [`storage.set('k', new Map())`, /must be JSON/],
  [`storage.set('k', JSON.parse('['.repeat(101) + ']'.repeat(101)))`, /nested 100 levels/],
  [`storage.update('k', async () => 1)`, /Await it first/],
  [`storage.update('k', () => {})`, /must return the new value/],
  [`storage.get('k'.repeat(513))`, /512 characters/],
  [`storage.get(7)`, /key is text/],
  [`storage.player('Ada').get('k')`, /wallet/],
  [`storage.list({ limit: 1001 })`, /1000 at most/],
  [`keepEntities({ components: [] })`, /must list/],
  [`keepEntities({ components: [PointerEventsResult] })`, /grow-only/],
  [`keepEntities({ components: [Transform] }).then(() => keepEntities({ components: [Transform] }))`, /once/],
])('%s is refused, with the cause', async ([expression, cause], context) => {
  const { run } = await vaultOn('memory', context)

  const failure = await run(failureOf(expression))

  expect(failure).toMatch(/^invalid-request: /)
  expect(failure).toMatch(cause)
})

test('an update that throws fails alone', async (context) => {
  const { run } = await vaultOn('memory', context)

  const outcomes = await run(`
    const add = () => storage.update('n', (n = 0) => n + 1)
    return Promise.all([add(), storage.update('n', () => { throw new Error('no') }).catch(String), add()])`)

  expect(outcomes).toEqual([1, 'Error: no', 2])
})

test('a changed schema is refused with the difference and nothing is lost, until the scene migrates it', async (context) => {
  const { run, restart } = await vaultOn('memory', context)
  const changed = (more: string) => keeping('{ lines: Schemas.Array(Schemas.String) }', more)
  await run(FIRST_NOTE)

  await restart()
  expect(await run(changed(failureOf('state.keep()')))).toMatch(/^schema-mismatch: demo::Note has changed.*migrate/)
  await restart()
  await run(changed('await (await state.keep({ migrate: ({ value }) => ({ lines: [value.text] }) })).saved()'))
  await restart()

  expect(await run(changed(`return state.Note.get((await state.keep()).entity('a'))`))).toEqual({ lines: ['hello'] })
})

test('a component that is no longer kept is dropped only if the scene says so', async (context) => {
  const { run, restart, world } = await vaultOn('memory', context)
  await run(FIRST_NOTE)

  await restart()
  expect(await run(failureOf('keepEntities({ components: [Transform] })'))).toMatch(/demo::Note .* no longer in/)
  await restart()
  await run('await (await keepEntities({ components: [Transform], migrate: () => null })).saved()')

  expect(JSON.stringify(await world.storage.export())).not.toContain('demo::Note')
})

test("a key's id depends neither on the world nor on what the scene made before", async (context) => {
  const ids = []
  for (const before of ['', `kept.add(); kept.entity('other'); engine.addEntity();`]) {
    const { run } = await vaultOn('memory', context)
    ids.push(
      await run(`const kept = await keepEntities({ components: [Transform] }); ${before} return kept.entity('board')`),
    )
  }

  expect(ids[1]).toBe(ids[0])
})

const GALLERY = `
import { keepEntities } from 'scenelink/scene'
Transform.create(engine.addEntity())
shareEntities({ components: [Transform] })
export async function main() {
  const kept = await keepEntities({ components: [Transform] })
  for (const key of ['open', 'secret']) if (!Transform.has(kept.entity(key))) {
    Transform.create(kept.entity(key))
    if (key === 'secret') showTo(kept.entity(key), ['${ADA}'])
  }
}`

test.for(Object.keys(IN))(
  'in %s, no reader sees a scene without its kept entities, however slow the disk',
  async (sandbox) => {
    const first = await worldOf([scene('gallery', GALLERY)], IN[sandbox])
    await first.step(40)
    const watcher = scene(
      'watcher',
      `
    requestEntities({ scene: 'gallery' }).then((mirror) => console.log([...mirror.getEntitiesWith(Transform)].length))`,
    )
    const world = await worldOf([], { data: await first.storage.export(), ...IN[sandbox] })
    world.storage.slow(1000)
    await Promise.all([world.load(scene('gallery', GALLERY)), world.load(watcher)])

    const counts = new Set()
    for (let tick = 0; tick < 50; tick++) {
      await world.step()
      counts.add(
        world
          .scene('gallery')
          .getEntitiesWith('core::Transform')
          .filter(([entity]) => entity >= 512).length,
      )
    }

    expect([...counts]).toEqual([0, 3])
    expect(world.scene('watcher').logs).toEqual(['3'])
  },
)

test('what was hidden comes back hidden', async () => {
  const world = await worldOf([scene('gallery', GALLERY)])
  const player = await world.join()
  await world.settle()

  await world.scene('gallery').reload()
  await world.settle()

  const made = (view) => view.getEntitiesWith('core::Transform').filter(([entity]) => entity >= 512)
  expect([world.scene('gallery'), player.scene('gallery')].map((view) => made(view).length)).toEqual([3, 2])
})

test('entities past "keptBytes" leave the last save as it was', async (context) => {
  const { run, restart } = await vaultOn('memory', context, { limits: { keptBytes: 5000 } })
  await run(`${FIRST_NOTE}; state.kept = kept`)

  const grow = `state.Note.getMutable(state.kept.entity('a')).text = 'x'.repeat(6000);`
  expect(await run(grow + failureOf('state.kept.saved()'))).toMatch(/^limit: .*"keptBytes"/)

  await restart()
  const read = keeping('{ text: Schemas.String }', `return state.Note.get((await state.keep()).entity('a'))`)
  expect(await run(read)).toEqual({ text: 'hello' })
})

test('the kit starts from given data, and can make storage slow or failing', async () => {
  const data = { vault: { values: { record: 12 }, players: { [ADA]: { wins: 3 } } } }
  const world = await createTestWorld({ scenes: [vault()], data })
  onTestFinished(() => world.close())
  const run = (code: string) => world.scene('vault').call('run', code)
  expect(await world.storage.export()).toEqual(data)

  world.storage.slow(2000)
  const before = world.now()
  expect(await run(`return storage.player('${ADA}').get('wins')`)).toBe(3)
  expect(world.now() - before).toBeGreaterThanOrEqual(2000)

  world.storage.fail('The disk is full.')
  expect(await run(failureOf(`storage.get('record')`))).toBe('storage: The disk is full.')
  expect(world.scene('vault').logs).toEqual(['A storage call failed. The disk is full.'])
  world.storage.fail(null)
  expect(await run(`return storage.update('record', (record) => record + 1)`)).toBe(13)
})

test('kept entities that could not be saved are saved whole once storage works again', async (context) => {
  const { run, restart, world } = await vaultOn('memory', context)
  await run(`${FIRST_NOTE}; state.kept = kept`)
  world.storage.fail('The disk is full.')
  const add = (key: string) => `state.Note.create(state.kept.entity('${key}'));`
  expect(await run(add('b') + failureOf('state.kept.saved()'))).toBe('storage: The disk is full.')

  world.storage.fail(null)
  await run(`${add('c')} await state.kept.saved()`)
  await restart()

  const count = keeping(
    '{ text: Schemas.String }',
    'await state.keep(); return [...engine.getEntitiesWith(state.Note)].length',
  )
  expect(await run(count)).toBe(3)
})
