// The west half of a pitch, and the owner of the ball. It plays the ball unless the east half has taken it.
import { engine, MeshCollider, MeshRenderer, pointerEventsSystem, Transform } from '@dcl/sdk/ecs'
import { Vector3 } from '@dcl/sdk/math'
import { requestEntities, shareEntities } from 'scenelink/scene'
import { addHalfPitch } from '../props'
import { Ball, isWithinReach, KICK_SPEED, roll } from './ball'

export async function main(): Promise<void> {
  const ball = engine.addEntity()
  Transform.create(ball, { position: Vector3.create(8, 0.5, 8) })
  MeshRenderer.setSphere(ball)
  MeshCollider.setSphere(ball)
  Ball.create(ball, { speed: 0 })
  addHalfPitch(0.6, 15.95)

  shareEntities({ components: [Transform, MeshRenderer], having: [Ball], with: ['minimap'] })
  const share = shareEntities({
    components: [Transform, Ball],
    having: [Ball],
    writable: [Transform, Ball],
    with: ['pitch-east'],
    channels: ['kick'],
    // The guard corrects the other scene's writes: it caps the ball's speed, and refuses deletes.
    guard: ({ value }) => {
      if (value && 'speed' in value) return { speed: Math.max(-KICK_SPEED, Math.min(KICK_SPEED, value.speed)) }
      return value ?? null
    },
  })
  share.onOwnership((_ball, holder) => console.log(holder ? `The ball is with ${holder}` : 'The ball is back'))

  function kick(): void {
    if (share.holderOf(ball)) share.send('kick')
    else Ball.getMutable(ball).speed = KICK_SPEED
  }
  pointerEventsSystem.onPointerDown({ entity: ball, opts: { hoverText: 'Kick' } }, kick)

  const players = await requestEntities({ scene: 'avatars', components: [Transform] })
  engine.addSystem((dt) => {
    if (share.holderOf(ball)) return
    if (Ball.get(ball).speed === 0 && isWithinReach(Transform.get(ball).position, players)) kick()
    roll(Transform.getMutable(ball).position, Ball.getMutable(ball), dt)
  })
}
