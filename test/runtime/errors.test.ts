import { transform } from 'esbuild'
import { describe, expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { scene, worldOf } from '../worlds.js'
import { probe, SANDBOXES } from './probe.js'

const FAILING = `// A comment and a type, which the bundle does not have.
type Reason = string

export function fail(reason: Reason): never {
  throw new RangeError(reason)
}`

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  const options = { ...chosen, allowErrors: true }

  test("an exception is logged with a stack that names the author's files and lines", async () => {
    const index = `import { engine } from '@dcl/sdk/ecs'\nimport { fail } from './lib/fail'\n\nengine.addSystem(() => {\n  fail('jammed')\n})`
    const folder = folderOf('gate', { 'scene.json': { main: 'index.ts' }, 'index.ts': index, 'lib/fail.ts': FAILING })
    const world = await worldOf([folder], options)
    await world.step()
    const [title, first, second] = world.scene('gate').logs[0].split('\n')
    expect(title).toBe('RangeError: jammed')
    expect(first).toMatch(/^ {4}at fail \(lib\/fail\.ts:5:\d+\)$/)
    expect(second).toMatch(/\(index\.ts:5:\d+\)$/)
  })

  test.each([
    ['inside it', 'inline', /src\/index\.ts:5:/],
    ['beside it', 'external', /src\/index\.ts:5:/],
    ['missing', false, /bin\/index\.js:1:/],
  ])('so it is for a finished bundle, whose source map is %s', async (_name, sourcemap, place) => {
    const source = `${FAILING}\nexport const onUpdate = () => fail('jammed')`
    const settings = { loader: 'ts', format: 'cjs', minify: true, sourcefile: 'src/index.ts', sourcemap } as const
    const { code, map } = await transform(source, settings)
    const files = { 'scene.json': { main: 'bin/index.js' }, 'bin/index.js': code, 'bin/index.js.map': map }
    const world = await worldOf([folderOf('gate', files)], options)
    await world.step()
    expect(world.scene('gate').logs[0].split('\n')[1]).toMatch(place)
  })

  test('a scene that throws on every tick keeps ticking, and is logged once in ten seconds', async () => {
    const { world, scene, run, read } = await probe(options)
    await run(`my.update = () => { seen.push(0); throw new Error('again') }`)
    await world.step(330)
    expect(await read('seen.length')).toBe(330)
    expect(scene.logs).toEqual([
      expect.stringMatching(/^Error: again/),
      expect.stringMatching(/^\(30\d times\) Error: again/),
    ])
  })

  test('so it is if the message differs each time', async () => {
    const { world, scene, run } = await probe(options)
    await run(`my.update = () => { throw new Error('entity ' + seen.push(0) + ' is missing') }`)
    await world.step(330)
    expect(scene.logs.map((line) => line.split('\n')[0])).toEqual([
      'Error: entity 1 is missing',
      expect.stringMatching(/^\(30\d times\) Error: entity 30\d is missing/),
    ])
  })

  test.each([
    ['null', 'null'],
    [`'text'`, 'text'],
    ['{ code: 7 }', '{"code":7}'],
    [`Object.defineProperty(new Error(), 'message', { get() { throw 1 } })`, '[a value that cannot be printed]'],
  ])('a scene that throws %s keeps ticking', async (thrown, logged) => {
    const { world, scene, run, read } = await probe(options)
    await run(`my.update = () => { seen.push(0); throw ${thrown} }`)
    await world.step(3)
    expect([await read('seen.length'), scene.logs]).toEqual([3, [logged]])
  })

  test("the runtime's own frames are left out", async () => {
    const { scene, run } = await probe(options)
    await run(`await system('Runtime').readFile({}).catch(console.log)`)
    expect(scene.logs).toEqual(["Error: readFile() takes { fileName }, a path in the scene's folder."])
  })

  test('a scene whose onStart throws is still updated', async () => {
    const bundle = `exports.onStart = async () => { throw 'early' }; exports.onUpdate = () => console.log('tick')`
    const world = await worldOf([{ name: 'shaky', bundle }], options)
    await world.step()
    expect(world.scene('shaky').logs).toEqual(['early', 'tick'])
  })

  test.each([0, 1])('unhandled rejections stop nothing, with %i threads', async (threads) => {
    const { world, scene, run, read } = await probe({ ...chosen, threads, allowErrors: true })
    await run(`
      class Own extends Promise {}
      my.update = () => {
        seen.push(0)
        Promise.reject(new Error('plain'))
        Own.reject(new Error('subclass'))
        system('SignedFetch').signedFetch({})
      }`)
    await world.step(5)
    expect([await read('seen.length'), scene.status.status]).toEqual([5, 'running'])
  })

  test('a flood of log lines is cut and counted', async () => {
    const { world, scene, run } = await probe({ ...chosen, limits: { logLinesPerSecond: 3, logLineLength: 10 } })
    await run(`for (let n = 0; n < 100; n++) console.log(n ? n : 'x'.repeat(50))`)
    await world.step(31)
    expect(scene.logs).toEqual([
      'xxxxxxxxxx…',
      '1',
      '2',
      '97 log lines were dropped: the limit "logLinesPerSecond" is 3.',
    ])
  })
})

// QuickJS does not tell its host of unhandled rejections.
describe.each(SANDBOXES.filter(({ sandbox }) => sandbox !== 'wasm'))('in $sandbox', ({ chosen }) => {
  test.each([0, 1])(
    "an async callback that throws fails its step, at the author's line, with %i threads",
    async (threads) => {
      const source = `
      ecs.pointerEventsSystem.onPointerDown({ entity: engine.addEntity() }, async () => {
        await null
        throw new Error('too late')
      })`
      const world = await worldOf([scene('game', source)], { ...chosen, threads })
      await world.step(2)
      world.scene('game').click(512)

      await expect(world.step()).rejects.toThrow(/"game" threw: Error: too late\n +at .*game\.ts:4:\d+/)
    },
  )

  test('a rejection that is handled, or that is a refusal with a warning of its own, is no exception', async () => {
    const { world, scene, run } = await probe(chosen)
    await run(`
      system('RestrictedActions').triggerEmote({})
      const failing = Promise.reject(new Error('handled'))
      await null
      failing.catch(() => {})`)
    await world.step(2)

    expect(scene.logs).toEqual([expect.stringContaining('triggerEmote() is not available')])
  })
})
