// A tween's step is a whole Transform, so by the CRDT's rules it would undo what the scene writes at the same moment.
// The kernel settles each such pair with a write of its own, which both sides then receive.
import { compareValues } from '../../crdt/bytes.js'
import { decode, encode } from '../../crdt/codec.js'
import { MessageReader, MessageWriter, PUT } from '../../crdt/framing.js'
import type { Store } from '../../crdt/store/store.js'
import { TRANSFORM_BYTES, TRANSFORM_ID } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import { withTweenedFields } from '../../scenes/contract/tween-fields.js'
import { type Gate, KERNEL, SOURCE_SCENE, type Write } from '../writes.js'

const { AvatarAttach, Transform, Tween } = ecs

/** Two Transforms of one entity, each written without knowledge of the other. */
export interface Conflict {
  readonly entity: number
  readonly own: Uint8Array
  readonly step: Uint8Array
  /** The commit up to which the step's writer knew the entity's Tween. */
  readonly since: number
}

/** The Transforms of a scene's tick that meet a step. Call it before they are committed. */
export function conflictsOfScene(store: Store, pushed: readonly Uint8Array[]): Conflict[] {
  if (!store.columns.has(Tween.componentId)) return []
  const conflicts = new Map<number, Conflict>()
  for (const bytes of pushed) {
    for (const message = new MessageReader(bytes, () => {}); message.next(); ) {
      const { type, entity, componentId, timestamp, valueLength } = message
      if (componentId !== TRANSFORM_ID || !store.cell(entity, Tween.componentId)) continue
      conflicts.delete(entity)
      const cell = store.cell(entity, TRANSFORM_ID)
      if (type !== PUT || valueLength !== TRANSFORM_BYTES) continue
      const step = cell && cell.writer !== SOURCE_SCENE && timestamp <= cell.timestamp && copyOf(store, entity)
      if (step) conflicts.set(entity, { entity, own: message.value(), step, since: store.head })
    }
  }
  return [...conflicts.values()]
}

/** The conflict of a renderer's write, if it is a step that has missed a write by another. Call it before the commit. */
export function conflictOfRenderer(store: Store, write: Write, source: number, since: number): Conflict | undefined {
  const { entity, componentId, value: step } = write
  if (!step || componentId !== TRANSFORM_ID) return undefined
  const cell = store.cell(entity, TRANSFORM_ID)
  if (!cell || cell.writer === source || store.has(entity, AvatarAttach.componentId)) return undefined
  const tween = store.cell(entity, Tween.componentId)
  const own = tween && (tween.changedAt > since || store.has(entity, Tween.componentId)) && copyOf(store, entity)
  if (!own) return undefined
  return cell.changedAt > since || changesOtherFields(store, entity, own, step)
    ? { entity, own, step, since }
    : undefined
}

/** Call it after the commit. */
export function settle(store: Store, gate: Gate, conflicts: readonly Conflict[]): void {
  if (conflicts.length === 0) return
  const out = new MessageWriter()
  for (const { entity, own, step, since } of conflicts) {
    if (!store.has(entity, TRANSFORM_ID)) continue
    const isSameTween = (store.cell(entity, Tween.componentId)?.changedAt ?? 0) <= since
    const mode = isSameTween ? store.tryRead(entity, Tween)?.mode : undefined
    const [mine, theirs] = [decode(Transform.schema, own), decode(Transform.schema, step)]
    const merged = encode(Transform.schema, withTweenedFields(mine, theirs, mode as never))
    if (compareValues(merged, store.value(entity, TRANSFORM_ID)) !== 0) out.write(entity, TRANSFORM_ID, 0, merged)
  }
  gate.admit(KERNEL, out.take())
}

function copyOf(store: Store, entity: number): Uint8Array | undefined {
  return store.value(entity, TRANSFORM_ID)?.slice()
}

/** A renderer on another kernel may lag behind its session's latest pull, so its values have to tell. */
function changesOtherFields(store: Store, entity: number, own: Uint8Array, step: Uint8Array): boolean {
  const mode = store.tryRead(entity, Tween)?.mode
  const [mine, theirs] = [decode(Transform.schema, own), decode(Transform.schema, step)]
  const expected = withTweenedFields(mine, theirs, mode as never)
  if (mode?.$case === 'moveContinuous') expected.position = theirs.position
  if (mode?.$case === 'rotateContinuous') expected.rotation = theirs.rotation
  return compareValues(encode(Transform.schema, expected), step) !== 0
}
