import type { Claim } from '../../proto/generated/scenelink/cluster.js'
import { LoadError } from '../loading/load-error.js'
import type { LocalOwner } from '../sharing/owner/local-owner.js'
import type { Scene } from '../world/scene.js'
import type { World } from '../world/world.js'
import type { RemoteOwner } from './mirrors/remote-pairings.js'

/** Another kernel, as the source of claims. A claim says that a kernel runs a scene of some name. */
export interface Claimant {
  readonly id: string
  readonly name: string | undefined
  /** Resolves once everything that the other kernel has sent so far has arrived, or that kernel is gone. */
  catchUp(): Promise<void>
}

export interface RemoteClaim {
  readonly kernel: Claimant
  readonly since: number
  readonly owner: RemoteOwner
}

export interface LocalClaim {
  readonly scene: Scene
  readonly epoch: number
  /** When a scene of this name was first loaded here. A reload keeps the time, and so keeps the claim's rank. */
  readonly loadedAt: number
}

const FIX = 'Stop one, or give it another name by its folder or by "scenelink.name" in its scene.json'

/**
 * Decides which kernel's scene owns each name. Every kernel ranks the claims to a name in the same way, oldest first,
 * so they agree without a vote. A kernel that loses stops its own scene.
 */
export class Directory {
  /** The scenes running here, by name. The map is replaced on each change, so peers compare it by identity. */
  local: ReadonlyMap<string, LocalClaim> = new Map()
  private readonly remote = new Map<string, RemoteClaim[]>()
  private readonly loadedAt = new Map<string, number>()
  private lastEpoch = 0

  constructor(
    private readonly world: World,
    private readonly self: { readonly id: string; readonly reachableSince: number },
    private readonly now: () => number,
  ) {}

  /** The claims of other kernels that own their names, and so the remote scenes that requesters here can find. */
  get elsewhere(): RemoteClaim[] {
    return [...this.remote.keys()].flatMap((name) => this.holderOf(name) ?? [])
  }

  holderOf(name: string): RemoteClaim | undefined {
    const owner = this.world.broker.ownerOf(name)
    return this.remote.get(name)?.find((claim) => claim.owner === owner)
  }

  ownerOf(name: string, epoch: number): LocalOwner | undefined {
    const claim = this.local.get(name)
    return claim?.epoch === epoch && claim.scene.stopped === undefined ? claim.scene.owner : undefined
  }

  /** The claim as sent to peers. It dates from the last return to NATS, so it loses to one made during the outage. */
  describe({ scene, epoch, loadedAt }: LocalClaim): Claim {
    return { scene: scene.info, life: epoch, since: Math.max(loadedAt, this.self.reachableSince) }
  }

  /** Rejects if a kernel that still answers runs a scene of this name. */
  async admit(name: string): Promise<void> {
    await this.holderOf(name)?.kernel.catchUp()
    const holder = this.holderOf(name)?.kernel.name
    if (holder !== undefined)
      throw new LoadError(`A scene named "${name}" already runs on the kernel "${holder}". ${FIX}.`)
  }

  /** Updates `local` from the scenes that are running here, and decides again who owns each contested name. */
  refresh(): void {
    const { scenes } = this.world
    const running = [...scenes.values()].filter(({ hosted, stopped }) => hosted && stopped === undefined)
    for (const name of this.loadedAt.keys()) if (!scenes.has(name)) this.loadedAt.delete(name)
    const former = this.local
    if (running.length === former.size && running.every((scene) => former.get(scene.name)?.scene === scene)) return

    this.local = new Map(running.map((scene) => [scene.name, this.claimFor(scene)]))
    for (const name of new Set([...former.keys(), ...this.local.keys()])) if (this.remote.has(name)) this.settle(name)
  }

  add(claim: RemoteClaim): void {
    const { name } = claim.owner.info
    this.remote.set(name, [...(this.remote.get(name) ?? []), claim])
    this.refresh()
    this.settle(name)
  }

  remove(claim: RemoteClaim): void {
    const { name } = claim.owner.info
    const others = this.remote.get(name)?.filter((other) => other !== claim) ?? []
    if (others.length > 0) this.remote.set(name, others)
    else this.remote.delete(name)
    this.world.broker.withdraw(claim.owner)
    this.settle(name)
  }

  private claimFor(scene: Scene): LocalClaim {
    const known = this.local.get(scene.name)
    if (known?.scene === scene) return known
    const loadedAt = this.loadedAt.get(scene.name) ?? this.now()
    this.loadedAt.set(scene.name, loadedAt)
    return { scene, epoch: ++this.lastEpoch, loadedAt }
  }

  private settle(name: string): void {
    const [best] = (this.remote.get(name) ?? []).toSorted(bySeniority)
    if (!best) return
    const own = this.local.get(name)
    if (own && own.scene.stopped === undefined) {
      if (bySeniority({ since: this.describe(own).since, kernel: this.self }, best) < 0) return
      own.scene.end(`a scene of the same name runs on the kernel "${best.kernel.name}", which had it first. ${FIX}`)
      this.loadedAt.delete(name)
      this.world.onStopped(own.scene)
    }
    this.world.broker.offer(best.owner)
  }
}

type Rank = { since: number; kernel: { id: string } }

function bySeniority(a: Rank, b: Rank): number {
  return a.since - b.since || (a.kernel.id < b.kernel.id ? -1 : 1)
}
