// Scenes as older SDKs bundled them. Only `@dcl/sdk` and `@dcl/ecs` are fetched: the rest of an SDK is hundreds of MB.
import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { SANDBOXES } from '../runtime/probe.js'
import { scene, worldOf } from '../worlds.js'

const VERSIONS = ['7.1.16', '7.3.41', '7.5.6', '7.17.0', '7.20.1', '7.22.3', '7.28.0']
const CHECKOUT = join(import.meta.dirname, '../..')
const GUEST = `0x${'0'.repeat(40)}`
const scratch = mkdtempSync(join(tmpdir(), 'scenelink-sdks-'))
const run = promisify(execFile)
const packageOf = (version, name) => join(scratch, version, 'node_modules/@dcl', name)

beforeAll(async () => {
  const packages = ['7.1.0', ...VERSIONS].flatMap((version) => ['sdk', 'ecs'].map((name) => ({ version, name })))
  const specs = packages.map(({ version, name }) => `@dcl/${name}@${version}`)
  await run('npm', ['pack', '--loglevel=error', ...specs], { cwd: scratch })
  for (const { version, name } of packages) {
    mkdirSync(packageOf(version, name), { recursive: true })
    const archive = join(scratch, `dcl-${name}-${version}.tgz`)
    await run('tar', ['xzf', archive, '--strip-components=1', '-C', packageOf(version, name)])
  }
})
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

