import type { ComponentRef, ReadAs, SceneView } from '../scene-view.js'

export type Reader = <R extends ComponentRef>(component: R) => ReadAs<R> | undefined

/** Reads one entity's components. A value that does not fit its schema counts as absent. */
export function readerOf(view: SceneView, entity: number): Reader {
  return (component) => {
    try {
      return view.getOrNull(entity, component) ?? undefined
    } catch {
      return undefined
    }
  }
}
