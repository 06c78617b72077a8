// Slips that would otherwise go unnoticed, or be blamed on something else.
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { gateAndLever } from './cast.js'

const WRITABLE = 'components: [Door, Transform], writable: [Door]'

test('reading a component that the grant lacks warns once', async () => {
  const { world, lever } = await gateAndLever(WRITABLE, 'components: [Door]')

  await lever.run('engine.addSystem(() => my.mirror.getEntitiesWith(Door, Transform)); my.mirror.getComponent(Secret)')
  await world.step(3)

  expect(lever.logs).toEqual([
    expect.stringContaining('The grant from "gate" lacks demo::Secret'),
    expect.stringContaining('The grant from "gate" lacks core::Transform'),
  ])
})

test('a write to a closed mirror says that it is closed', async () => {
  const { lever } = await gateAndLever(WRITABLE, `mode: 'write'`)

  await expect(lever.run('my.mirror.close(); my.mirror.getComponent(Door).getMutable(512)')).rejects.toThrow(
    'The mirror of "gate" is closed',
  )
})

test.each([
  [`await requestEntities({ scene: 'gate' })`, 'Move it into "export async function main()".'],
  [`import { createKernel } from 'scenelink'; createKernel()`, 'a scene imports "scenelink/scene"'],
])('%s does not load, and the message has the cure', async (source, cure) => {
  await expect(worldOf([scene('lever', source)])).rejects.toThrow(cure)
})
