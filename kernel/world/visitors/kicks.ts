import type { Limits } from '../../limits.js'

export interface Kick {
  readonly scene: string
  readonly player: string
  readonly reason: string
  /** The kernel time at which the player may return. */
  readonly until: number
}

const LONGEST_REASON = 500
const NONE: ReadonlyMap<string, Kick> = new Map()

/** Who has to stay out of which scene. Kicks are kept by the scene's name, so they outlast a reload. */
export class Kicks {
  /** By scene, then by wallet, oldest first. */
  private readonly all = new Map<string, Map<string, Kick>>()

  /** `onChange` is called when a kick begins and when it ends. */
  constructor(
    private readonly limits: Limits,
    private readonly now: () => number,
    private readonly onChange: (player: string) => void,
  ) {}

  add(scene: string, player: string, reason: string): void {
    const kicks = this.all.get(scene) ?? new Map<string, Kick>()
    // A copy, because V8 keeps the whole of a string for as long as a slice of it lives.
    const short = structuredClone(reason.slice(0, LONGEST_REASON))
    kicks.delete(player)
    this.all.set(scene, kicks.set(player, { scene, player, reason: short, until: this.now() + this.limits.kickMs }))
    this.onChange(player)
  }

  /** The kicks of one scene that still hold. Past the limit on their number, the oldest end early. */
  of(scene: string): ReadonlyMap<string, Kick> {
    const kicks = this.all.get(scene)
    for (const { player, until } of kicks?.values() ?? []) {
      if (until > this.now() && (kicks?.size ?? 0) <= this.limits.kicks) break
      kicks?.delete(player)
      queueMicrotask(() => this.onChange(player))
    }
    if (kicks?.size === 0) this.all.delete(scene)
    return kicks ?? NONE
  }
}
