// The entities that ADR-219 reserves, as a scene finds them before any renderer has written to them.

import { encode, withDefaults } from '../../../crdt/codec.js'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Component } from '../../../crdt/mirror/types.js'
import type { Vector } from '../../../crdt/transform.js'
import { lookOf } from '../../../scenes/avatars/look.js'
import { ecs } from '../../../scenes/components.js'
import { REALM } from '../../runtime/system/realm.js'

/** Scenes count on a local player, so there is one: a guest who stands at the spawn point, until a renderer brings its own. */
export const GUEST = { address: `0x${'0'.repeat(40)}`, name: 'Guest' }

const EYE_HEIGHT = 1.6
const CANVAS = { devicePixelRatio: 1, width: 1920, height: 1080 }
const NO_INSETS = { top: 0, left: 0, right: 0, bottom: 0 }

export interface StaticValue {
  entity: number
  componentId: number
  value: Uint8Array
}

function staticValue<T>(entity: number, { componentId, schema }: Component<T>, value: Partial<T>): StaticValue {
  return { entity, componentId, value: encode(schema, withDefaults(schema, value)) }
}

export function guestValues(): StaticValue[] {
  const { base, equipped } = lookOf(GUEST.address)
  return [
    staticValue(PLAYER_ENTITY, ecs.PlayerIdentityData, { address: GUEST.address, isGuest: true }),
    staticValue(PLAYER_ENTITY, ecs.AvatarBase, { ...base, name: GUEST.name }),
    staticValue(PLAYER_ENTITY, ecs.AvatarEquippedData, equipped),
  ]
}

/** The Transforms of a player who stands here, and of the camera in that player's head. Both face `target`, or north. */
export function standingAt(position: Vector, target: Vector = position): StaticValue[] {
  const halfYaw = Math.atan2(target.x - position.x, target.z - position.z) / 2
  const rotation = { x: 0, y: Math.sin(halfYaw), z: 0, w: Math.cos(halfYaw) }
  return [
    staticValue(PLAYER_ENTITY, ecs.Transform, { position, rotation }),
    staticValue(CAMERA_ENTITY, ecs.Transform, { position: { ...position, y: position.y + EYE_HEIGHT }, rotation }),
  ]
}

export function staticValues(spawn: Vector): StaticValue[] {
  return [
    staticValue(ROOT_ENTITY, ecs.RealmInfo, REALM),
    staticValue(ROOT_ENTITY, ecs.UiCanvasInformation, { ...CANVAS, interactableArea: NO_INSETS }),
    staticValue(ROOT_ENTITY, ecs.PrimaryPointerInfo, {
      screenCoordinates: { x: CANVAS.width / 2, y: CANVAS.height / 2 },
      screenDelta: { x: 0, y: 0 },
      worldRayDirection: { x: 0, y: 0, z: 1 },
    }),
    ...guestValues(),
    ...standingAt(spawn),
    staticValue(CAMERA_ENTITY, ecs.CameraMode, { mode: 0 }),
    staticValue(CAMERA_ENTITY, ecs.PointerLock, { isPointerLocked: false }),
  ]
}

/** It changes on every tick and concerns the scene alone, so it goes straight to the engine and not into the store. */
export function engineInfo(tickNumber: number, totalRuntime: number): StaticValue {
  const defaults = ecs.EngineInfo.schema.create()
  return staticValue(ROOT_ENTITY, ecs.EngineInfo, { ...defaults, frameNumber: tickNumber, tickNumber, totalRuntime })
}
