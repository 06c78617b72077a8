import { Listeners } from '../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../crdt/mirror/types.js'
import type { Heard } from '../contract/link.js'
import { type SceneInfo, sceneInfoOf } from '../contract/scene-info.js'
import type { Participant, Role } from './participant.js'

/** Follows which scenes are loaded. */
export class Watcher implements Role {
  private readonly loaded = new Map<number, SceneInfo>()
  private readonly listeners: Listeners<[SceneInfo]>
  private isWatching = false

  constructor(private readonly participant: Participant) {
    this.listeners = new Listeners(participant.link.reportError)
    participant.roles.push(this)
  }

  watch(callback: (scene: SceneInfo) => void): Unsubscribe {
    if (!this.isWatching) this.participant.say({ $case: 'watchScenes', watchScenes: {} })
    this.isWatching = true
    return this.listeners.add(
      callback,
      [...this.loaded.values()].map((scene) => [scene]),
    )
  }

  begin(events: readonly Heard[]): void {
    for (const event of events) {
      if (event.$case !== 'scene') continue
      const scene = sceneInfoOf(event.scene)
      if (scene.loaded) this.loaded.set(scene.id, scene)
      else this.loaded.delete(scene.id)
      this.listeners.emit(scene)
    }
  }
}
