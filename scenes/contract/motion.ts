import type { MapComponentDefinition, Schemas } from '@dcl/ecs'

/** The state of a player's movement, apart from the position and rotation in its Transform. */
export interface AvatarMotionValue {
  /** Metres a second. */
  velocity: { x: number; y: number; z: number }
  /** 0 standing, 1 walking, 2 jogging, 3 running. */
  movementBlend: number
  slideBlend: number
  /** `headYaw` and `headPitch` are in degrees, and present only if the player's client sends them. */
  headYaw?: number
  headPitch?: number
  /** Pulse's `PlayerAnimationFlags`. */
  stateFlags: number
  glideState: number
  jumpCount: number
  /** Goes up with each teleport, so that a reader knows not to smooth that step. */
  teleports: number
}

export type AvatarMotionComponent = MapComponentDefinition<AvatarMotionValue>

/** The host and each scene pass in their own copy of `@dcl/ecs`. The order of the fields is the wire format. */
export function defineAvatarMotion(
  engine: { defineComponent(name: string, spec: never): unknown },
  schemas: Pick<typeof Schemas, 'Vector3' | 'Float' | 'Int' | 'Optional'>,
): AvatarMotionComponent {
  const spec = {
    velocity: schemas.Vector3,
    movementBlend: schemas.Float,
    slideBlend: schemas.Float,
    headYaw: schemas.Optional(schemas.Float),
    headPitch: schemas.Optional(schemas.Float),
    stateFlags: schemas.Int,
    glideState: schemas.Int,
    jumpCount: schemas.Int,
    teleports: schemas.Int,
  }
  return engine.defineComponent('scenelink::AvatarMotion', spec as never) as AvatarMotionComponent
}
