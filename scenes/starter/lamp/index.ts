// The owner: a lamp that lets the scene "switch" turn it on and off.
import { engine, Material, MeshRenderer, Transform } from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { shareEntities } from 'scenelink/scene'
import { Power } from './power'

export function main(): void {
  const lamp = engine.addEntity()
  Transform.create(lamp, { position: Vector3.create(8, 3, 8), scale: Vector3.create(2, 2, 2) })
  MeshRenderer.setSphere(lamp)
  Power.create(lamp, { on: false })
  Power.onChange(lamp, (power) => {
    Material.setBasicMaterial(lamp, { diffuseColor: power?.on ? Color4.Yellow() : Color4.Gray() })
    console.log(power?.on ? 'The lamp is on' : 'The lamp is off')
  })

  shareEntities({ components: [Power], writable: [Power], with: ['switch'] })
}
