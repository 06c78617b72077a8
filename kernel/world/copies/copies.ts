import type { Store } from '../../../crdt/store/store.js'
import { ecs } from '../../../scenes/components.js'
import { copyName } from '../../../scenes/contract/copies.js'
import { type Limits, limitMessage } from '../../limits.js'
import type { Scene } from '../scene.js'

export interface CopiesContext {
  readonly scenes: ReadonlyMap<string, Scene>
  readonly limits: Limits
  awake(): readonly Scene[]
  avatars(): Store
  onStarted(copy: Scene): void
  /** Makes a copy of a scene. `started` settles when its code runs, or has failed to. */
  launch(original: Scene, player: string, isAlone: boolean): { copy: Scene; started: Promise<unknown> }
}

/** The players' copies of all scenes that run for each player. A player has one for as long as the scene is near. */
export class Copies {
  /** By `copyName`. A copy that has failed stays until its player leaves, so that it does not start again and again. */
  readonly started = new Map<string, Scene>()
  private readonly starting = new Map<string, Promise<unknown>>()
  /** The copies that are to start again, each with whether it gets a thread to itself. */
  private readonly again = new Map<string, boolean>()

  constructor(private readonly context: CopiesContext) {}

  of(scene: string, player: string): Scene | undefined {
    return this.started.get(copyName(scene, player))
  }

  /** The copies of one scene, in the order of their wallets, since that of their starts is left to chance. */
  allOf(scene: string): Scene[] {
    return [...this.started.values()]
      .filter(({ baseName }) => baseName === scene)
      .sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  /** Ends the copies whose players have gone, and starts those that are missing. Resolves when they have started. */
  async update(): Promise<void> {
    const { scenes } = this.context
    for (const copy of this.started.values())
      if (!scenes.get(copy.baseName)?.visitors.present.has(copy.player as string)) this.end(copy, 'its player has left')
    let ready: Set<string> | undefined
    for (const scene of this.context.awake()) {
      for (const player of scene.room ? scene.visitors.present.keys() : []) {
        const name = copyName(scene.name, player)
        if (this.started.has(name) || this.starting.has(name)) continue
        ready ??= this.playersWithAvatars()
        if (ready.has(player)) this.start(scene, player)
      }
    }
    if (this.starting.size > 0) await Promise.all(this.starting.values())
  }

  /** Ends the copies of scenes that have been reloaded or unloaded. */
  prune(): void {
    for (const copy of this.started.values()) if (this.isOutdated(copy)) this.end(copy, 'its scene has ended')
  }

  /** The next `update` starts the copy again. `isAlone` gives it a thread to itself. */
  restart({ name }: Scene, isAlone: boolean): void {
    this.started.delete(name)
    this.again.set(name, isAlone)
  }

  private isOutdated({ baseName, room }: Scene): boolean {
    return this.context.scenes.get(baseName)?.room !== room
  }

  private start(scene: Scene, player: string): void {
    const { limits } = this.context
    if (this.started.size + this.starting.size >= limits.copies) {
      scene.room?.notice(`Some players get no copy of the scene until others leave: ${limitMessage(limits, 'copies')}.`)
      return
    }
    const name = copyName(scene.name, player)
    const { copy, started } = this.context.launch(scene, player, this.again.get(name) ?? false)
    this.again.delete(name)
    const join = (): void => {
      this.starting.delete(name)
      if (this.isOutdated(copy)) copy.end('its scene has ended')
      else if (!this.again.has(name)) {
        this.started.set(name, copy)
        this.context.onStarted(copy)
      }
    }
    this.starting.set(name, started.then(join))
  }

  private end(copy: Scene, reason: string): void {
    copy.end(reason)
    this.started.delete(copy.name)
  }

  /** A bundle asks who its player is while it loads, so the avatar has to be there first. */
  private playersWithAvatars(): Set<string> {
    const avatars = this.context.avatars()
    const entities = [...avatars.entitiesWith(ecs.AvatarBase.componentId)]
    return new Set(entities.flatMap((entity) => avatars.read(entity, ecs.PlayerIdentityData)?.address ?? []))
  }
}
