import type { Vector } from '../../crdt/transform.js'
import { ALTITUDE, IN_PARCEL } from './quantize.js'

export interface Parcel {
  x: number
  z: number
}

/** Parcel coordinates, inclusive. */
export interface ParcelRect {
  minX: number
  minZ: number
  maxX: number
  maxZ: number
}

/** A position in wire format: a parcel index, and the quantized point inside that parcel. */
export interface Place {
  parcelIndex: number
  positionX: number
  positionY: number
  positionZ: number
}

export const PARCEL_METRES = 16
export const GRID: Readonly<ParcelRect> = { minX: -152, minZ: -152, maxX: 165, maxZ: 160 }
export const GRID_TEXT = `parcels ${GRID.minX},${GRID.minZ} to ${GRID.maxX},${GRID.maxZ}`
export const PARCEL_COUNT = areaOf(GRID)
const WIDTH = GRID.maxX - GRID.minX + 1

export function areaOf({ minX, minZ, maxX, maxZ }: ParcelRect): number {
  return (maxX - minX + 1) * (maxZ - minZ + 1)
}

export const formatParcel = ({ x, z }: Parcel): string => `${x},${z}`

export function isOnGrid(x: number, z: number): boolean {
  return x >= GRID.minX && x <= GRID.maxX && z >= GRID.minZ && z <= GRID.maxZ
}

export function parcelIndexOf(x: number, z: number): number {
  return x - GRID.minX + (z - GRID.minZ) * WIDTH
}

export function parcelAt(index: number): Parcel {
  return { x: (index % WIDTH) + GRID.minX, z: Math.floor(index / WIDTH) + GRID.minZ }
}

/** Converts world metres to wire format. Throws off the grid, where the index would name a parcel in another row. */
export function placeOf({ x, y, z }: Vector): Place {
  const parcelX = Math.floor(x / PARCEL_METRES)
  const parcelZ = Math.floor(z / PARCEL_METRES)
  if (!isOnGrid(parcelX, parcelZ) || !Number.isFinite(y)) {
    throw new RangeError(`The position (${x}, ${y}, ${z}) is outside the world. Use metres within ${GRID_TEXT}.`)
  }
  return {
    parcelIndex: parcelIndexOf(parcelX, parcelZ),
    positionX: IN_PARCEL.encode(x - parcelX * PARCEL_METRES),
    positionY: ALTITUDE.encode(y),
    positionZ: IN_PARCEL.encode(z - parcelZ * PARCEL_METRES),
  }
}

export function positionOf(place: Place): Vector {
  const parcel = parcelAt(place.parcelIndex)
  return {
    x: Math.fround(parcel.x * PARCEL_METRES + IN_PARCEL.decode(place.positionX)),
    y: ALTITUDE.decode(place.positionY),
    z: Math.fround(parcel.z * PARCEL_METRES + IN_PARCEL.decode(place.positionZ)),
  }
}

/** The distance from a place to the nearest of some parcels. A scene without parcels is everywhere. */
export function metresTo(parcels: readonly { x: number; z: number }[], { x, z }: { x: number; z: number }): number {
  const gap = (at: number, index: number): number =>
    Math.max(0, index * PARCEL_METRES - at, at - (index + 1) * PARCEL_METRES)
  const nearest = parcels.reduce((least, it) => Math.min(least, Math.hypot(gap(x, it.x), gap(z, it.z))), Infinity)
  return parcels.length === 0 ? 0 : nearest
}
