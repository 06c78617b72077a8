// Decentraland's real web explorer, against the real command and scenes that the real SDK has built.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { playerAt } from '../players/sockets.js'
import { pngOf } from '../renderer/media.js'
import { needChromium } from '../viewer/browser.js'
import { deploy } from './content-server.js'
import { buildIn, GLOB_POLYFILL, installScoreboard, QUIETLY, runIn } from './sdk-project.js'
import { EXPLORER, openWebExplorer } from './web-explorer.js'

/** Only guards against hangs: on a busy machine the explorer takes minutes to start. */
const PATIENCE = { timeout: 180_000, interval: 250 }
const LONG = { timeout: 900_000 }
const scratch = mkdtempSync(join(tmpdir(), 'scenelink-explorer-'))
const sdk = join(scratch, 'scoreboard')
const explorerFolder = join(scratch, 'explorer/node_modules/@dcl/explorer')

beforeAll(async () => {
  mkdirSync(join(scratch, 'explorer'))
  writeFileSync(join(scratch, 'explorer/package.json'), '{}')
  await Promise.all([
    runIn(join(scratch, 'explorer'), 'npm', ['install', EXPLORER, ...QUIETLY]),
    installScoreboard(sdk),
  ])
})
beforeEach(needChromium)
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

const eventually = (read: () => unknown) => expect.poll(read, PATIENCE)

/** The player starts in front of a wall, and faces it. */
const PLACE = {
  scene: { base: '0,0', parcels: ['0,0'] },
  spawnPoints: [
    { name: 'start', default: true, position: { x: 8, y: 0, z: 6 }, cameraTarget: { x: 8, y: 1.7, z: 15 } },
  ],
}

/** A wall that its first clicker paints green, and any other blue. Players may mirror it, and write its `Material` alone. */
const wall = (material: string) => `
  import { engine, Material, MeshCollider, MeshRenderer, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
  import { Color4 } from '@dcl/sdk/math'
  import { actingPlayer, shareEntities } from 'scenelink/scene'

  const wall = engine.addEntity()
  Transform.create(wall, { position: { x: 8, y: 4, z: 10 }, scale: { x: 12, y: 8, z: 1 } })
  MeshRenderer.setBox(wall)
  MeshCollider.setBox(wall)
  Material.setBasicMaterial(wall, ${material})

  const colours = new Map()
  pointerEventsSystem.onPointerDown({ entity: wall, opts: { button: 0, maxDistance: 20 } }, () => {
    if (!colours.has(actingPlayer())) colours.set(actingPlayer(), colours.size ? Color4.Blue() : Color4.Green())
    Material.setBasicMaterial(wall, { diffuseColor: colours.get(actingPlayer()) })
    console.log('clicked by', actingPlayer())
  })
  shareEntities({
    components: [Transform, MeshRenderer, Material],
    writable: [Material],
    with: ['@players'],
    guard: ({ player, value }) => (console.log('written by', player), value),
  })`
const RED_WALL = wall('{ diffuseColor: Color4.Red() }')
const PAPERED_WALL = wall(`{ texture: Material.Texture.Common({ src: 'images/Paper.png' }) }`)

async function hostWall(source: string) {
  const files = { 'scene.json': { main: 'index.ts', ...PLACE }, 'index.ts': source }
  const folder = folderOf('wall', { ...files, 'images/Paper.png': pngOf(255, 0, 0) })
  const run = scenelink(['run', folder, '--watch', '--trusted', '--port', '0', '--public-port', '0'])
  const [, page] = await run.printed(/players come in at (\S+)/)
  return { folder, run, page, url: page.replace('http', 'ws') }
}

async function expectClickToArrive(explorer, run) {
  await eventually(() => explorer.click().then(() => run.stdout)).toContain(`[wall] clicked by ${explorer.address}`)
  await eventually(explorer.colour).toBe('green')
}

