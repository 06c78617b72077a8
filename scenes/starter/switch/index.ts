// The requester: a button that toggles the lamp in the scene next door.
import { engine, MeshCollider, MeshRenderer, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
import { Vector3 } from '@dcl/sdk/math'
import { requestEntities } from 'scenelink/scene'
import { Power } from '../lamp/power'

export async function main(): Promise<void> {
  const button = engine.addEntity()
  Transform.create(button, { position: Vector3.create(8, 1, 8) })
  MeshRenderer.setBox(button)
  MeshCollider.setBox(button)

  const lamps = await requestEntities({ scene: 'lamp', components: [Power], mode: 'write' })

  pointerEventsSystem.onPointerDown({ entity: button, opts: { hoverText: 'Toggle the lamp' } }, () => {
    for (const [lamp, { on }] of lamps.getEntitiesWith(Power)) lamps.getComponent(Power).getMutable(lamp).on = !on
  })
}
