import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { listening } from './kernels.js'

const BUTTON = 512
const PANEL = scene(
  'panel',
  `const button = engine.addEntity()
  const { pointerEventsSystem: events, inputSystem, InputAction, PointerEventType } = ecs
  const hits = []
  export function main() {
    Transform.create(button, { position: { x: 8, y: 1, z: 12 }, scale: { x: 2, y: 2, z: 2 } })
    ecs.MeshCollider.setBox(button)
    events.onPointerDown({ entity: button, opts: { button: InputAction.IA_POINTER } }, (event) => {
      hits.push(event.hit)
      console.log('down')
    })
    events.onPointerHoverEnter({ entity: button }, () => console.log('enter'))
    engine.addSystem(() => {
      if (inputSystem.isTriggered(InputAction.IA_PRIMARY, PointerEventType.PET_UP, button)) console.log('E on the button')
      if (inputSystem.isTriggered(InputAction.IA_JUMP, PointerEventType.PET_DOWN)) console.log('jump')
    })
  }
  export const lastHit = () => hits.at(-1)
  export const isJumping = () => inputSystem.isPressed(InputAction.IA_JUMP)`,
  { base: '10,-5', parcels: ['10,-5'] },
)

async function panel() {
  const world = await worldOf([PANEL])
  await world.step(2)
  return { world, stage: world.scene('panel') }
}

test("a click from the scene's camera hits the collider's surface", async () => {
  const { world, stage } = await panel()
  stage.click(BUTTON)
  await world.settle()
  const hit = await stage.call('lastHit')
  expect(hit.globalOrigin).toEqual(stage.get(2, 'core::Transform').position)
  expect(hit).toMatchObject({ entityId: BUTTON, position: { z: expect.closeTo(11) }, normalHit: { z: -1 } })
})

test('a ray given in world metres arrives in the frame of the scene', async () => {
  const { world, stage } = await panel()
  stage.click(BUTTON, { ray: { origin: { x: 168.5, y: 9, z: -68 }, direction: { x: 0, y: -2, z: 0 } } })
  await world.settle()
  expect(await stage.call('lastHit')).toMatchObject({ position: { x: 8.5, y: 2, z: 12 }, length: 7 })
})

test('every click calls the handler once, however close they follow', async () => {
  const { world, stage } = await panel()
  stage.click(BUTTON)
  stage.click(BUTTON)
  await world.step()
  stage.click(BUTTON)
  await world.settle()
  expect(stage.logs).toEqual(['down', 'down', 'down'])
})

test('other buttons, hovering and a key that is held reach the input system', async () => {
  const { world, stage } = await panel()
  stage.click(BUTTON, { button: 'primary' })
  stage.click(BUTTON, { gesture: 'enter' })
  await world.settle()
  stage.click(0, { button: 'jump', gesture: 'down' })
  await world.settle()
  expect(await stage.call('isJumping')).toBe(true)
  stage.click(0, { button: 'jump', gesture: 'up' })
  await world.settle()
  expect(await stage.call('isJumping')).toBe(false)
  expect(stage.logs).toEqual(['E on the button', 'enter', 'jump'])
})

test('a click on nothing, or with no such button, says so', async () => {
  const { stage } = await panel()
  expect(() => stage.click(600)).toThrow('"panel" renders no entity 600.')
  expect(() => stage.click(BUTTON, { button: 'left' })).toThrow('There is no button "left". Use pointer, primary')
})

test('clicks count from a renderer that came later, from one that does not drive, and after a reconnect', async () => {
  const { kernel, endpoint, logs, stub, frames } = await listening([PANEL])
  await kernel.step(2)
  const clickWith = async (renderer) => {
    renderer.click('panel', BUTTON)
    await frames(4, renderer)
  }
  const driver = await stub({ player: `0x${'1'.repeat(40)}` })
  await clickWith(driver)
  await clickWith(driver)
  const other = await stub()
  expect(other.connection.mayDrive('panel')).toBe(false)
  await clickWith(other)

  await endpoint.close()
  await expect(driver.update(0)).rejects.toThrow()
  await kernel.listen({ port: endpoint.port })
  await driver.update(0)
  await clickWith(driver)
  expect(logs).toEqual(['down', 'down', 'down', 'down'])
})
