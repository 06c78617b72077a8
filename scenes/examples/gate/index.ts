// The owner of a door. It lets the scene "lever" open and close it, and animates whatever Door says.
import { engine, Material, MeshRenderer, Transform } from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { shareEntities } from 'scenelink/scene'
import { Door } from './door'

const CLOSED_Y = 2
const OPEN_Y = 5.5
const METRES_A_SECOND = 4

export function main(): void {
  for (const x of [5.5, 10.5]) {
    const post = engine.addEntity()
    Transform.create(post, { position: Vector3.create(x, 4, 8), scale: Vector3.create(1, 8, 1) })
    MeshRenderer.setBox(post)
  }

  const door = engine.addEntity()
  Transform.create(door, { position: Vector3.create(8, CLOSED_Y, 8), scale: Vector3.create(4, 4, 0.3) })
  MeshRenderer.setBox(door)
  Material.setPbrMaterial(door, { albedoColor: Color4.fromHexString('#b5651dff') })
  Door.create(door, { open: false })
  Door.onChange(door, (state) => console.log(state?.open ? 'The door is open' : 'The door is closed'))

  shareEntities({ components: [Door], writable: [Door], with: ['lever'] })

  engine.addSystem((dt) => {
    const goal = Door.get(door).open ? OPEN_Y : CLOSED_Y
    const { position } = Transform.getMutable(door)
    const reach = METRES_A_SECOND * dt
    position.y += Math.max(-reach, Math.min(reach, goal - position.y))
  })
}
