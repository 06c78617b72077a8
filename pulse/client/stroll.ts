import type { Vector } from '../../crdt/transform.js'
import type { Random } from '../../platform/random.js'
import { PARCEL_METRES, type Parcel } from '../protocol/parcels.js'
import type { Player } from './player.js'

const EMOTES = ['wave', 'clap', 'dance', 'fistpump', 'raiseHand', 'shrug']
const EMOTE_CHANCE = 0.4
const EMOTE_MS = 2000
const MAX_PAUSE_MS = 1500
const WALK = { speed: 1.5, movementBlend: 1 }
const JOG = { speed: 4, movementBlend: 2 }
/** A bot's goal stays this far inside its parcel, so that rounding cannot put it in the next parcel. */
const MARGIN_METRES = 1
const SIDES = [
  [0, 0],
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
] as const

function pick<T>(items: readonly T[], random: Random): T {
  return items[Math.floor(random() * items.length)] as T
}

/** A bot's walk from point to point, with pauses and emotes. Each leg ends in the same or an adjacent parcel. */
export class Stroll {
  position: Vector
  private goal: Vector
  private gait = WALK
  private restMs = 0

  constructor(
    private parcel: Parcel,
    private readonly isWalkable: (parcel: Parcel) => boolean,
    private readonly random: Random,
  ) {
    this.position = this.pointInParcel()
    this.goal = this.nextGoal()
  }

  step(player: Player, ms: number): void {
    if (this.restMs > 0) {
      this.restMs -= ms
      return
    }
    const { position, goal } = this
    const { speed, movementBlend } = this.gait
    const distance = Math.hypot(goal.x - position.x, goal.z - position.z)
    const seconds = ms / 1000
    if (distance <= speed * seconds) {
      this.arrive(player)
      return
    }
    const velocity = {
      x: ((goal.x - position.x) / distance) * speed,
      y: 0,
      z: ((goal.z - position.z) / distance) * speed,
    }
    this.position = { x: position.x + velocity.x * seconds, y: 0, z: position.z + velocity.z * seconds }
    const yaw = (Math.atan2(velocity.x, velocity.z) * 180) / Math.PI
    player.move({ position: this.position, velocity, yaw, movementBlend })
  }

  private arrive(player: Player): void {
    this.position = this.goal
    player.move({ position: this.position })
    this.restMs = this.random() * MAX_PAUSE_MS
    if (this.random() < EMOTE_CHANCE) {
      player.emote(pick(EMOTES, this.random), { durationMs: EMOTE_MS })
      this.restMs += EMOTE_MS
    }
    this.goal = this.nextGoal()
  }

  private nextGoal(): Vector {
    const { x, z } = this.parcel
    const choices = SIDES.map(([east, north]) => ({ x: x + east, z: z + north })).filter(this.isWalkable)
    this.parcel = pick(choices, this.random)
    this.gait = pick([WALK, JOG], this.random)
    return this.pointInParcel()
  }

  private pointInParcel(): Vector {
    const inside = (): number => MARGIN_METRES + this.random() * (PARCEL_METRES - 2 * MARGIN_METRES)
    return { x: this.parcel.x * PARCEL_METRES + inside(), y: 0, z: this.parcel.z * PARCEL_METRES + inside() }
  }
}
