// What a user does first: install the package into an empty folder outside the checkout, and use each part of it.
import { execFile, spawn } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { watched } from '../command.js'
import { blocksOf } from '../manual.js'
import { need } from '../shared-folder.js'

const CHECKOUT = join(import.meta.dirname, '../..')
const NODES = { 20: process.execPath, 24: process.env.SCENELINK_NODE_24 }
const QUIETLY = ['--no-audit', '--no-fund', '--loglevel=error']
const scratch = mkdtempSync(join(tmpdir(), 'scenelink-install-'))
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

const HOST = `
  import { components, createKernel } from 'scenelink'
  import { createPulseServer } from 'scenelink/pulse'
  import { connectRenderer } from 'scenelink/renderer'
  import { createTestWorld } from 'scenelink/testing'

  const kernel = createKernel()
  const renderer = await connectRenderer(kernel)
  const world = await createTestWorld()
  const { entity } = await world.join({ position: { x: 8, y: 0, z: 8 } })
  const x: number = world.scene('avatars').get(entity, components.Transform).position.x
  // @ts-expect-error If the types were missing, this would pass.
  kernel.step.noSuchMember
  const { sandbox } = await kernel.load({ name: 'empty', bundle: '' })
  console.log(sandbox, Math.round(x), (await renderer.pull())[0]?.scene, typeof createPulseServer)
  await Promise.all([kernel.close(), world.close()])`

const HUD = `
  import ReactEcs, { Label } from '@dcl/sdk/react-ecs'
  import { uiFor } from 'scenelink/scene/ui'

  uiFor((player) => <Label value={player} />)
  // @ts-expect-error If the types were missing, this would pass.
  uiFor((player) => player.noSuchMember)`

const envWith = (node: string) => ({ ...process.env, PATH: dirname(node) + delimiter + process.env.PATH })

async function run(cwd: string, command: string, args: string[], node = process.execPath) {
  const env = envWith(node)
  // The type checker and the test runner write their faults to stdout.
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(error.message + error.stdout)
  })
  return stdout
}

const tool = (name: string) => join(CHECKOUT, 'node_modules/.bin', name)

const SOURCES = {
  'a tarball': async () => {
    const packed = await run(CHECKOUT, 'npm', ['pack', '--ignore-scripts', '--pack-destination', scratch, ...QUIETLY])
    return join(scratch, packed.trim().split('\n').at(-1))
  },
  'a git URL': async () =>
    `git+${pathToFileURL(CHECKOUT)}#${(await run(CHECKOUT, 'git', ['rev-parse', 'HEAD'])).trim()}`,
}

const INSTALLS = Object.keys(SOURCES).flatMap((source) => [
  { source, omit: false, sandbox: 'process' },
  { source, omit: true, sandbox: 'wasm' },
])

