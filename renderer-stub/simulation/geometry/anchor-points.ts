// Where the anchor points of `AvatarAttach` are on an avatar that stands still, with its arms down.

/** In metres from between the feet: to the avatar's right, up, and forward. */
export type Offset = readonly [x: number, y: number, z: number]

/** By `AvatarAnchorPointType`. Avatars differ and move, so only the first is exact. */
const OFFSETS: readonly Offset[] = [
  [0, -0.75, 0], // position, which explorers put under the ground
  [0, 2.1, 0], // name tag
  [-0.27, 0.9, 0.03], // left hand
  [0.27, 0.9, 0.03], // right hand
  [0, 1.62, 0], // head
  [0, 1.52, 0], // neck
  [0, 1.08, 0], // spine
  [0, 1.2, 0], // spine 1
  [0, 1.34, 0], // spine 2
  [0, 0.98, 0], // hip
  [-0.07, 1.46, 0], // left shoulder
  [-0.19, 1.43, 0], // left arm
  [-0.24, 1.16, 0], // left forearm
  [-0.27, 0.8, 0.06], // left index finger
  [0.07, 1.46, 0], // right shoulder
  [0.19, 1.43, 0], // right arm
  [0.24, 1.16, 0], // right forearm
  [0.27, 0.8, 0.06], // right index finger
  [-0.09, 0.93, 0], // left thigh
  [-0.1, 0.52, 0], // left shin
  [-0.1, 0.09, 0], // left foot
  [-0.1, 0.02, 0.13], // left toes
  [0.09, 0.93, 0], // right thigh
  [0.1, 0.52, 0], // right shin
  [0.1, 0.09, 0], // right foot
  [0.1, 0.02, 0.13], // right toes
]

/** An anchor point that the protocol does not have is at the feet. */
export function anchorOffset(anchorPointId: number): Offset {
  return OFFSETS[anchorPointId] ?? [0, 0, 0]
}