test(
  "it draws a hosted scene, clicks as its wallet, and follows another player's change and reloads",
  LONG,
  async () => {
    const { folder, run, page } = await hostWall(RED_WALL)
    const ada = await openWebExplorer(explorerFolder, page)
    await eventually(ada.colour).toBe('red')
    await expectClickToArrive(ada, run)

    const bob = await playerAt(new URL(page))
    bob.stub.click('wall', 512)
    await bob.stub.update(0)
    await eventually(ada.colour).toBe('blue')
    expect(run.stdout).toContain(`[wall] clicked by ${bob.address}`)

    writeFileSync(join(folder, 'index.ts'), PAPERED_WALL)
    await eventually(ada.colour).toBe('red')
    writeFileSync(join(folder, 'images/Paper.png'), pngOf(0, 255, 0))
    await eventually(ada.colour).toBe('green')

    await ada.frames(20)
    const [before, startedAt] = [{ ...ada.traffic }, performance.now()]
    await eventually(() => ada.traffic.received).toBeGreaterThan(before.received)
    await ada.frames(80)
    const rates = Object.entries(ada.traffic).map(
      ([way, bytes]) => (1000 * (bytes - before[way])) / (performance.now() - startedAt),
    )
    console.log(`An idle player sends ${rates[0].toFixed(1)} and receives ${rates[1].toFixed(1)} bytes a second.`)
    expect(Math.max(...rates)).toBeLessThan(100)
  },
)

test('a scene that the SDK has built mirrors a hosted one, and writes within its grant', LONG, async () => {
  const { run, url } = await hostWall(RED_WALL)
  const manifest = { ecs7: true, runtimeVersion: '7', main: 'bin/index.js', requiredPermissions: ['USE_WEBSOCKET'] }
  const project = folderOf('visitor', {
    'scene.json': { ...manifest, ...PLACE },
    'src/index.ts': `
      import { engine, Material, MeshCollider, MeshRenderer, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
      import { Color4 } from '@dcl/sdk/math'
      import { requestEntities } from 'scenelink/scene'

      export async function main() {
        const hosted = await requestEntities({ scene: 'wall', kernel: '${url}', mode: 'write', timeoutMs: 300000 })
        const [[wall, place]] = hosted.getEntitiesWith(Transform)
        const copy = engine.addEntity()
        Transform.create(copy, { position: { ...place.position }, scale: { ...place.scale } })
        MeshRenderer.setBox(copy)
        MeshCollider.setBox(copy)
        engine.addSystem(() => Material.createOrReplace(copy, hosted.getComponent(Material).get(wall) as any))

        pointerEventsSystem.onPointerDown({ entity: copy, opts: { button: 0, maxDistance: 20 } }, () => {
          const unlit = { diffuseColor: Color4.Green() }
          hosted.getComponent(Material).createOrReplace(wall, { material: { $case: 'unlit', unlit } })
          try {
            hosted.getComponent(Transform).getMutable(wall).position.y = 100
          } catch (error) {
            console.log('refused:', (error as Error).message)
          }
        })
      }`,
  })
  for (const name of ['package.json', 'tsconfig.json']) cpSync(join(sdk, name), join(project, name))
  symlinkSync(join(sdk, 'node_modules'), join(project, 'node_modules'))
  await buildIn(project, '--production')

  const { realm } = await deploy(project)
  const ada = await openWebExplorer(explorerFolder, realm)
  await eventually(ada.colour).toBe('red')
  await eventually(() => ada.click().then(() => run.stdout)).toContain(`[wall] written by ${ada.address}`)
  await eventually(() => ada.logs.join('\n')).toMatch(/refused: .*Transform/)

  const bob = await playerAt(new URL(url))
  const seen = (name: string) => bob.stub.update(0).then(() => bob.stub.scene('wall').get(512, name))
  await eventually(() => seen('core::Material')).toMatchObject({
    material: { unlit: { diffuseColor: { r: 0, g: 1 } } },
  })
  expect((await seen('core::Transform')).position.y).toBe(4)
})

test('an exported thin scene, built by the SDK, gets in once its deployment is listed', LONG, async () => {
  const { folder, run, url } = await hostWall(PAPERED_WALL)
  const project = join(scratch, 'exported')
  expect(await scenelink(['export', folder, '--url', url, '--out', project]).ended()).toMatchObject({ code: 0 })
  symlinkSync(join(sdk, 'node_modules'), join(project, 'node_modules'))
  await runIn(project, 'npm', ['run', 'build', '--', '--skip-install'], { NODE_OPTIONS: `-r "${GLOB_POLYFILL}"` })
  expect(readFileSync(join(project, 'bin/index.js')).length).toBeLessThan(30_000)

  const { realm, id } = await deploy(project)
  const ada = await openWebExplorer(explorerFolder, realm)
  await eventually(() => ada.logs.join('\n')).toContain(`add "${id}" to "scenelink.deployments"`)

  const manifest = { main: 'index.ts', ...PLACE, scenelink: { deployments: [id] } }
  writeFileSync(join(folder, 'scene.json'), JSON.stringify(manifest))
  await eventually(ada.colour).toBe('red')
  await expectClickToArrive(ada, run)
})
