import type { PBInputModifier_StandardInput } from '@dcl/ecs/dist-cjs/index.js'
import { MathUtils, Vector3 } from 'three'
import type { Vector } from '../../../crdt/transform.js'
import { PlayerAnimationFlags } from '../../../proto/generated/decentraland/pulse/pulse_shared.js'
import { GRID, PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import type { PlayerConnection } from '../../index.js'
import { BUTTON_OF_KEY, type Button } from '../buttons.js'

/** Each gait's speed in metres a second, and its value of Pulse's `movementBlend`. */
const STAND = { speed: 0, blend: 0 }
const WALK = { speed: 1.5, blend: 1 }
const JOG = { speed: 5, blend: 2 }
const RUN = { speed: 10, blend: 3 }
const JUMP_SPEED = 7
const GRAVITY = 20
const UP = new Vector3(0, 1, 0)
/** `LOWEST` and `HIGHEST` keep the guest just inside Pulse's grid of parcels. */
const LOWEST = new Vector3(GRID.minX, 0, GRID.minZ).multiplyScalar(PARCEL_METRES)
const HIGHEST = new Vector3(GRID.maxX + 0.99, 12, GRID.maxZ + 0.99).multiplyScalar(PARCEL_METRES)

export const onGrid = (point: Vector): Vector3 => new Vector3().copy(point).clamp(LOWEST, HIGHEST)

/** Moves the guest's avatar, and tells the kernel. Positions are in world metres. */
export class Walker {
  readonly address: string
  readonly position: Vector3
  /** Radians from north, clockwise. */
  yaw = 0
  /** What the guest may not do at the moment, in the terms of `InputModifier`. */
  restrictions: PBInputModifier_StandardInput = {}
  private readonly velocity = new Vector3()
  private goal: Vector3 | undefined
  private hasJumpedAway = false

  constructor(private readonly connection: Pick<PlayerConnection, 'address' | 'position' | 'move' | 'teleport'>) {
    this.address = connection.address
    this.position = onGrid(connection.position)
  }

  walkTo(point: Vector): void {
    this.goal = onGrid(point)
  }

  teleport(point: Vector): void {
    this.connection.teleport(onGrid(point))
    this.catchUp()
  }

  /** Takes the position that the connection has jumped to. */
  catchUp(yaw = this.yaw): void {
    this.position.copy(onGrid(this.connection.position))
    this.velocity.setScalar(0)
    this.yaw = yaw
    this.goal = undefined
    this.hasJumpedAway = true
  }

  /** Moves the guest by the pressed `keys`, relative to the camera's `heading`. Returns whether the guest moved. */
  walk(dt: number, heading: number, keys: ReadonlySet<string>): boolean {
    const { position, velocity, restrictions } = this
    const isDown = (button: Button): boolean => [...keys].some((code) => BUTTON_OF_KEY[code] === button)
    const gait = this.gaitOf(isDown('modifier'))
    const right = Number(isDown('moveRight')) - Number(isDown('moveLeft'))
    const ahead = Number(isDown('moveForward')) - Number(isDown('moveBackward'))
    if (right !== 0 || ahead !== 0 || gait === STAND) this.goal = undefined
    const course =
      this.courseToGoal(gait.speed * dt) ?? new Vector3(right, 0, ahead).applyAxisAngle(UP, heading).normalize()
    const isWalking = gait !== STAND && course.lengthSq() > 0
    const isJumping = isDown('jump') && position.y === 0 && !restrictions.disableAll && !restrictions.disableJump
    const isAtRest = position.y === 0 && velocity.lengthSq() === 0 && !this.hasJumpedAway
    if (!isWalking && !isJumping && isAtRest) return false

    const rise = isJumping ? JUMP_SPEED : position.y > 0 ? velocity.y - GRAVITY * dt : 0
    velocity.copy(course).multiplyScalar(gait.speed).setY(rise)
    position.addScaledVector(velocity, dt).clamp(LOWEST, HIGHEST)
    if (isWalking) this.yaw = Math.atan2(velocity.x, velocity.z)
    this.hasJumpedAway = false

    this.connection.move({
      position,
      velocity,
      yaw: MathUtils.radToDeg(this.yaw),
      movementBlend: isWalking ? gait.blend : 0,
      stateFlags: position.y === 0 ? PlayerAnimationFlags.GROUNDED : 0,
    })
    return true
  }

  private gaitOf(isHurrying: boolean): typeof JOG {
    const { disableAll, disableWalk, disableJog, disableRun } = this.restrictions
    if (disableAll) return STAND
    if (isHurrying && !disableRun) return RUN
    if (!disableJog) return JOG
    return disableWalk ? STAND : WALK
  }

  /** The direction of the goal, shortened if that is less than one `stride` away. */
  private courseToGoal(stride: number): Vector3 | undefined {
    if (!this.goal || stride === 0) return undefined
    const course = this.goal.clone().sub(this.position).setY(0).divideScalar(stride)
    if (course.length() <= 1) this.goal = undefined
    return course.clampLength(0, 1)
  }
}
