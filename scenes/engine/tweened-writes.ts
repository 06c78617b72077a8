import { type Entity, engine, Transform, type TransformType, type Tween } from '@dcl/ecs'
import { withTweenedFields } from '../contract/tween-fields.js'

/** What the engine calls on a component. Its typings leave these out. */
interface Internals {
  dirtyIterator(): Iterable<Entity>
  updateFromCrdt(message: { entityId: Entity }): unknown
}

/**
 * The engine applies a tween's step before it runs its systems, which would undo what a timer or a callback has just
 * written to that Transform. Call the result before each update, to have those writes kept.
 */
export function keepTweenedWrites(): () => void {
  const internals = Transform as unknown as Internals
  const { updateFromCrdt } = internals
  const unsent = new Map<Entity, { own: TransformType; mode: ReturnType<typeof Tween.get>['mode'] }>()

  internals.updateFromCrdt = (message) => {
    const result = updateFromCrdt.call(internals, message)
    const kept = unsent.size > 0 && unsent.get(message.entityId)
    const step = kept && (Transform.getOrNull(message.entityId) as TransformType | null)
    if (step) Transform.createOrReplace(message.entityId, withTweenedFields(kept.own, step, kept.mode as never))
    return result
  }

  return () => {
    unsent.clear()
    const [tweens, states] = ['core::Tween', 'core::TweenState'].map(
      (name) => engine.getComponentOrNull(name) as typeof Tween | null,
    )
    for (const entity of internals.dirtyIterator()) {
      // A tween that the scene has just removed still has its state, and may have a last step on its way.
      const own = (tweens?.has(entity) || states?.has(entity)) && (Transform.getOrNull(entity) as TransformType | null)
      if (own) unsent.set(entity, { own, mode: tweens?.getOrNull(entity)?.mode })
    }
  }
}
