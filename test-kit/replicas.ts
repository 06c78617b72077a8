import { NO_BYTES } from '../crdt/bytes.js'
import { MirrorEngine } from '../crdt/mirror/engine.js'
import { EVERYTHING } from '../crdt/store/filter.js'
import { Subscription } from '../crdt/store/subscription.js'
import type { PairingEvent } from '../kernel/events.js'
import type { Scene } from '../kernel/world/scene.js'
import type { World } from '../kernel/world/world.js'

export interface SeenMirror extends Pick<PairingEvent, 'owner' | 'status' | 'grant'> {
  readonly engine: MirrorEngine
}

export function createEngine(name: string): MirrorEngine {
  return new MirrorEngine({ name: () => name, onError() {}, onMessageError() {} })
}

function feed(engine: MirrorEngine, bytes: Uint8Array, reset: boolean): void {
  engine.feed(bytes, { reset })
  engine.announce()
}

/** Readable copies of each scene's store, and of each mirror from the very bytes that its scene was given. */
export class Replicas {
  private readonly stores = new Map<string, { subscription: Subscription; engine: MirrorEngine }>()
  private readonly mirrors = new Map<string, Map<number, SeenMirror>>()

  constructor(private readonly world: World) {
    this.follow(world.avatars)
    world.events.on('scene', ({ name, status }) => {
      if (status === 'running') this.follow(world.sceneNamed(name))
    })
    world.events.on('copy', (copy) => this.follow(copy))
    world.events.on('pairing', ({ requester, id, owner, status, grant }) => {
      const mirrors = this.mirrors.get(requester)
      const former = mirrors?.get(id)
      const engine = former?.engine ?? createEngine(owner)
      if (status === 'closed') feed(engine, NO_BYTES, true)
      if (status !== 'refused') mirrors?.set(id, { engine, owner, status, grant: grant ?? former?.grant })
    })
    world.events.on('feeds', ({ scene, feeds }) => {
      for (const { pairingId, bytes, reset } of feeds) {
        const engine = this.mirrors.get(scene.name)?.get(pairingId)?.engine
        if (engine) feed(engine, bytes, reset)
      }
    })
  }

  /** Called on every tick, so that no appended value falls off a log unread. */
  update(): void {
    for (const name of this.stores.keys()) this.storeOf(name)
  }

  storeOf(name: string): MirrorEngine | undefined {
    if (!this.world.find(name)) this.stores.delete(name)
    const { subscription, engine } = this.stores.get(name) ?? {}
    const batch = subscription?.pull()
    if (engine && batch) feed(engine, batch.bytes, batch.reset)
    return engine
  }

  /** A requester's open mirrors of an owner, in the order of their grants, or else the last mirror that was closed. */
  mirrorsOf(requester: string, owner: string): SeenMirror[] {
    const all = [...(this.mirrors.get(requester)?.values() ?? [])].filter((mirror) => mirror.owner === owner)
    const open = all.filter(({ status }) => status !== 'closed')
    return open.length > 0 ? open : all.slice(-1)
  }

  private follow(scene: Scene): void {
    const subscription = new Subscription(scene.store, EVERYTHING)
    this.stores.set(scene.name, { subscription, engine: createEngine(scene.name) })
    this.mirrors.set(scene.name, new Map())
  }
}
