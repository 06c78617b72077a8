import { MathUtils, Vector3 } from 'three'
import { PlayerAnimationFlags } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { connectPlayer, type Player, type PlayerOptions } from '../../pulse/client/player.js'
import { GRID, PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import { socketUrl } from './address.js'
import { browserDial } from './pulse-dial.js'

/** Each gait's speed in metres a second, and its value of Pulse's `movementBlend`. */
const JOG = { speed: 5, blend: 2 }
const RUN = { speed: 10, blend: 3 }
const JUMP_SPEED = 7
const GRAVITY = 20
const UP = new Vector3(0, 1, 0)
/** `LOWEST` and `HIGHEST` keep the guest just inside Pulse's grid of parcels. */
const LOWEST = new Vector3(GRID.minX, 0, GRID.minZ).multiplyScalar(PARCEL_METRES)
const HIGHEST = new Vector3(GRID.maxX + 0.99, 12, GRID.maxZ + 0.99).multiplyScalar(PARCEL_METRES)

/** The page's visitor as a Pulse player with a throwaway wallet. Positions are in world metres. */
export class Guest {
  readonly position: Vector3
  /** Radians from north, clockwise. */
  yaw = 0
  readonly player: Player
  private readonly velocity = new Vector3()
  private jumpCount = 0

  constructor(start: Vector3, options: Pick<PlayerOptions, 'realm' | 'serverId' | 'onStatus'>) {
    this.position = start.clone().setY(0).clamp(LOWEST, HIGHEST)
    this.player = connectPlayer({ dial: browserDial(socketUrl('pulse')), position: this.position, ...options })
  }

  /** Moves the guest by the pressed `keys`, relative to the camera's `heading`. Returns whether the guest moved. */
  walk(dt: number, heading: number, keys: ReadonlySet<string>): boolean {
    const { position, velocity } = this
    const isDown = (...codes: string[]): number => Number(codes.some((code) => keys.has(code)))
    const right = isDown('KeyD', 'ArrowRight') - isDown('KeyA', 'ArrowLeft')
    const ahead = isDown('KeyW', 'ArrowUp') - isDown('KeyS', 'ArrowDown')
    const isWalking = right !== 0 || ahead !== 0
    const isJumping = keys.has('Space') && position.y === 0
    if (!isWalking && !isJumping && position.y === 0 && velocity.lengthSq() === 0) return false

    const gait = isDown('ShiftLeft', 'ShiftRight') ? RUN : JOG
    const rise = isJumping ? JUMP_SPEED : position.y > 0 ? velocity.y - GRAVITY * dt : 0
    velocity.set(right, 0, ahead).setLength(gait.speed).applyAxisAngle(UP, heading).setY(rise)
    position.addScaledVector(velocity, dt).clamp(LOWEST, HIGHEST)
    if (isWalking) this.yaw = Math.atan2(velocity.x, velocity.z)
    if (isJumping) this.jumpCount++

    this.player.move({
      ...{ position, velocity, jumpCount: this.jumpCount },
      yaw: MathUtils.radToDeg(this.yaw),
      movementBlend: isWalking ? gait.blend : 0,
      stateFlags: position.y === 0 ? PlayerAnimationFlags.GROUNDED : 0,
    })
    return true
  }
}
