import { Transform, type TransformType } from '@dcl/ecs'
import { Quaternion, Vector3 } from '@dcl/ecs-math'
import type { Foreign, ForeignEntity, Frozen } from '../../crdt/mirror/types.js'
import { checkAmount, checkKeys } from '../contract/options.js'
import { AvatarMotion } from './avatar-motion.js'
import type { Mirror } from './requester/types.js'

type Pose = Frozen<Foreign<TransformType>>

export interface InterpolateOptions {
  /** A step longer than this many metres is a teleport, and is not smoothed. Default: 8. */
  snapDistance?: number
}

/** A mirror's Transforms, smoothed: each moves to its new value over the time between its last two updates. */
export interface Interpolation {
  /** Throws if the entity has no Transform. */
  get(entity: ForeignEntity): Pose
  getOrNull(entity: ForeignEntity): Pose | null
  close(): void
}

interface Glide {
  from: Pose
  to: Pose
  /** `start` and `duration` are in seconds. */
  start: number
  duration: number
  teleports: number | undefined
}

const DEFAULT_SNAP_DISTANCE = 8
/** In seconds. After a longer gap between updates the entity was at rest, so the move takes `FIRST_GLIDE` instead. */
const LONGEST_GLIDE = 0.5
const FIRST_GLIDE = 0.1

export function interpolate(mirror: Mirror, options: InterpolateOptions = {}): Interpolation {
  checkKeys('interpolate()', options, ['snapDistance'])
  checkAmount('interpolate()', 'snapDistance', options.snapDistance)
  const { snapDistance = DEFAULT_SNAP_DISTANCE } = options
  const transforms = mirror.getComponent(Transform)
  const glides = new Map<ForeignEntity, Glide>()
  let now = 0

  function retarget(entity: ForeignEntity, to: Pose | undefined): void {
    if (!to) {
      glides.delete(entity)
      return
    }
    const last = glides.get(entity)
    const hasMotion = mirror.grant.componentIds.includes(AvatarMotion.componentId)
    const teleports = hasMotion ? mirror.getComponent(AvatarMotion).getOrNull(entity)?.teleports : undefined
    const isStep =
      last !== undefined &&
      last.teleports === teleports &&
      last.to.parent === to.parent &&
      Vector3.distance(last.to.position, to.position) <= snapDistance
    const gap = now - (last?.start ?? now)
    const duration = gap > 0 && gap <= LONGEST_GLIDE ? gap : FIRST_GLIDE
    glides.set(entity, { from: isStep ? poseAt(last, now) : to, to, start: now, duration, teleports })
  }

  for (const [entity, transform] of mirror.getEntitiesWith(Transform)) retarget(entity, transform)
  const subscriptions = [
    transforms.onChange(retarget),
    mirror.addSystem((dt) => {
      now += dt
    }),
  ]

  function getOrNull(entity: ForeignEntity): Pose | null {
    const glide = glides.get(entity)
    return glide ? poseAt(glide, now) : transforms.getOrNull(entity)
  }

  return {
    getOrNull,
    get: (entity) => getOrNull(entity) ?? transforms.get(entity),
    close() {
      for (const unsubscribe of subscriptions) unsubscribe()
      glides.clear()
    },
  }
}

function poseAt({ from, to, start, duration }: Glide, now: number): Pose {
  const progress = (now - start) / duration
  if (from === to || progress >= 1) return to
  return {
    position: Vector3.lerp(from.position, to.position, progress),
    rotation: Quaternion.slerp(from.rotation, to.rotation, progress),
    scale: Vector3.lerp(from.scale, to.scale, progress),
    parent: to.parent,
  }
}
