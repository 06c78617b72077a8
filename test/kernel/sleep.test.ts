import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { scene, worldOf } from '../worlds.js'

const SLEEPY = { sleep: true, limits: { sleepMs: 500 } }
const FAR = { x: 1600, y: 0, z: 8 }
const SHARING = 'Transform.create(engine.addEntity()); shareEntities({ components: [Transform] });'
const mirroring = (name: string) => `requestEntities({ scene: '${name}' }).then(() => console.log('mirrors ${name}'));`
const awake = ({ kernel }) =>
  kernel.scenes.flatMap(({ name, isAsleep }) => (isAsleep || name === 'avatars' ? [] : name))

test('a scene wakes as a player comes near, saves what it keeps as it falls asleep, and has it again', async () => {
  const source = `import { keepEntities } from 'scenelink/scene'
    export async function main() {
      const entity = (await keepEntities({ components: [Transform] })).entity('count')
      console.log('run ' + ++Transform.getOrCreateMutable(entity).position.x)
    }`
  const world = await worldOf([scene('hut', source, { base: '0,0' })], {
    ...SLEEPY,
    limits: { sleepMs: 500, saveMs: 1e6 },
  })
  const player = await world.join({ position: { x: 16 + 70, y: 0, z: 8 } })
  await world.step(20)
  expect(world.kernel.scenes[1]).toMatchObject({ status: 'running', isAsleep: true, ticks: 0 })
  await expect(world.scene('hut').call('main')).rejects.toThrow('It sleeps')

  for (const run of [1, 2]) {
    player.teleport({ x: 16 + 60, y: 0, z: 8 })
    await world.until(() => world.logs.includes(`[hut] run ${run}`))
    await world.step(30)
    expect(awake(world)).toEqual(['hut'])
    player.teleport(FAR)
    await world.until(() => awake(world).length === 0)
    await world.step()
    expect(Object.keys(world.renderer.dump())).toEqual(['avatars'])
  }
})

test('a request wakes a chain of scenes, and scenes that only mirror each other fall asleep', async () => {
  const world = await worldOf(
    [
      scene('one', SHARING + mirroring('two'), { base: '0,0' }),
      scene('two', SHARING + mirroring('one'), { base: '9,0' }),
      scene('idle', '', { base: '5,5' }),
      scene('clock', '', { base: '7,7', scenelink: { sleep: false } }),
    ],
    SLEEPY,
  )
  expect(awake(world)).toEqual(['clock'])

  const mirror = await world.requestEntities({ scene: 'one' })
  await world.until(() => world.logs.length === 2)
  await world.step(30)
  expect([...mirror.getEntitiesWith(components.Transform)].length).toBeGreaterThan(0)
  expect(awake(world)).toEqual(['one', 'two', 'clock'])

  mirror.close()
  await world.until(() => awake(world).length === 1)
})

test('a scene that sleeps is not compiled, and one that cannot wake is stopped with the cause', async () => {
  const folder = folderOf('hut', { 'scene.json': { main: 'index.ts' }, 'index.ts': 'const = 1' })
  const world = await worldOf([folder], { ...SLEEPY, allowErrors: true })
  await world.join()
  await world.until(() => world.kernel.scenes[1].status === 'stopped')
  expect(world.kernel.scenes[1].reason).toMatch(/^it could not wake\. .*index\.ts:1:7 does not compile/)

  writeFileSync(join(folder, 'index.ts'), 'console.log("mended")')
  await world.kernel.reload('hut')
  expect(world.logs).toEqual(['[hut] mended'])
})
