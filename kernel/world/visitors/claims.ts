// What a player's client may claim to have done to an entity: only what the entity listens for, from within its reach.

import { FIRST_SCENE_NUMBER, numberOf, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Store } from '../../../crdt/store/store.js'
import type { Vector } from '../../../crdt/transform.js'
import { ecs } from '../../../scenes/components.js'
import { type ClickedScene, distanceTo, pointerBoxesOf } from './reach.js'

const { PointerEvents, UiDropdown, UiInput, UiTransform } = ecs

/** Values of `InputAction` and `PointerEventType`. */
const ANY_BUTTON = 3
const LAST_BUTTON = 14
export const UP = 0
export const DOWN = 1
const LAST_STATE = 5
/** Events for the pointer's leaving come from wherever the player has gone to. */
const LEAVING = [3, 5]

/** Metres, as in the protocol's pointer_events.proto. */
const DEFAULT_DISTANCE = 10
/** For the height of the eyes, and for a pose that is a moment old. */
const SLACK = 3

/** The value of `YGDisplay`. */
const DISPLAY_NONE = 1
/** Following more parents than this would let a scene make each input costly. */
const DEEPEST_UI = 256
const NOT_DISPLAYED = "the entity is in a part of the UI whose display is 'none'"

/** In the scene's frame. */
export interface Standpoint {
  readonly position: Vector
  readonly camera: Vector | undefined
}

/** The entries of an entity's `PointerEvents` that ask for this event. */
export function listenersOf(store: Store, entity: number, button: number, state: number): ecs.PBPointerEvents_Entry[] {
  const entries = store.tryRead(entity, PointerEvents)?.pointerEvents ?? []
  return entries.filter(
    ({ eventType, eventInfo }) => eventType === state && [ANY_BUTTON, button].includes(eventInfo?.button ?? ANY_BUTTON),
  )
}

export function pointerError(
  scene: ClickedScene,
  entity: number,
  { button, state, hit }: ecs.PBPointerEventsResult,
  standpoint: Standpoint,
): string | undefined {
  const { store } = scene
  if (button < 0 || button > LAST_BUTTON || state < 0 || state > LAST_STATE)
    return `there is no button ${button} with the state ${state}`
  const vectors = [hit?.position, hit?.globalOrigin, hit?.direction, hit?.normalHit]
  if (!Number.isFinite(vectors.reduce((sum, it) => sum + (it ? it.x + it.y + it.z : 0), hit?.length ?? 0)))
    return 'the hit holds a number that is not finite'
  if (entity === ROOT_ENTITY) return undefined

  // A click is a press and a release, and an entity that listens for either takes both.
  const states = state === UP || state === DOWN ? [UP, DOWN] : [state]
  const listeners = states.flatMap((each) => listenersOf(store, entity, button, each))
  if (listeners.length === 0) return 'the entity does not listen for that event'
  if (state === DOWN && !isDisplayed(store, entity)) return NOT_DISPLAYED
  if (LEAVING.includes(state) || store.has(entity, UiTransform.componentId)) return undefined
  if (numberOf(entity) < FIRST_SCENE_NUMBER) return undefined

  const boxes = pointerBoxesOf(scene, entity)
  if (boxes.length === 0) return 'the entity has no collider on the pointer layer, so no explorer could point at it'
  const gapFrom = distanceTo(store, entity, boxes)
  if (!gapFrom) return undefined
  const gaps = { player: gapFrom(standpoint.position), camera: gapFrom(standpoint.camera ?? standpoint.position) }
  if (listeners.some(({ eventInfo }) => isInReach(eventInfo ?? {}, gaps))) return undefined
  return `the player is ${gaps.player.toFixed(0)} m from the entity, which is past its maxDistance`
}

function isInReach(info: ecs.PBPointerEvents_Info, gaps: { player: number; camera: number }): boolean {
  const { maxDistance, maxPlayerDistance, maxCameraDistance } = info
  const given = [maxDistance, maxPlayerDistance].filter((it) => it !== undefined)
  if (maxCameraDistance !== undefined && gaps.camera <= maxCameraDistance + SLACK) return true
  if (maxCameraDistance !== undefined && given.length === 0) return false
  return gaps.player <= (given.length > 0 ? Math.max(...given) : DEFAULT_DISTANCE) + SLACK
}

function isDisplayed(store: Store, entity: number): boolean {
  let box = store.tryRead(entity, UiTransform)
  for (let depth = 0; box && depth < DEEPEST_UI; depth++) {
    if (box.display === DISPLAY_NONE) return false
    box = box.parent ? store.tryRead(box.parent, UiTransform) : undefined
  }
  return true
}

export function textError(store: Store, entity: number): string | undefined {
  if (!isDisplayed(store, entity)) return NOT_DISPLAYED
  const input = store.tryRead(entity, UiInput)
  return input && !input.disabled ? undefined : 'the entity has no UiInput that is enabled'
}

export function choiceError(store: Store, entity: number, index: number): string | undefined {
  if (!isDisplayed(store, entity)) return NOT_DISPLAYED
  const dropdown = store.tryRead(entity, UiDropdown)
  if (!dropdown || dropdown.disabled) return 'the entity has no UiDropdown that is enabled'
  const isOption = index < dropdown.options.length && index >= (dropdown.acceptEmpty ? -1 : 0)
  return isOption ? undefined : `the dropdown has no option ${index}`
}
