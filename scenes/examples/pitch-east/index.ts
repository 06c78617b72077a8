// The east half of the pitch. It takes ownership of the west half's ball while the ball is on the east side.
import { engine, Transform } from '@dcl/sdk/ecs'
import { type ForeignEntity, requestEntities } from 'scenelink/scene'
import { Ball, HALFWAY, isWithinReach, KICK_SPEED, roll } from '../pitch-west/ball'
import { addHalfPitch } from '../props'

export async function main(): Promise<void> {
  addHalfPitch(15.4, 0.05)
  const west = await requestEntities({ scene: 'pitch-west', components: [Transform, Ball], mode: 'write' })
  const players = await requestEntities({ scene: 'avatars', components: [Transform] })
  const transforms = west.getComponent(Transform)
  const balls = west.getComponent(Ball)

  let held: ForeignEntity | undefined
  let isAsking = false
  west.onOwnership((ball, isHeld) => {
    held = isHeld ? ball : undefined
  })

  async function take(ball: ForeignEntity): Promise<void> {
    isAsking = true
    await west.takeOwnership(ball)
    isAsking = false
  }

  function kick(): void {
    if (held !== undefined) balls.getMutable(held).speed = -KICK_SPEED
  }
  west.onMessage('kick', kick)

  engine.addSystem((dt) => {
    for (const [ball, { position }, { speed }] of west.getEntitiesWith(Transform, Ball)) {
      if (ball !== held) {
        if (position.x > HALFWAY && !isAsking) void take(ball)
      } else if (position.x <= HALFWAY) {
        west.releaseOwnership(ball)
      } else {
        if (speed === 0 && isWithinReach(position, players)) kick()
        roll(transforms.getMutable(ball).position, balls.getMutable(ball), dt)
      }
    }
  })
}