/** With the SDK's own settings. From 7.16 on it gives every package its one `@dcl/ecs`. */
async function bundleOf(version: string, source: string): Promise<string> {
  const pinsEngine = Number(version.split('.')[1]) >= 16
  const { outputFiles } = await build({
    stdin: { contents: `${source}\nexport * from '@dcl/sdk'`, resolveDir: join(scratch, version), loader: 'ts' },
    alias: {
      'scenelink/scene': join(CHECKOUT, 'dist/scenes/library/index.js'),
      ...(pinsEngine && { '@dcl/ecs': packageOf(version, 'ecs') }),
    },
    nodePaths: [join(CHECKOUT, 'node_modules')],
    external: ['~system/*'],
    define: { DEBUG: 'true', window: 'undefined', document: 'undefined' },
    plugins: [
      {
        name: 'no composites',
        setup(plugin) {
          plugin.onResolve({ filter: /^~sdk\// }, ({ path }) => ({ path, namespace: 'sdk' }))
          plugin.onLoad({ filter: /^/, namespace: 'sdk' }, () => ({
            contents: 'export const compositeFromLoader = {}',
          }))
        },
      },
    ],
    ...{ bundle: true, write: false, format: 'cjs', target: 'es2020', logLevel: 'silent' },
  })
  return outputFiles[0].text
}

const CUBE = `
import { engine, InputAction, inputSystem, MeshCollider, MeshRenderer, PointerEventType, Transform } from '@dcl/sdk/ecs'
import * as events from '@dcl/sdk/observables'
const cube = engine.addEntity()
Transform.create(cube, { position: { x: 8, y: 1, z: 8 } })
MeshRenderer.setBox(cube)
MeshCollider.setBox(cube)
engine.addSystem(() => {
  if (inputSystem.isTriggered(InputAction.IA_POINTER, PointerEventType.PET_DOWN, cube)) Transform.getMutable(cube).position.y++
})
events.onPlayerConnectedObservable.add(({ userId }) => console.log('connected', userId))
events.onPlayerDisconnectedObservable.add(({ userId }) => console.log('disconnected', userId))
events.onEnterSceneObservable.add(({ userId }) => console.log('enter', userId))
events.onLeaveSceneObservable.add(({ userId }) => console.log('leave', userId))
export const add = () => engine.addEntity()
export const remove = (entity) => engine.removeEntity(entity)
export const placed = () => [...engine.getEntitiesWith(Transform)].map(([entity]) => entity)`

describe.each(VERSIONS)('built with SDK %s', (version) => {
  const cubeWorld = async (options = {}) =>
    worldOf([{ name: 'old', base: '0,0', parcels: ['0,0'], bundle: await bundleOf(version, CUBE) }], options)

  test.each(SANDBOXES)('a scene draws, takes a click and hears of a player, in $sandbox', async ({ chosen }) => {
    const world = await cubeWorld(chosen)
    await world.step(2)
    world.scene('old').click(512)
    const ada = await world.join()
    await world.settle()
    ada.leave()
    await world.settle()

    expect(world.renderer.scene('old').get(512, 'core::Transform').position).toEqual({ x: 8, y: 2, z: 8 })
    expect(world.renderer.scene('old').get(512, 'core::MeshRenderer').mesh.$case).toBe('box')
    const lines = world.scene('old').logs.filter((line) => !line.includes(GUEST))
    // Later SDKs tell twice of what a scene listens to under two names.
    expect([...new Set(lines)].sort()).toEqual(
      ['connected', 'disconnected', 'enter', 'leave'].map((it) => `${it} ${ada.address}`),
    )
  })

  test('without the library, each action goes to the player whose click caused it', async () => {
    const source = `${CUBE}
      import { openExternalUrl } from '~system/RestrictedActions'
      const boxes = [cube, engine.addEntity()]
      for (const box of boxes) {
        MeshCollider.createOrReplace(box, { mesh: { $case: 'box', box: {} } })
        Transform.createOrReplace(box, { position: { x: 8, y: 1, z: 9 } })
        PointerEvents.create(box, { pointerEvents: [{ eventType: 1, eventInfo: { button: 0 } }] })
        engine.addSystem(() => void (inputSystem.isTriggered(0, 1, box) && openExternalUrl({ url: 'https://example.org/' + box })))
      }
      import { PointerEvents } from '@dcl/sdk/ecs'`
    const world = await worldOf([{ name: 'old', base: '0,0', bundle: await bundleOf(version, source) }])
    const players = [await world.join(), await world.join(), await world.join()]
    await world.settle()

    for (const [index, player] of players.entries()) player.scene('old').click(512 + (index % 2))
    await world.settle()

    const opened = players.map(({ actions }) => actions.map(({ args }) => args.url.slice(-3)))
    expect(opened).toEqual([['512'], ['513'], ['512']])
  })

  test("no new entity gets the number of a player who has left, and the next player's does", async () => {
    const world = await cubeWorld()
    const old = world.scene('old')
    for (const expected of [32, 32 + 2 ** 16]) {
      const ada = await world.join()
      await world.settle()
      expect(await old.call('placed')).toContain(expected)
      ada.leave()
      await world.settle()
      await old.call('remove', await old.call('add'))
      await world.step(2)

      expect((await old.call('add')) & 0xffff).toBeGreaterThanOrEqual(512)
      expect(await old.call('placed')).not.toContain(expected)
    }
  })
})

test("the SDK's onEnterScene and onLeaveScene follow the parcels, and not playAs", async () => {
  const source = `import { onEnterScene, onLeaveScene } from '@dcl/sdk/players'
    onEnterScene(({ userId }) => console.log('enter', userId))
    onLeaveScene((userId) => console.log('leave', userId))`
  const world = await worldOf([{ name: 'new', base: '0,0', bundle: await bundleOf('7.28.0', source) }])
  const ada = await world.join()
  const heard = () => world.settle().then(() => world.scene('new').logs.filter((it) => it.endsWith(ada.address)))

  for (const x of [8, 20, 8]) {
    ada.teleport({ x, y: 0, z: 8 })
    await heard()
  }
  expect(await heard()).toEqual(['enter', 'leave', 'enter'].map((it) => `${it} ${ada.address}`))
  await world.playAs(ada)

  expect((await heard()).slice(3)).not.toContain(`leave ${ada.address}`)
})

test('a scene of SDK 7.1.0, whose messages are big-endian, is told which SDK to use', async () => {
  const world = await worldOf([{ name: 'old', bundle: await bundleOf('7.1.0', CUBE) }])

  await world.step(2)

  expect(world.logs.join()).toContain('Build the scene with SDK 7.1.16 or later')
})

const SHARING = `
import { engine, Schemas } from '@dcl/sdk/ecs'
import { onInput, shareEntities } from 'scenelink/scene'
import { MeshCollider, PointerEvents, Transform } from '@dcl/sdk/ecs'
const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean })
const door = engine.addEntity()
Door.create(door, { open: false })
Transform.create(door, { position: { x: 8, y: 1, z: 8 } })
MeshCollider.setBox(door)
PointerEvents.create(door, { pointerEvents: [{ eventType: 1, eventInfo: { button: 0 } }] })
onInput(() => Door.createOrReplace(door, { open: true }))
shareEntities({ components: [Door] })`
const READER = scene('reader', `export const main = () => requestEntities({ scene: 'old' })`)

test.each(['7.17.0', '7.20.1', '7.22.3'])(
  'the library shares and takes input when built with SDK %s',
  async (version) => {
    const old = { name: 'old', base: '0,0', parcels: ['0,0'], bundle: await bundleOf(version, SHARING) }
    const world = await worldOf([old, READER])
    const ada = await world.join()
    await world.settle()
    ada.scene('old').click(512)
    await world.settle()

    expect(world.scene('reader').mirror('old').get(512, 'demo::Door')).toEqual({ open: true })
  },
)

test.each(['7.3.41', '7.5.6'])('the library names the lowest SDK when %s gives it a second engine', async (version) => {
  const world = await worldOf([{ name: 'old', bundle: await bundleOf(version, SHARING) }])

  await expect(world.step(2)).rejects.toThrow(/two engines.*7\.17\.0 or later/)
})

const TESTS = `
import { engine, Transform } from '@dcl/sdk/ecs'
import { test } from '@dcl/sdk/testing'
import { assertEquals } from '@dcl/sdk/testing/assert'
test('the camera moves', function* ({ setCameraTransform }) {
  yield setCameraTransform({ position: { x: 1, y: 2, z: 3 }, rotation: { x: 0, y: 0, z: 0, w: 1 } })
})
test('sums', function* () {
  yield
  assertEquals(1 + 1, 3)
})`

test.each(['7.3.41', '7.28.0'])('"scenelink test" runs the tests of a bundle of SDK %s', async (version) => {
  const folder = folderOf('old', { 'scene.json': { main: 'index.js' }, 'index.js': await bundleOf(version, TESTS) })

  const { code, stdout } = await scenelink(['test', folder]).ended()

  expect(stdout).toMatch(/pass {2}the camera moves\n {2}FAIL {2}sums\n.*1 passed, 1 failed/s)
  expect(code).toBe(1)
})

test('"scenelink test" compiles TypeScript with its tests, and gives the line that failed', async () => {
  const folder = folderOf('new', { 'scene.json': { main: 'index.ts' }, 'index.ts': TESTS })
  await run('cp', ['-r', join(scratch, '7.28.0/node_modules'), folder])

  const { stdout } = await scenelink(['test', folder]).ended()

  expect(stdout).toMatch(/pass {2}the camera moves\n {2}FAIL {2}sums\n.*index\.ts:10:\d+.*1 passed, 1 failed/s)
})