describe.each(INSTALLS)('installed from $source, for the sandbox $sandbox', ({ source, omit, sandbox }) => {
  const folder = join(scratch, `${source} for ${sandbox}`)
  beforeAll(async () => {
    mkdirSync(folder)
    writeFileSync(join(folder, 'package.json'), '{}')
    await run(folder, 'npm', ['install', await SOURCES[source](), ...QUIETLY])
    // `--omit=optional` would leave out esbuild's program too.
    if (omit) for (const name of ['deno', '@deno']) rmSync(join(folder, 'node_modules', name), { recursive: true })
    await run(folder, 'npx', ['--no', 'scenelink', 'init'])
    writeFileSync(join(folder, 'host.mts'), HOST)
    writeFileSync(join(folder, 'hud.tsx'), HUD)
  })

  test('every entry point has types, and the starter type-checks', async () => {
    const strictly = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--skipLibCheck', '--ignoreConfig']
    await expect(run(folder, tool('tsc'), ['--noEmit', ...strictly, 'host.mts'])).resolves.toBe('')
    await expect(run(folder, tool('tsc'), ['-p', '.'])).resolves.toBe('')
  })

  test('every link of the manual leads to something in the package', () => {
    const root = join(folder, 'node_modules/scenelink')
    const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter((it) =>
      it.endsWith('.md'),
    )
    const targets = pages.flatMap((page) =>
      [...readFileSync(join(root, page), 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) =>
        join(root, dirname(page), path),
      ),
    )
    expect([...targets, join(root, 'sdk/glob-sync.cjs')].filter((path) => !existsSync(path))).toEqual([])
  })

  test('scenelink/scene and scenelink/renderer go through a bundler, for a browser', async () => {
    writeFileSync(join(folder, 'scene.js'), "export * from 'scenelink/scene'")
    writeFileSync(join(folder, 'page.js'), "export * from 'scenelink/renderer'")
    const bundle = (file) => run(folder, tool('esbuild'), [file, '--bundle', '--external:~system/*', '--outdir=out'])

    await expect(bundle('scene.js')).resolves.toBe('')
    await expect(bundle('page.js')).resolves.toBe('')
  })

  describe.each(Object.entries(NODES))('on Node %s', (version, node) => {
    beforeEach((context) => need(context, !!node, 'Set SCENELINK_NODE_24 to the path of a Node 24.'))

    test('the other entry points import and work', async () => {
      await run(folder, tool('esbuild'), ['host.mts', '--outfile=host.mjs'])

      expect(await run(folder, 'node', ['--version'], node)).toMatch(new RegExp(`^v${version}\\.`))
      expect(await run(folder, 'node', ['host.mjs'], node)).toBe(`${sandbox} 8 avatars function\n`)
    })

    // The tutorial's first commands are those that have set this folder up.
    test.runIf(!omit)('the tutorial works word for word', async () => {
      const [setUp, ...blocks] = blocksOf(join(folder, 'node_modules/scenelink/docs/tutorial.md'))
      expect(setUp.text).toBe('npm install PACKAGE\nnpx scenelink init\n')
      onTestFinished(() => {
        for (const name of ['duel', 'duel.test.mjs']) rmSync(join(folder, name), { recursive: true })
      })
      mkdirSync(join(folder, 'duel'))
      for (const { path, text } of blocks) if (path) writeFileSync(join(folder, path), text)
      const [testing, playing] = blocks.filter(({ language }) => language === 'sh').map(({ text }) => text)
      expect(await run(folder, tool('tsc'), ['-p', '.'])).toBe('')
      expect(await run(folder, 'sh', ['-c', testing], node)).toMatch(/pass 1\n. fail 0/)

      const command = watched(spawn('sh', ['-c', playing], { cwd: folder, env: envWith(node), detached: true }))
      onTestFinished(async () => {
        process.kill(-command.child.pid, 'SIGINT')
        await command.exitCode
      })
      await command.printed(/decentraland:\/\/realm=/)
      expect((await (await fetch('http://127.0.0.1:7801/about')).json()).healthy).toBe(true)
      expect((await fetch('http://127.0.0.1:7800/')).status).toBe(200)
    })

    test("the starter's test passes", async () => {
      expect(await run(folder, 'node', ['--test', '--test-reporter=tap'], node)).toMatch(/# pass 1\n# fail 0/)
    })

    test('npx scenelink run serves the examples and the viewer, and Ctrl-C leaves nothing running', async () => {
      const env = envWith(node)
      // A group of its own, which a signal reaches as Ctrl-C does in a terminal.
      const child = spawn('npx', ['--no', 'scenelink', 'run', '--port', '0'], { cwd: folder, env, detached: true })
      const command = watched(child)
      const signalGroup = (signal) => () => process.kill(-child.pid, signal)
      onTestFinished(() => void (child.exitCode ?? child.signalCode ?? signalGroup('SIGKILL')()))
      const [address] = await command.printed(/http:\/\/127\.0\.0\.1:\d+/)
      await command.printed(/\[greeter\] Welcome/)

      expect(command.stdout.match(/slower sandbox/g)?.length ?? 0).toBe(omit ? 1 : 0)

      const page = await fetch(address)
      expect([page.status, await page.text()]).toEqual([200, expect.stringContaining('<script')])

      signalGroup('SIGINT')()
      await command.exitCode
      await expect.poll(() => runningIn(child.pid), { timeout: 30_000 }).toEqual([])
    })
  })
})

/** The processes of a group, less those that have ended and wait to be reaped. */
async function runningIn(group: number) {
  const rows = (await run(scratch, 'ps', ['-A', '-o', 'pgid=,stat=,args='])).split('\n')
  return rows.filter((row) => new RegExp(`^\\s*${group}\\s+[^Z\\s]`).test(row))
}
