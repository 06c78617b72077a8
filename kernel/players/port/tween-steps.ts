import { encode } from '../../../crdt/codec.js'
import { FORGET, MessageReader, MessageWriter, PUT } from '../../../crdt/framing.js'
import type { Store } from '../../../crdt/store/store.js'
import { TRANSFORM_ID } from '../../../crdt/transform.js'
import { ecs } from '../../../scenes/components.js'
import { FIRST_RENDERER_SOURCE } from '../../writes.js'

const TWEEN_ID = ecs.Tween.componentId
const TWEEN_STATE_ID = ecs.TweenState.componentId
/** The stub clears `playing` in these at the end. An explorer that started a little later would be cut short by that. */
const PLAYED_IDS = [ecs.Animator.componentId, ecs.AudioSource.componentId]

/** By the batch that players share, so that it is thinned once for them all. */
const thinned = new WeakMap<Uint8Array, Uint8Array>()
const out = new MessageWriter()

/**
 * A batch for an explorer, which plays a `Tween` itself: it lacks the Transforms that the stub computes on the way, and
 * `TweenState`. A Tween that starts, changes or ends comes with the Transform of that moment, so that no drift lasts.
 * `since` is the commit up to which the reader had the store before this batch.
 */
export function withoutTweenSteps(store: Store, batch: Uint8Array, since: number): Uint8Array {
  if (batch.length === 0 || ![TWEEN_ID, ...PLAYED_IDS].some((id) => store.columns.has(id))) return batch
  const known = thinned.get(batch)
  if (known) return known

  for (const message = new MessageReader(batch, () => {}); message.next(); ) {
    const { type, entity, componentId, timestamp } = message
    if (componentId === TWEEN_STATE_ID) continue
    if (type === PUT && componentId === TRANSFORM_ID && isStep(store, entity, since)) continue
    if (type === PUT && PLAYED_IDS.includes(componentId) && isEnding(store, entity, componentId, since)) continue
    const transform = componentId === TWEEN_ID && type !== FORGET ? store.cell(entity, TRANSFORM_ID) : undefined
    if (transform) out.write(entity, TRANSFORM_ID, transform.timestamp, store.value(entity, TRANSFORM_ID))
    if (type === PUT && componentId === TWEEN_ID) out.write(entity, TWEEN_ID, timestamp, asFarAsPlayed(store, entity))
    else out.framed(message.message())
  }
  const bytes = out.take()
  thinned.set(batch, bytes)
  return bytes
}

/** Whether only a renderer has written a tweened entity's Transform since that commit. */
function isStep(store: Store, entity: number, since: number): boolean {
  const { writer = 0, otherWriterAt = 0 } = store.cell(entity, TRANSFORM_ID) ?? {}
  return writer >= FIRST_RENDERER_SOURCE && otherWriterAt <= since && store.has(entity, TWEEN_ID)
}

/** Whether a renderer has stopped a sound or an animation that the reader has been sent, and so plays itself. */
function isEnding(store: Store, entity: number, componentId: number, since: number): boolean {
  const { writer = 0, otherWriterAt = 0 } = store.cell(entity, componentId) ?? {}
  return writer >= FIRST_RENDERER_SOURCE && otherWriterAt <= since
}

/** An entity's Tween, set to start where the stub has got to, so that a player who comes late is in step. */
function asFarAsPlayed(store: Store, entity: number): Uint8Array {
  const tween = store.value(entity, TWEEN_ID) as Uint8Array
  const changedAt = (componentId: number): number => store.cell(entity, componentId)?.changedAt ?? 0
  const state = changedAt(TWEEN_STATE_ID) > changedAt(TWEEN_ID) ? store.tryRead(entity, ecs.TweenState) : undefined
  const value = state && store.tryRead(entity, ecs.Tween)
  return value?.mode ? encode(ecs.Tween.schema, { ...value, currentTime: state?.currentTime }) : tween
}
