// An entity id is 32 bits: the version in the high half, the number in the low half (ADR-117).

/** Entity numbers below this belong to the runtime (ADR-219) and are never shared. */
export const FIRST_SCENE_NUMBER = 512
export const LAST_NUMBER = 0xffff
export const LAST_VERSION = 0xffff

export const ROOT_ENTITY = 0
export const PLAYER_ENTITY = 1
export const CAMERA_ENTITY = 2

export function numberOf(entity: number): number {
  return entity & LAST_NUMBER
}

export function versionOf(entity: number): number {
  return entity >>> 16
}

export function entityId(number: number, version: number): number {
  return ((version << 16) | number) >>> 0
}

/** An entity id as `number:version`, such as `512:1`, for logs and errors. */
export function formatEntity(entity: number): string {
  return `${numberOf(entity)}:${versionOf(entity)}`
}
