// The scene that owns a door. It lets the scene "lever" write the Door component, and animates the door to match.
import { engine, Transform } from '@dcl/sdk/ecs'
import { shareEntities } from 'scenelink/scene'
import { addProp, addTree } from '../props'
import { Door } from './door'

const STONE = '#b9c4da'
const CLOSED_Y = 2
const OPEN_Y = 5.5
const METRES_A_SECOND = 4

export function main(): void {
  for (const x of [5.5, 10.5]) addProp('Box', STONE, [x, 2.5, 8], [1, 5, 1.2])

  const door = addProp('Box', '#d9822b', [8, CLOSED_Y, 8], [4, 4, 0.3])
  Door.create(door, { open: false })
  Door.onChange(door, (state) => console.log(state?.open ? 'The door is open' : 'The door is closed'))

  addProp('Box', STONE, [8, 4.8, 8], [6.6, 0.8, 1.5])
  for (const x of [3, 13]) addProp('Box', '#8593b3', [x, 0.8, 8], [4, 1.6, 0.7])
  addTree(14.5, 11)

  shareEntities({ components: [Door], writable: [Door], with: ['lever'] })

  engine.addSystem((dt) => {
    const goal = Door.get(door).open ? OPEN_Y : CLOSED_Y
    const { position } = Transform.getMutable(door)
    const reach = METRES_A_SECOND * dt
    position.y += Math.max(-reach, Math.min(reach, goal - position.y))
  })
}
