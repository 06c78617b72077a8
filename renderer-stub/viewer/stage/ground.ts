import { Box3, Color, Matrix4, Vector3 } from 'three'
import type { Vector } from '../../../crdt/transform.js'
import { PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import type { SceneInfo } from '../../index.js'
import { clipped } from '../names.js'
import { colourOf } from '../palette.js'
import type { Batches, Solid } from './batches.js'
import type { Inscription } from './texts.js'

const SOIL = new Color('#1a2233')
const EMPTY: Solid = { shape: 'box', colour: new Color('#1b2436') }
/** The ground lies a little below 0, so that a scene's own floor covers it. */
const TOP = -0.02
const DEPTH = 0.6
const GAP = 0.3
const RIM = 0.12
/** The width, in parcels, of the border of empty ground that is drawn around each scene. */
const SURROUND = 2
const BOTTOM_LEFT = 6

function slab(x: number, z: number, inset: number, top: number): Matrix4 {
  const side = PARCEL_METRES - GAP - 2 * inset
  return new Matrix4()
    .makeScale(side, DEPTH, side)
    .setPosition((x + 0.5) * PARCEL_METRES, top - DEPTH / 2, (z + 0.5) * PARCEL_METRES)
}

export function covers({ parcels }: SceneInfo, { x, z }: Vector): boolean {
  return parcels.some((it) => it.x === Math.floor(x / PARCEL_METRES) && it.z === Math.floor(z / PARCEL_METRES))
}

/** The box around the scenes' parcels, in world metres. Portable scenes have no parcels and add nothing. */
export function boundsOf(scenes: readonly SceneInfo[]): Box3 {
  const bounds = new Box3()
  for (const { x, z } of scenes.flatMap(({ parcels }) => parcels)) {
    for (const edge of [0, 1]) bounds.expandByPoint(new Vector3(x + edge, 0, z + edge).multiplyScalar(PARCEL_METRES))
  }
  return bounds
}

/** Each scene's name, lying along the southern edge of its base parcel. */
export function namesOnGround(scenes: readonly SceneInfo[]): Inscription[] {
  return scenes
    .filter(({ parcels }) => parcels.length > 0)
    .map(({ name, origin }) => {
      const textColor = { ...new Color(colourOf(name)).convertLinearToSRGB(), a: 1 }
      return {
        scene: name,
        entity: 0,
        text: { text: clipped(name, 18), fontSize: 14, textAlign: BOTTOM_LEFT, textColor },
        world: new Matrix4().makeRotationX(Math.PI / 2).setPosition(origin.x + 0.6, 0.1, origin.z + 0.5),
      }
    })
}

/** Each parcel as a slab in its scene's colour. The selected scene has a bright rim, and a stopped one turns grey. */
export function drawGround(batches: Batches, scenes: readonly SceneInfo[], selected: string | undefined): void {
  const taken = new Set<string>()
  const isFree = (x: number, z: number): boolean => taken.size < taken.add(`${x},${z}`).size
  batches.begin()
  for (const { name, parcels, loaded } of scenes) {
    const tint = new Color(loaded ? colourOf(name) : '#666666')
    const face: Solid = { shape: 'box', colour: SOIL.clone().lerp(tint, 0.09) }
    const rim: Solid = { shape: 'box', colour: SOIL.clone().lerp(tint, name === selected ? 1 : 0.3) }
    for (const { x, z } of parcels.filter((parcel) => isFree(parcel.x, parcel.z))) {
      batches.draw(face, slab(x, z, RIM, TOP), { scene: name, entity: 0 })
      batches.draw(rim, slab(x, z, 0, TOP - 0.03))
    }
  }
  for (const parcel of scenes.flatMap(({ parcels }) => parcels)) {
    for (let x = parcel.x - SURROUND; x <= parcel.x + SURROUND; x++) {
      for (let z = parcel.z - SURROUND; z <= parcel.z + SURROUND; z++) {
        if (isFree(x, z)) batches.draw(EMPTY, slab(x, z, 0, TOP - 0.1))
      }
    }
  }
  batches.end()
}
