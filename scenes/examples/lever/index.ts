// A lever that opens another scene's door. Click it, or let a player walk up to it.
import { engine, Material, MeshCollider, MeshRenderer, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
import { Color4, Quaternion, Vector3 } from '@dcl/sdk/math'
import { requestEntities } from 'scenelink/scene'
import { Door } from '../gate/door'

const PLACE = Vector3.create(8, 1, 8)
const PLACE_IN_WORLD = Vector3.create(200, 0, -72)
const REACH = 2

export async function main(): Promise<void> {
  const lever = engine.addEntity()
  Transform.create(lever, { position: PLACE, scale: Vector3.create(0.4, 2, 0.4) })
  MeshRenderer.setBox(lever)
  MeshCollider.setBox(lever)
  Material.setPbrMaterial(lever, { albedoColor: Color4.Red() })

  const gate = await requestEntities({ scene: 'gate', components: [Door], mode: 'write' })
  const players = await requestEntities({ scene: 'avatars', components: [Transform], maxRate: 5 })

  function pull(): void {
    console.log('The lever is pulled')
    for (const [door, { open }] of gate.getEntitiesWith(Door)) gate.getComponent(Door).getMutable(door).open = !open
  }
  pointerEventsSystem.onPointerDown({ entity: lever, opts: { hoverText: 'Pull' } }, pull)

  let wasAttended = false
  engine.addSystem(() => {
    const isAttended = [...players.getEntitiesWith(Transform)].some(
      ([, it]) => Vector3.distance(it.position, PLACE_IN_WORLD) < REACH,
    )
    if (isAttended && !wasAttended) pull()
    wasAttended = isAttended

    // The lever shows what the gate says, so a write that the gate refused would swing it back.
    for (const [, { open }] of gate.getEntitiesWith(Door)) {
      Transform.getMutable(lever).rotation = Quaternion.fromEulerDegrees(0, 0, open ? -30 : 30)
    }
  })
}
