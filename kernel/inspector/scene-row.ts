import type { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import type { Scene } from '../world/scene.js'

export function sceneRow({ name, stopped, ticks, busyMs, store, isAsleep }: Scene): SceneRow {
  return {
    name,
    kernel: '',
    stopped,
    ticks,
    tickMs: busyMs,
    entities: store.entityCount,
    stateBytes: store.bytes,
    isAsleep,
  }
}
