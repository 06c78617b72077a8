import { Listeners } from '../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../crdt/mirror/types.js'
import type { Vector } from '../../crdt/transform.js'
import type * as proto from '../../proto/generated/scenelink/scene_info.js'
import type { Heard, Participant, Role } from './participant.js'

export interface SceneInfo {
  /** A name keeps its id for as long as the kernel runs. */
  readonly id: number
  readonly name: string
  /** The corner of the base parcel in world metres. Positions in the scene are relative to it. */
  readonly origin: Readonly<Vector>
  /** Empty for a portable scene. */
  readonly parcels: readonly { readonly x: number; readonly z: number }[]
  readonly loaded: boolean
}

export function sceneInfoOf({ id, name, origin, parcels, loaded }: proto.SceneInfo): SceneInfo {
  return { id, name, origin: origin ?? { x: 0, y: 0, z: 0 }, parcels, loaded }
}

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
