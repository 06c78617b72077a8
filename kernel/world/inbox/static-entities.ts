// The entities that ADR-219 reserves, as a scene finds them before any renderer has written to them.

import { quat } from 'gl-matrix'
import { encode, withDefaults } from '../../../crdt/codec.js'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import { MessageWriter } from '../../../crdt/framing.js'
import type { Component } from '../../../crdt/mirror/types.js'
import type { Vector } from '../../../crdt/transform.js'
import { lookOf } from '../../../scenes/avatars/look.js'
import { ecs } from '../../../scenes/components.js'
import { SERVER } from '../../../scenes/contract/copies.js'
import { REALM } from '../../runtime/system/realm.js'

/** Scenes expect a local player, so this guest stands at the spawn point until a renderer names a real one. */
export const GUEST = { address: `0x${'0'.repeat(40)}`, name: 'Guest' }

const EYE_HEIGHT = 1.6
const NORTH = { x: 0, y: 0, z: 0, w: 1 }
const CANVAS = { devicePixelRatio: 1, width: 1920, height: 1080 }
const NO_INSETS = { top: 0, left: 0, right: 0, bottom: 0 }

/** A put without a timestamp, since the gate gives the kernel's writes one. */
function put<T>(entity: number, { componentId, schema }: Component<T>, value: Partial<T>): Uint8Array {
  return new MessageWriter().write(entity, componentId, 0, encode(schema, withDefaults(schema, value))).take()
}

export function guestValues(): Uint8Array {
  const { base, equipped } = lookOf(GUEST.address)
  return Buffer.concat([
    put(PLAYER_ENTITY, ecs.PlayerIdentityData, { address: GUEST.address, isGuest: true }),
    put(PLAYER_ENTITY, ecs.AvatarBase, { ...base, name: GUEST.name }),
    put(PLAYER_ENTITY, ecs.AvatarEquippedData, equipped),
  ])
}

type Rotation = Vector & { w: number }

/** Where the guest stands, and what the guest and the camera face. One with nothing to face keeps its rotation. */
export interface Standing {
  position: Vector
  cameraTarget?: Vector
  /** Default: `cameraTarget`. */
  avatarTarget?: Vector
  /** Default: north. */
  rotations?: { avatar?: Rotation; camera?: Rotation }
}

/** The rotation without roll that turns +Z from one point to another. Nothing, if they are the same. */
function facing(from: Vector, to: Vector | undefined): Rotation | undefined {
  const [dx, dy, dz] = to ? [to.x - from.x, to.y - from.y, to.z - from.z] : [0, 0, 0]
  if (Math.hypot(dx, dy, dz) < 1e-6) return undefined
  const yaw = quat.setAxisAngle([], [0, 1, 0], Math.atan2(dx, dz))
  const [x = 0, y = 0, z = 0, w = 1] = quat.rotateX([], yaw, -Math.atan2(dy, Math.hypot(dx, dz)))
  // Adding 0 turns -0 into 0.
  return { x: x + 0, y: y + 0, z: z + 0, w }
}

/** The Transforms of the player, and of the camera at eye height. */
export function standingAt({ position, cameraTarget, avatarTarget = cameraTarget, rotations }: Standing): Uint8Array {
  const eyes = { ...position, y: position.y + EYE_HEIGHT }
  const turned = facing(position, avatarTarget && { ...avatarTarget, y: position.y })
  const camera = facing(eyes, cameraTarget) ?? turned ?? rotations?.camera ?? NORTH
  return Buffer.concat([
    put(PLAYER_ENTITY, ecs.Transform, { position, rotation: turned ?? rotations?.avatar ?? NORTH }),
    put(CAMERA_ENTITY, ecs.Transform, { position: eyes, rotation: camera }),
  ])
}

export function realmValue(isConnectedSceneRoom: boolean): Uint8Array {
  return put(ROOT_ENTITY, ecs.RealmInfo, { ...REALM, isConnectedSceneRoom })
}

/** `seat` is a copy's name in its room. The server's `PlayerEntity` is nobody, and has only a Transform. */
export function staticValues(spawn: Standing, seat: string | undefined): Uint8Array {
  return Buffer.concat([
    realmValue(seat !== undefined),
    put(ROOT_ENTITY, ecs.UiCanvasInformation, { ...CANVAS, interactableArea: NO_INSETS }),
    put(ROOT_ENTITY, ecs.PrimaryPointerInfo, {
      screenCoordinates: { x: CANVAS.width / 2, y: CANVAS.height / 2 },
      screenDelta: { x: 0, y: 0 },
      worldRayDirection: { x: 0, y: 0, z: 1 },
    }),
    ...(seat === SERVER ? [] : [guestValues()]),
    standingAt(spawn),
    put(CAMERA_ENTITY, ecs.CameraMode, { mode: 0 }),
    put(CAMERA_ENTITY, ecs.PointerLock, { isPointerLocked: false }),
  ])
}

/** `EngineInfo` changes on every tick and only the scene reads it, so it goes to the engine and not into the store. */
export function engineInfo(tickNumber: number, totalRuntime: number): Uint8Array {
  const defaults = ecs.EngineInfo.schema.create()
  return encode(ecs.EngineInfo.schema, { ...defaults, frameNumber: tickNumber, tickNumber, totalRuntime })
}
