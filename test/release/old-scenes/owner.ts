import { engine, Schemas, Transform } from '@dcl/ecs'
import { shareEntities } from 'scenelink/scene'

const MAX_ANGLE = 90
const Door = engine.defineComponent('demo::Door', { angle: Schemas.Int })
const door = engine.addEntity()
Door.create(door, { angle: 10 })
Transform.create(door, { position: { x: 1, y: 2, z: 3 } })

const share = shareEntities({
  components: [Door, Transform],
  writable: [Door],
  channels: ['knock', 'answer'],
  guard: ({ value }) => (value && value.angle >= 0 ? { angle: Math.min(value.angle, MAX_ANGLE) } : null),
})
share.onOwnership((entity, holder) => console.log(`${entity} is held by ${holder}`))
share.onMessage('knock', (times, scene) => share.send('answer', `${scene} knocked ${times} times`))
engine.addSystem(function idle() {})

export function lift(y: number): void {
  Transform.getMutable(door).position.y = y
}

export const reclaim = () => share.reclaim(door)
