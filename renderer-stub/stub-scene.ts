import { isEqualAt } from '../crdt/bytes.js'
import { encode, encodeBriefly, withDefaults } from '../crdt/codec.js'
import { MessageWriter } from '../crdt/framing.js'
import { MirrorEngine } from '../crdt/mirror/engine.js'
import type { Changes } from '../crdt/mirror/replica.js'
import type { Component } from '../crdt/mirror/types.js'
import { ecs } from '../scenes/components.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'

/** For each component, the entities whose value changed or was deleted. */
export type News = Changes['changed']

export const NO_NEWS: News = new Map()

/** The components on which poses and colliders depend. */
const LAYOUT_IDS = [
  ecs.Transform,
  ecs.MeshCollider,
  ecs.GltfContainer,
  ecs.Billboard,
  ecs.AvatarAttach,
  ecs.PlayerIdentityData,
].map(({ componentId }) => componentId)
const MOST_WARNINGS = 100
const LONGEST_WARNING = 2000

export function joinNews(earlier: News, later: News): News {
  const joined = new Map(earlier)
  for (const [componentId, entities] of later)
    joined.set(componentId, new Set([...(earlier.get(componentId) ?? []), ...entities]))
  return joined
}

/** The stub's copy of one scene's CRDT state until the scene is reset, with the stub's writes not yet pushed. */
export class StubScene {
  readonly engine: MirrorEngine
  /** A revision counter that rises whenever a Transform or a collider changes, so that cached poses are dropped. */
  layout = 0
  private readonly unsent = new MessageWriter()
  private readonly scratch = new MessageWriter()
  private isGathering = false
  private readonly warned = new Set<string>()
  private readonly warnings: string[] = []

  /** A player's writes are input and no part of the scene, so with `isPlayers` they are sent and not kept. */
  constructor(
    readonly info: SceneInfo,
    private readonly isPlayers = false,
  ) {
    // The kernel has checked the framing, and a value that does not decode reads as absent.
    this.engine = new MirrorEngine({ name: () => info.name, onError() {}, onMessageError() {} })
    this.engine.replica.tracksValues = true
  }

  receive(bytes: Uint8Array): News {
    this.engine.replica.feed(bytes)
    const news = this.takeNews()
    if (LAYOUT_IDS.some((componentId) => news.has(componentId))) this.layout++
    return news
  }

  takeNews(): News {
    return this.engine.replica.takeChanges()?.changed ?? NO_NEWS
  }

  read<T>(entity: number, component: Component<T>): T | undefined {
    return this.engine.replica.tryRead(entity, component)
  }

  /** Whether any entity has or had this component. */
  uses({ componentId }: Component): boolean {
    return this.engine.replica.columns.has(componentId)
  }

  /** The whole state, as if it were new. */
  everything(): News {
    const { replica } = this.engine
    return new Map(Array.from(replica.columns.keys(), (id) => [id, new Set(replica.entitiesWith(id))]))
  }

  /** Has a line written to the scene's log, once. */
  warn(fullText: string): void {
    const text = fullText.slice(0, LONGEST_WARNING)
    if (this.warned.has(text) || this.warned.size >= MOST_WARNINGS) return
    this.warned.add(text)
    this.warnings.push(this.warned.size < MOST_WARNINGS ? text : 'The stub has more warnings than it shows.')
  }

  takeWarnings(): string[] {
    return this.warnings.splice(0)
  }

  /** The entities that have this component or once had it. */
  holdersOf({ componentId }: Component): number[] {
    return Array.from(this.engine.replica.columns.get(componentId)?.cells.values() ?? [], ({ entity }) => entity)
  }

  /** Writes a last-writer-wins component. An unchanged value is skipped, unless `always` is set. */
  put<T>(entity: number, { componentId, schema }: Component<T>, value: Partial<T>, { always = false } = {}): void {
    const { memory, written } = encodeBriefly(schema, withDefaults(schema, value))
    const former = this.engine.replica.cell(entity, componentId)
    if (!always && former?.length === written && isEqualAt(former.block, former.offset, memory, 0, written)) return
    this.scratch.putFrom(entity, componentId, this.stamp(entity, componentId), memory, 0, written)
    this.record()
  }

  /** Applies all the writes of `work` in one go, which is far quicker. It must neither read nor write a value again. */
  together(work: () => void): void {
    this.isGathering = true
    try {
      work()
    } finally {
      this.isGathering = false
      this.record()
    }
  }

  delete(entity: number, { componentId }: Component): void {
    if (!this.engine.replica.has(entity, componentId)) return
    this.scratch.write(entity, componentId, this.stamp(entity, componentId), undefined)
    this.record()
  }

  /** `moreFields` are encoded fields for the kernel, which the component's schema lacks. */
  append<T>(entity: number, { componentId, schema }: Component<T>, value: T, moreFields?: Uint8Array): void {
    const bytes = encode(schema, value)
    this.scratch.append(entity, componentId, moreFields ? Uint8Array.of(...bytes, ...moreFields) : bytes)
    this.record()
  }

  takeUnsent(): Uint8Array {
    return this.unsent.take()
  }

  /** The timestamp for a write that is about to be made. */
  private stamp(entity: number, componentId: number): number {
    if (componentId === ecs.Transform.componentId) this.layout++
    return this.engine.replica.nextTimestamp(entity, componentId)
  }

  /** Takes the writes in `scratch`. The kernel does not echo them, so they are applied here too. */
  private record(): void {
    if (this.isGathering || this.scratch.size === 0) return
    const messages = this.scratch.take()
    if (!this.isPlayers) this.engine.replica.feed(messages)
    this.unsent.framed(messages)
  }
}
