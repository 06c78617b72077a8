// A lever that opens another scene's door. Click it, or let a player walk up to it.
import { engine, MeshCollider, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
import { Quaternion, Vector3 } from '@dcl/sdk/math'
import { requestEntities } from 'scenelink/scene'
import { Door } from '../gate/door'
import { addProp, addTree } from '../props'

const PLACE_IN_WORLD = Vector3.create(200, 0, -72)
const REACH = 2

export async function main(): Promise<void> {
  const lever = addProp('Box', '#e5484d', [8, 1.4, 8], [0.5, 3, 0.5])
  MeshCollider.setBox(lever)
  addProp('Sphere', '#ffd166', [0, 0.41, 0], [1.9, 0.32, 1.9], lever)
  addProp('Cylinder', '#8593b3', [8, 0.3, 8], [3.2, 0.6, 3.2])
  addTree(13.5, 12.5)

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

    // The lever follows the mirrored Door, so it would swing back if the gate refused a write.
    for (const [, { open }] of gate.getEntitiesWith(Door)) {
      Transform.getMutable(lever).rotation = Quaternion.fromEulerDegrees(0, 0, open ? -30 : 30)
    }
  })
}
