// Scenes that use the real SDK's syncEntity and MessageBus, built by the SDK and by scenelink.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { worldOf } from '../worlds.js'
import { buildIn, installScoreboard, runIn } from './sdk-project.js'

const scratch = mkdtempSync(join(tmpdir(), 'scenelink-multiplayer-'))
const project = join(scratch, 'scoreboard')
const starter = join(project, 'starter')

const COUNTER = `
import { engine, MeshCollider, pointerEventsSystem, Schemas, Transform } from '@dcl/sdk/ecs'
import { MessageBus } from '@dcl/sdk/message-bus'
import { isStateSyncronized, syncEntity } from '@dcl/sdk/network'

const Counter = engine.defineComponent('demo::Counter', { clicks: Schemas.Int })
const bus = new MessageBus()
const button = engine.addEntity()

export function main() {
  Transform.create(button, { position: { x: 8, y: 1, z: 9 } })
  MeshCollider.setBox(button)
  Counter.create(button)
  syncEntity(button, [Counter.componentId], 1)
  pointerEventsSystem.onPointerDown({ entity: button, opts: { button: 0 } }, () => Counter.getMutable(button).clicks++)
  bus.on('word', ({ word }, sender) => console.log(sender, word))
}
export const state = () => [Counter.get(button).clicks, isStateSyncronized()]
export const say = (word: string) => bus.emit('word', { word })
export function wander() {
  const entity = engine.addEntity()
  Transform.create(entity)
  syncEntity(entity, [Transform.componentId])
  let moves = 200
  engine.addSystem(() => moves-- > 0 && (Transform.getMutable(entity).position.x = Math.random()))
}`

function sceneFolder(how: string, main: string): string {
  const folder = join(project, how, 'counter')
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, 'scene.json'), JSON.stringify({ main, scene: { base: '0,0', parcels: ['0,0'] } }))
  return folder
}

const folders = { 'the SDK': '', scenelink: '' }

beforeAll(async () => {
  await installScoreboard(project)
  writeFileSync(join(project, 'src/index.ts'), COUNTER)
  await buildIn(project, '--production')
  folders['the SDK'] = sceneFolder('built', 'index.js')
  cpSync(join(project, 'bin/index.js'), join(folders['the SDK'], 'index.js'))
  folders.scenelink = sceneFolder('compiled', 'index.ts')
  writeFileSync(join(folders.scenelink, 'index.ts'), COUNTER)
})
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

describe.each(Object.keys(folders))('built by %s', (builder) => {
  async function open(count: number, seed = 1) {
    const world = await worldOf([folders[builder]], { perPlayer: true, seed })
    const players = []
    while (players.length < count) players.push(await world.join())
    await world.step(160)
    async function click(player) {
      player.scene('counter').click(player.scene('counter').getEntitiesWith('core::PointerEvents')[0][0])
      await world.settle()
    }
    return { world, players, click, scene: world.scene('counter') }
  }

  test('two players count in turn, and one who joins later has their count', async () => {
    const { world, players, click, scene } = await open(2)
    for (const index of [0, 1, 0, 1, 0]) await click(players[index])
    players.push(await world.join())
    await world.settle()

    for (const player of players) expect(await player.scene('counter').call('state')).toEqual([5, true])
    expect(scene.differences()).toEqual([])
    expect(world.logs).toEqual([])
  })

  test('a message is heard once by each, and by its sender as "self"', async () => {
    const { world, players } = await open(2)
    await players[0].scene('counter').call('say', 'hello')
    await world.settle()

    expect(players.map((it) => it.scene('counter').logs)).toEqual([['self hello'], [`${players[0].address} hello`]])
  })

  test('a player who was cut off differs, and catches up when they are back', async () => {
    const { world, players, click, scene } = await open(2)
    const [ada, bob] = players
    bob.network.disconnect()
    await click(ada)

    const [{ entity, component, values }, ...more] = scene.differences()
    expect([entity, component, more]).toEqual(['sync id 1', 'demo::Counter', []])
    // Only scenelink's entry point tells the kernel of a component's schema.
    const textOf = (clicks) => (builder === 'scenelink' ? `{"clicks":${clicks}}` : `bytes 0${clicks}000000`)
    expect(values).toContainEqual({ value: textOf(1), players: [ada.address] })
    expect(values).toContainEqual({ value: textOf(0), players: [bob.address] })

    bob.network.reconnect()
    await world.settle()
    expect(await bob.scene('counter').call('state')).toEqual([1, true])
    expect(scene.differences()).toEqual([])
  })

  test.runIf(builder === 'the SDK')(
    'five players on bad networks repeat 300 ticks by seed, and then agree',
    async () => {
      async function play(seed: number) {
        const { world, players, scene } = await open(5, seed)
        for (const player of players) {
          player.network.delay(0, 300)
          await player.scene('counter').call('wander')
        }
        const history = []
        for (let tick = 0; tick < 300; tick += 10) {
          await world.step(10)
          history.push(scene.differences())
        }
        await world.close()
        return history
      }
      const [one, again, other] = [await play(1), await play(1), await play(2)]

      expect(again).toEqual(one)
      expect(other).not.toEqual(one)
      expect([one[10].length, one.at(-1)]).toEqual([5, []])
    },
  )
})

test('the game that init --multiplayer writes passes its own test, and type-checks', async () => {
  await runIn(project, 'node_modules/.bin/scenelink', ['init', '--multiplayer', starter])
  const { scripts, devDependencies } = JSON.parse(readFileSync(join(starter, 'package.json'), 'utf8'))
  const installed = JSON.parse(readFileSync(join(project, 'node_modules/@dcl/sdk/package.json'), 'utf8'))
  expect(devDependencies['@dcl/sdk']).toBe(installed.version)

  const { stdout } = await runIn(starter, 'sh', ['-c', scripts.test])
  expect(stdout).toMatch(/pass 2\n.*fail 0/)
  await runIn(starter, join(project, 'node_modules/.bin/tsc'), [])
})
