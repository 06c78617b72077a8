import { viewOf } from '../../crdt/bytes.js'
import { positionIn, ROTATION_OFFSET, type Vector } from '../../crdt/transform.js'
import { PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import type { ThinConfig } from '../contract/thin-config.js'
import { type FieldWriter, writeMessage } from '../explorer/frames.js'

/** An explorer's physics never quite rests, so less than this is no change: in metres, or in a quaternion's parts. */
const TOLERANCE = 0.005
/** In metres a second. Anything faster is a teleport, and has no velocity. */
const FASTEST = 60
/** The speeds from which a player walks, jogs and runs. */
const SLOWEST_WALK = 0.5
const GAITS = [SLOWEST_WALK, 3, 9]
const AT_REST: Vector = { x: 0, y: 0, z: 0 }

/** Whether two Transforms differ by more than jitter in their position or rotation. */
export function hasMoved(from: Uint8Array, to: Uint8Array): boolean {
  const [before, after] = [viewOf(from), viewOf(to)]
  for (let at = 0; at < ROTATION_OFFSET + 16; at += 4)
    if (Math.abs(before.getFloat32(at, true) - after.getFloat32(at, true)) > TOLERANCE) return true
  return false
}

/** Makes poses in world metres of the Transforms that an explorer gives its player in the scene's frame. */
export class Poses {
  /** The player's latest Transform. Some explorers give none to a scene in which the player has yet to stand. */
  transform: Uint8Array | undefined
  /** Whether the player was under way at the latest `next`. */
  isWalking = false
  private sent: Uint8Array | undefined
  private isMoving = false

  constructor(private readonly config: ThinConfig) {}

  /** The pose to log in with. A player whose place is not known is outside the scene. */
  first(): FieldWriter {
    if (this.transform) return this.poseOf(this.transform, AT_REST)
    const { origin, parcels } = this.config
    const west = parcels.reduce((least, { x }) => Math.min(least, x * PARCEL_METRES), origin.x)
    return (pbf) => writeMessage(pbf, 1, point({ ...origin, x: west - 1 }))
  }

  /** The next `next` gives the pose, changed or not. */
  forgetSent(): void {
    this.sent = undefined
  }

  /** The pose, if it has changed in the `seconds` since the last call. */
  next(seconds: number): FieldWriter | undefined {
    const { transform, sent } = this
    if (!transform) return undefined
    const isChanged = !sent || hasMoved(sent, transform)
    if (!isChanged && !this.isMoving) return undefined
    const velocity = sent && isChanged ? velocityOf(positionIn(sent), positionIn(transform), seconds) : AT_REST
    this.sent = transform
    this.isMoving = velocity !== AT_REST
    this.isWalking = Math.hypot(velocity.x, velocity.z) >= SLOWEST_WALK
    return this.poseOf(transform, velocity)
  }

  /** `teleports` stays 0, since the several thin scenes of one player could not agree on a count. */
  private poseOf(transform: Uint8Array, velocity: Vector): FieldWriter {
    const { origin } = this.config
    const { x, y, z } = positionIn(transform)
    const speed = Math.hypot(velocity.x, velocity.z)
    return (pbf) => {
      writeMessage(pbf, 1, point({ x: origin.x + x, y: origin.y + y, z: origin.z + z }))
      pbf.writeFloatField(2, yawOf(transform))
      if (velocity !== AT_REST) writeMessage(pbf, 3, point(velocity))
      pbf.writeFloatField(4, GAITS.filter((least) => speed >= least).length)
    }
  }
}

function velocityOf(from: Vector, to: Vector, seconds: number): Vector {
  const [x, y, z] = [(to.x - from.x) / seconds, (to.y - from.y) / seconds, (to.z - from.z) / seconds]
  return Math.hypot(x, y, z) <= FASTEST ? { x, y, z } : AT_REST
}

/** In degrees, from 0 to 360. */
function yawOf(transform: Uint8Array): number {
  const part = (index: number): number => viewOf(transform).getFloat32(ROTATION_OFFSET + 4 * index, true)
  const [x, y, z, w] = [part(0), part(1), part(2), part(3)]
  return ((Math.atan2(2 * (w * y + x * z), 1 - 2 * (x * x + y * y)) * 180) / Math.PI + 360) % 360
}

function point({ x, y, z }: Vector): FieldWriter {
  return (pbf) => {
    pbf.writeDoubleField(1, x)
    pbf.writeDoubleField(2, y)
    pbf.writeDoubleField(3, z)
  }
}
