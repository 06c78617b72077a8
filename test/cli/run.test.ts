import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'

const MANIFEST = { main: 'index.ts', scene: { base: '10,-5', parcels: ['10,-5'] } }
const QUICK = ['--threads', '0']
const STACK_FRAME = /^\s+at /m

const sceneIn = (name: string, source: string, manifest: object | string = MANIFEST) => ({
  [`${name}/scene.json`]: manifest,
  [`${name}/index.ts`]: source,
})

test('the examples run in lockstep, and twice give the same output and dump', { tags: 'slow' }, async () => {
  const cwd = folderWith()
  const runs = await Promise.all(
    ['a.json', 'b.json'].map((dump) => scenelink(['run', '--ticks', '90', '--dump', dump], { cwd }).ended()),
  )
  const [first, second] = ['a.json', 'b.json'].map((dump) => readFileSync(join(cwd, dump), 'utf8'))

  expect(runs[0].code).toBe(0)
  expect(runs[0].stdout).toMatch(/^\[greeter\] Welcome, /m)
  expect(runs[0].stdout + runs[0].stderr).toMatch(/lever mirrors gate/)
  expect(runs[1]).toEqual(runs[0])
  expect(second).toBe(first)
  expect(Object.keys(JSON.parse(first).avatars).filter((entity) => Number(entity) >= 1000)).toHaveLength(8)
})

test('the dump has rendering components by scene and entity, and no custom ones', async () => {
  const source = `
    import { engine, Schemas, Transform } from '@dcl/sdk/ecs'
    const Secret = engine.defineComponent('demo::Secret', { pin: Schemas.Int })
    const box = engine.addEntity()
    Transform.create(box, { position: { x: 1, y: 2, z: 3 } })
    Secret.create(box, { pin: 1234 })`
  const cwd = folderWith(sceneIn('box', source))

  expect(await scenelink(['run', 'box', '--ticks', '3', '--dump', 'out.json', ...QUICK], { cwd }).exitCode).toBe(0)

  const { box } = JSON.parse(readFileSync(join(cwd, 'out.json'), 'utf8'))
  expect(box[512]).toEqual({ 'core::Transform': expect.objectContaining({ position: { x: 1, y: 2, z: 3 } }) })
})

describe('a scene that cannot be loaded gets one message, and the others still run', { tags: 'slow' }, () => {
  test.each([
    ['no scene.json', { 'bad/index.ts': '' }, /bad.scene\.json/],
    ['a malformed scene.json', sceneIn('bad', '', '{\n"main": }'), /bad.scene\.json, line 2/],
    ['no bundle', { 'bad/scene.json': { main: 'bin/index.js' } }, /bin\/index\.js/],
    ['a compile error', sceneIn('bad', '\nlet = ='), /bad.index\.ts:2:\d+ does not compile/],
    ['a name that is taken', sceneIn('bad', '', { ...MANIFEST, scenelink: { name: 'good' } }), /Two scenes.*"good"/],
    [
      'a reversed range',
      sceneIn('bad', '', {
        ...MANIFEST,
        scenelink: { share: [{ from: 600, to: 512, components: ['core::Transform'] }] },
      }),
      /600 to 512 is reversed/,
    ],
  ])('%s', async (_fault, files, message) => {
    const cwd = folderWith({ ...sceneIn('good', "export function main() { console.log('running') }"), ...files })

    const { code, stdout, stderr } = await scenelink(['run', 'good', 'bad', '--ticks', '2', ...QUICK], { cwd }).ended()

    expect([code, stdout]).toEqual([1, '[good] running\n'])
    expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(message)])
  })
})

test.each([
  [['--ticks', 'many'], /--ticks.*whole number/],
  [['--ticks', '1', '--watch'], /--ticks.*--watch/],
  [['--limit', 'speed=3'], /no limit "speed"/],
  [['--pulse', 'http://127.0.0.1'], /ws:\/\//],
  [['--realm', ''], /--realm.*realm/],
  [['--server-id', 'two words'], /--server-id.*letters, digits/],
  [['--tick', '1'], /Did you mean --ticks/],
])('%j is wrong usage', { tags: 'slow' }, async (flags, message) => {
  const { code, stderr } = await scenelink(['run', ...flags]).ended()

  expect(code).toBe(2)
  expect(stderr).toMatch(message)
})

test('bots join beside a scene that lies off the grid of Pulse', async () => {
  const cwd = folderWith(sceneIn('far', '', { main: 'index.ts', scene: { base: '500,500' } }))

  const { code, stdout } = await scenelink(['run', 'far', '--ticks', '30', '--bots', '1', ...QUICK], { cwd }).ended()

  expect([code, stdout]).toEqual([0, 'scenelink: 1 bot has joined\n'])
})

test('a port that is in use is named, with the way out', async () => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const { port } = server.address()

  const { code, stderr } = await scenelink(['run', '--port', String(port), ...QUICK]).ended()

  expect(code).toBe(1)
  expect(stderr).toMatch(new RegExp(`${port}.*in use. Choose another port`))
  expect(stderr).not.toMatch(STACK_FRAME)
})

test('--watch reloads an owner, keeps it through a broken edit, and Ctrl-C ends the run in order', async () => {
  const owner = (x: number) => `
    import { engine, Transform } from '@dcl/sdk/ecs'
    import { shareEntities } from 'scenelink/scene'
    Transform.create(engine.addEntity(), { position: { x: ${x}, y: 0, z: 0 } })
    shareEntities({ components: [Transform] })`
  const reader = `
    import { Transform } from '@dcl/sdk/ecs'
    import { requestEntities } from 'scenelink/scene'
    export async function main() {
      const mirror = await requestEntities({ scene: 'owner' })
      const report = () => { for (const [, it] of mirror.getEntitiesWith(Transform)) console.log(mirror.status, it.position.x) }
      mirror.onStatus(report)
      report()
    }`
  const cwd = folderWith({ ...sceneIn('owner', owner(1)), ...sceneIn('reader', reader) })
  const run = scenelink(['run', 'owner', 'reader', '--watch', '--port', '0', '--dump', 'out.json', ...QUICK], { cwd })
  await run.printed(/live 1/)

  writeFileSync(join(cwd, 'owner/index.ts'), 'let = =')
  await run.printed(/index\.ts:1:\d+ does not compile/)
  writeFileSync(join(cwd, 'owner/index.ts'), owner(2))
  await run.printed(/live 2/)
  run.child.kill('SIGINT')

  expect(await run.exitCode).toBe(0)
  expect(run.stdout.match(/(?<=^\[reader\] ).*/gm)).toEqual(['live 1', 'stale 1', 'live 2'])
  expect(JSON.parse(readFileSync(join(cwd, 'out.json'), 'utf8')).owner[512]['core::Transform'].position.x).toBe(2)
})
