import type { Vector } from '../../crdt/transform.js'
import type { TrustOptions } from '../../pulse/client/entitlements.js'
import type { Identity } from '../../pulse/client/identity.js'
import { GRID, isOnGrid, PARCEL_METRES, type ParcelRect } from '../../pulse/protocol/parcels.js'
import type { Dial } from '../../pulse/transport/connection.js'
import type { SceneInfo } from '../../scenes/contract/scene-info.js'

export interface JoinPulseOptions extends TrustOptions {
  /** A `ws://`, `wss://` or `udp://` address, or a server's `dial`. */
  server: string | Dial
  /** A wallet among the server's `listeners`. With any other, the kernel joins as a player standing in a scene. */
  identity?: Identity
  realm?: string
  /** The server's id, if the server requires handshakes to be signed for it. */
  serverId?: string
  /** `'island'` watches every parcel, and `'scenes'` those around the world's scenes. Default: `'scenes'`. */
  area?: 'island' | 'scenes'
  onStatus?(text: string): void
}

/** Players are seen this many parcels before they reach a scene. */
const MARGIN = 1
/** This many rectangles fit easily in one Pulse message, and exceed the number of blocks on the grid. */
const MOST_RECTS = 128
const BLOCK_PARCELS = 32

/** The middle of the first base parcel on which a player can stand. A scene may lie off Pulse's grid. */
export function meetingPointOf(scenes: readonly SceneInfo[]): Vector {
  const { x = 0, z = 0 } =
    scenes.find(
      ({ parcels, origin }) => parcels.length > 0 && isOnGrid(origin.x / PARCEL_METRES, origin.z / PARCEL_METRES),
    )?.origin ?? {}
  return { x: x + PARCEL_METRES / 2, y: 0, z: z + PARCEL_METRES / 2 }
}

function rectsAround(scenes: readonly SceneInfo[]): ParcelRect[] {
  return scenes
    .filter(({ parcels }) => parcels.length > 0)
    .map(({ parcels }) => {
      const xs = parcels.map(({ x }) => x).sort((a, b) => a - b)
      const zs = parcels.map(({ z }) => z).sort((a, b) => a - b)
      const [minX = 0, maxX = 0, minZ = 0, maxZ = 0] = [xs[0], xs.at(-1), zs[0], zs.at(-1)]
      return { minX: minX - MARGIN, minZ: minZ - MARGIN, maxX: maxX + MARGIN, maxZ: maxZ + MARGIN }
    })
}

/** Replaces a list of more than `MOST_RECTS` rectangles with the square blocks of the grid that they touch. */
function fewEnough(rects: ParcelRect[]): ParcelRect[] {
  if (rects.length <= MOST_RECTS) return rects
  const blocks: ParcelRect[] = []
  for (let minX = GRID.minX; minX <= GRID.maxX; minX += BLOCK_PARCELS) {
    for (let minZ = GRID.minZ; minZ <= GRID.maxZ; minZ += BLOCK_PARCELS)
      blocks.push({ minX, minZ, maxX: minX + BLOCK_PARCELS - 1, maxZ: minZ + BLOCK_PARCELS - 1 })
  }
  return blocks.filter((a) =>
    rects.some((b) => a.minX <= b.maxX && b.minX <= a.maxX && a.minZ <= b.maxZ && b.minZ <= a.maxZ),
  )
}

/** The parcels to watch. Undefined stands for the whole grid. */
export function parcelsToWatch(
  { area = 'scenes' }: JoinPulseOptions,
  scenes: readonly SceneInfo[],
): ParcelRect[] | undefined {
  const around = area === 'scenes' ? fewEnough(rectsAround(scenes)) : []
  return around.length > 0 ? around : undefined
}
