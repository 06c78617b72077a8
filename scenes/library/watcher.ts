import { Listeners } from '../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../crdt/mirror/types.js'
import type { ToScene } from '../contract/link.js'
import { type SceneInfo, sceneInfoOf } from '../contract/scene-info.js'
import type { KernelConnection, Role } from './kernel-connection.js'

/** Implements `watchScenes`, and keeps the list of loaded scenes for callbacks that are added later. */
export class Watcher implements Role {
  private readonly loaded = new Map<number, SceneInfo>()
  private readonly listeners: Listeners<[SceneInfo]>
  private isWatching = false

  constructor(private readonly connection: KernelConnection) {
    this.listeners = new Listeners(connection.link.reportError)
    connection.roles.push(this)
  }

  watch(callback: (scene: SceneInfo) => void): Unsubscribe {
    if (!this.isWatching) this.connection.send({ $case: 'watchScenes', watchScenes: {} })
    this.isWatching = true
    return this.listeners.add(
      callback,
      [...this.loaded.values()].map((scene) => [scene]),
    )
  }

  begin(events: readonly ToScene[]): void {
    for (const event of events) {
      if (event.$case !== 'scene') continue
      const scene = sceneInfoOf(event.scene)
      if (scene.loaded) this.loaded.set(scene.id, scene)
      else this.loaded.delete(scene.id)
      this.listeners.emit(scene)
    }
  }
}
