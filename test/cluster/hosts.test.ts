// @module-tag external
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { components } from 'scenelink'
import { beforeEach, expect, test } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { actor } from '../sharing/cast.js'
import { scene } from '../worlds.js'
import { needNats } from './nats-server.js'
import { aroundNats } from './real-kernels.js'

const { Transform } = components

beforeEach((context) => needNats(context))

test("an entity that one kernel's host holds cannot be written by another's, though both are @host", async () => {
  const all = await aroundNats()
  const kernels = [await all.join('east', [actor('gate')]), await all.join('west')]
  await all.run('gate', 'Transform.create(engine.addEntity(), at(1))')
  await all.run('gate', 'shareEntities({ components: [Transform], writable: [Transform] })')
  const asked = kernels.map((kernel) => kernel.requestEntities({ scene: 'gate', mode: 'write' }))
  const [holder, other] = await all.stepped(Promise.all(asked))
  expect(await all.stepped(holder.takeOwnership(512))).toBe(true)

  other.getComponent(Transform).getMutable(512).position.x = 2
  await all.step(6)

  expect([holder, other].map((mirror) => mirror.getComponent(Transform).get(512).position.x)).toEqual([1, 1])
})

test("--dump writes another kernel's scenes, and leaves the driving of them to that kernel", async () => {
  const all = await aroundNats()
  const sliding = `const door = engine.addEntity()
    Transform.create(door)
    ecs.Tween.setMove(door, { x: 1, y: 0, z: 0 }, { x: 9, y: 0, z: 0 }, 1000)
    shareEntities({ components: [Transform] })`
  const east = await all.join('east', [scene('gate', sliding)])
  east.start()
  const source = `import { requestEntities } from 'scenelink/scene'
    export const main = () => requestEntities({ scene: 'gate', timeoutMs: Infinity })`
  const folder = folderOf('lever', { 'scene.json': { main: 'index.ts' }, 'index.ts': source })
  const dump = join(folder, 'dump.json')
  const flags = `--port 0 --threads 0 --stale-ms 3600000 --nats ${all.server.url}`
  const run = scenelink(['run', folder, '--dump', dump, ...flags.split(' ')])

  await run.printed(/lever mirrors gate/)
  run.child.kill('SIGINT')

  expect(await run.exitCode).toBe(0)
  const door = JSON.parse(readFileSync(dump, 'utf8')).gate[512]
  expect(Object.keys(door).sort()).toEqual(['core::Transform', 'core::Tween'])
})
