import type { Vector } from '../../crdt/transform.js'

/** What a thin scene is told of the hosted scene that it shows. Its script reads this as the variable `SCENELINK`. */
export interface ThinConfig {
  /** The address of the players' port, such as `wss://example.org`. */
  url: string
  /** The hosted scene's name. */
  scene: string
  /** The corner of the hosted scene's base parcel, in world metres. */
  origin: Vector
  parcels: readonly { x: number; z: number }[]
  /** Whether to draw the other players. An explorer whose realm has comms draws them itself. */
  drawsPlayers: boolean
}
