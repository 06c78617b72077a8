// What an author does: install the SDK and scenelink's package into a scene project, build it with the SDK, and run it.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { parcelIndexOf } from '../../pulse/protocol/parcels.js'
import { near } from '../pulse/stage.js'
import { probe, SANDBOXES } from '../runtime/probe.js'
import { INSIDE, scriptedPulse, wallet } from '../runtime/scripted-pulse.js'
import { scene, worldOf } from '../worlds.js'
import { buildIn, installScoreboard, runIn } from './sdk-project.js'

const GUEST = `0x${'0'.repeat(40)}`
/** Outside the checkout, where nothing that the package lacks can be found by chance. */
const scratch = mkdtempSync(join(tmpdir(), 'scenelink-sdk-'))
const project = join(scratch, 'scoreboard')

const run = (command, args) => runIn(project, command, args)
const build = (...flags) => buildIn(project, ...flags)

beforeAll(() => installScoreboard(project))
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

const GATE = scene(
  'gate',
  `const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean })
  Door.create(engine.addEntity())
  shareEntities({ components: [Door], writable: [Door] })`,
)
const READER = scene(
  'reader',
  `const Tally = engine.defineComponent('demo::Tally', { visitors: Schemas.Array(Schemas.String), isDoorOpen: Schemas.Boolean })
  let mirror
  export const main = async () => (mirror = await requestEntities({ scene: 'scoreboard', components: [Tally] }))
  export const tally = () => mirror.getComponent(Tally).get(512)`,
)

/** Two players have the HUD of src/hud.tsx, and one of them presses its button. */
async function expectOwnHuds(world, name: string) {
  const [ada, bob] = [await world.join(), await world.join()]
  const labels = (player) => player.scene(name).getEntitiesWith('core::UiText', 'core::UiTransform')
  const widths = (player) => Object.fromEntries(labels(player).map(([, { value }, { width }]) => [value, width]))
  ada.setViewpoint({ canvas: { width: 2000, height: 1000 } })
  bob.setViewpoint({ canvas: { width: 500, height: 500 } })
  await world.settle()

  ada.scene(name).click(labels(ada).find(([, { value }]) => value.startsWith('Hello'))[0])
  await world.settle()

  expect(widths(ada)).toEqual({ 'For all': 0, [`Thanks, ${ada.address}`]: 200 })
  expect(widths(bob)).toEqual({ 'For all': 0, [`Hello, ${bob.address}`]: 50 })
}

describe.each([
  { mode: 'development', flags: [], place: /at .*\(src\/index\.ts:\d+:\d+\)/ },
  { mode: 'production', flags: ['--production'], place: /at .*\(bin\/index\.js:\d+:\d+\)/ },
])('built for $mode', ({ flags, place }) => {
  let output = ''
  beforeAll(async () => {
    output = (await build(...flags)).stderr
  })

  test('it type-checks', () => expect(output).toContain('Type checking completed without errors'))

  test('the installed command runs it', async () => {
    const { stdout } = await run('node_modules/.bin/scenelink', ['run', '.', '--ticks', '30', '--bots', '2'])
    expect(stdout.match(/^\[scoreboard\] enter 0x/gm)).toHaveLength(3)
  })

  describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
    test('it shares a custom component, and reads and writes a mirror of another scene', async () => {
      const world = await worldOf([project, GATE, READER], chosen)
      await world.settle()
      expect(await world.scene('reader').call('tally')).toEqual({ visitors: [GUEST], isDoorOpen: false })
      expect(world.renderer.scene('scoreboard').get(512, 'core::TextShape').text).toBe('Welcome, Guest')

      const visitors = [GUEST, (await world.join()).address, (await world.join()).address]
      await world.settle()
      expect(world.scene('gate').get(512, 'demo::Door')).toEqual({ open: true })
      expect(await world.scene('reader').call('tally')).toEqual({ visitors, isDoorOpen: true })
      await expect(world.scene('scoreboard').call('fail')).rejects.toThrow(place)
    })

    test('each player has a React UI of their own', async () => {
      await expectOwnHuds(await worldOf([project, GATE], chosen), 'scoreboard')
    })

    test('the stock helpers see each player enter once and leave once, in the frame of the scene', async () => {
      const world = await worldOf([project, GATE], chosen)
      const scoreboard = world.scene('scoreboard')
      const first = await world.join({ position: { x: 168, y: 0, z: -72 } })
      await world.settle()
      expect(await scoreboard.call('positionOf', first.address)).toEqual(near({ x: 8, y: 0, z: 8 }))

      first.leave()
      const second = await world.join()
      await world.settle()
      second.leave()
      await world.settle()
      const visits = [first, second].flatMap(({ address }) => [`enter ${address}`, `leave ${address}`])
      expect(scoreboard.logs).toEqual([`enter ${GUEST}`, ...visits])
      expect(await scoreboard.call('positionOf', first.address)).toBeUndefined()
    })

    test('they also see a swap within one tick, which leaves the number of players as it was', async () => {
      const world = await worldOf([project, GATE], chosen)
      const { join, leave } = await scriptedPulse(world)
      const [first, second] = [1, 2].map(wallet)
      const inScoreboard = { ...INSIDE, parcelIndex: parcelIndexOf(10, -5) }
      join(first, 3, inScoreboard)
      await world.settle()
      leave(3)
      join(second, 3, inScoreboard)
      await world.settle()
      expect(world.scene('scoreboard').logs.slice(1)).toEqual([`enter ${first}`, `leave ${first}`, `enter ${second}`])
    })
  })
})

test("scenelink compiles the same UI against the project's installed SDK", async () => {
  const folder = join(project, 'unbuilt')
  mkdirSync(folder)
  writeFileSync(join(folder, 'scene.json'), '{ "main": "index.ts" }')
  writeFileSync(join(folder, 'index.ts'), "export { showHuds as main } from '../src/hud'")

  await expectOwnHuds(await worldOf([folder], { trusted: false }), 'unbuilt')
})

test("every ~system function in the SDK's typings is there", async () => {
  const typings = readFileSync(join(project, 'node_modules/@dcl/js-runtime/apis.d.ts'), 'utf8')
  const declared = typings
    .split('declare module "')
    .slice(1)
    .flatMap((part) => {
      const module = part.slice(0, part.indexOf('"'))
      return [...part.matchAll(/export function (\w+)/g)].map(([, name]) => [module, name])
    })
  expect(declared.length).toBeGreaterThan(50)
  const { read } = await probe({})
  expect(await read(`${JSON.stringify(declared)}.filter(([module, name]) => !require(module)[name])`)).toEqual([])
})
