import { FIRST_SCENE_NUMBER, numberOf } from '../../../crdt/entity.js'
import { type Change, ChangeList } from '../../../crdt/store/change-list.js'
import type { Store } from '../../../crdt/store/store.js'
import type { Scope } from '../../../crdt/store/subscription.js'
import { parentIn, TRANSFORM_ID } from '../../../crdt/transform.js'
import { Audience, ecs } from '../../../scenes/components.js'

/** The wallets that are shown an entity. Absent means everyone. */
type Players = ReadonlySet<string> | undefined

const NOBODY: Players = new Set()
const DECIDING_IDS = [Audience.componentId, TRANSFORM_ID, ecs.UiTransform.componentId]
const ORPHANED =
  'An entity whose parent has been removed is shown to no player, since that parent may have hidden it. Use removeEntityWithChildren(), or give it another parent.'

/** An entity that has an audience or a parent. `changedAt` is the latest commit that may have changed its audience. */
interface Node extends Change<Node> {
  readonly entity: number
  parents: number[]
  /** What `showTo` says of this very entity, and the same narrowed by all its ancestors. */
  own: Players
  players: Players
}

/** For each entity number, the id of an entity that may have changed for one player. */
export type Watch = Map<number, number>

/**
 * Who is shown which entity of one scene, following `showTo` down the trees of the world and of the UI. As a `Scope` it
 * is the entities that all players see. It reads the store lazily, and not at all in a scene that has never hidden anything.
 */
export class Audiences implements Scope {
  readonly key = 'everyone'
  private cursor = 0
  private readonly nodes = new Map<number, Node>()
  /** By the number of the parent. */
  private readonly children = new Map<number, Set<Node>>()
  private readonly moves = new ChangeList<Node>()
  private readonly watches = new Map<string, Watch>()

  constructor(
    private readonly store: Store,
    private readonly warn: (text: string) => void,
  ) {
    // If the store dropped one of these for the limit on kinds, something hidden would show.
    for (const componentId of DECIDING_IDS) store.allowKind(componentId)
  }

  includes(entity: number): boolean {
    return this.playersOf(entity) === undefined
  }

  *movedAfter(commit: number): Iterable<number> {
    for (let node = this.moves.firstAfter(commit); node; node = node.newer) yield node.entity
  }

  /** The players that an entity is restricted to, as of the latest `refresh`. */
  playersOf(entity: number): Players {
    const node = this.nodes.get(numberOf(entity))
    return node?.entity === entity ? node.players : undefined
  }

  /** All that one player is shown. Until the scene hides something, such readers share their batches with all others. */
  shownTo(player: string): Scope {
    const { store } = this
    return {
      get key() {
        return store.columns.has(Audience.componentId) ? player : ''
      },
      includes: (entity) => {
        this.refresh()
        return this.playersOf(entity)?.has(player) ?? true
      },
      movedAfter: (commit) => {
        this.refresh()
        return this.movedAfter(commit)
      },
    }
  }

  /** Starts to note the changes to what is restricted to one player. The caller empties the result as it reads it. */
  watch(player: string): Watch {
    this.refresh()
    const watch: Watch = new Map()
    for (const [number, { entity, players }] of this.nodes) if (players?.has(player)) watch.set(number, entity)
    this.watches.set(player, watch)
    return watch
  }

  unwatch(player: string, watch: Watch): void {
    if (this.watches.get(player) === watch) this.watches.delete(player)
  }

  /** Catches up with the store. Call it before asking anything. */
  refresh(): void {
    const { store, cursor } = this
    if (cursor === store.head || !store.columns.has(Audience.componentId)) return
    const stale = new Set<Node>()
    for (let death = store.deaths.firstAfter(cursor); death; death = death.newer) {
      const node = this.nodes.get(death.number)
      if (node && !store.isAlive(node.entity)) this.remove(node)
      for (const child of this.children.get(death.number) ?? []) stale.add(child)
    }
    for (let cell = store.changes.firstAfter(cursor); cell; cell = cell.newer) {
      const node = DECIDING_IDS.includes(cell.componentId) ? this.reread(cell.entity) : undefined
      if (node) stale.add(node)
      this.note(cell.entity, this.playersOf(cell.entity))
    }
    this.cursor = store.head
    this.inherit([...stale].filter((node) => this.nodes.get(numberOf(node.entity)) === node))
  }

  /** Reads an entity's audience and parents. Returns its node, if either may have changed. */
  private reread(entity: number): Node | undefined {
    const { store } = this
    if (numberOf(entity) < FIRST_SCENE_NUMBER) return undefined
    const transform = store.value(entity, TRANSFORM_ID)
    const both = [transform ? parentIn(transform) : 0, store.tryRead(entity, ecs.UiTransform)?.parent ?? 0]
    const parents = both.map((id) => id >>> 0).filter((parent) => numberOf(parent) >= FIRST_SCENE_NUMBER)
    const written = store.cell(entity, Audience.componentId)
    const known = this.nodes.get(numberOf(entity))
    const isAudienceNew = written !== undefined && written.changedAt > this.cursor
    if (!isAudienceNew && parents.join() === (known?.parents ?? []).join()) return undefined

    const node = known ?? { entity, parents: [], own: undefined, players: undefined, ...UNLISTED }
    this.nodes.set(numberOf(entity), node)
    this.link(node, parents)
    // An Audience that is deleted, as when its entity is about to go, shows the entity to nobody.
    const audience = store.tryRead(entity, Audience)
    node.own = !written || audience?.isEveryone ? undefined : new Set(audience?.players)
    return node
  }

  /** Works out the audiences of these nodes and of all below them. Each only narrows, so a ring of parents ends too. */
  private inherit(roots: Node[]): void {
    const before = new Map<Node, Players>(roots.map((node) => [node, node.players]))
    for (const node of before.keys()) for (const child of this.childrenOf(node)) before.set(child, child.players)
    for (const node of before.keys()) node.players = this.isOrphan(node) ? NOBODY : node.own

    const queue = new Set(before.keys())
    for (const node of queue) {
      queue.delete(node)
      const players = node.parents.reduce((some, parent) => intersect(some, this.playersOf(parent)), node.players)
      if (players === node.players) continue
      node.players = players
      for (const child of this.childrenOf(node)) queue.add(child)
    }

    for (const [node, former] of before) {
      if (former !== node.players) this.moves.touch(node, this.store.head)
      this.note(node.entity, former)
      this.note(node.entity, node.players)
    }
  }

  private isOrphan({ parents }: Node): boolean {
    const isOrphan = parents.some((parent) => this.store.isDeleted(parent))
    if (isOrphan) this.warn(ORPHANED)
    return isOrphan
  }

  private childrenOf({ entity }: Node): Iterable<Node> {
    return this.children.get(numberOf(entity)) ?? []
  }

  private link(node: Node, parents: number[]): void {
    for (const number of node.parents.map(numberOf)) {
      this.children.get(number)?.delete(node)
      if (this.children.get(number)?.size === 0) this.children.delete(number)
    }
    for (const number of parents.map(numberOf))
      this.children.set(number, (this.children.get(number) ?? new Set<Node>()).add(node))
    node.parents = parents
  }

  private remove(node: Node): void {
    this.note(node.entity, node.players)
    this.link(node, [])
    this.moves.remove(node)
    this.nodes.delete(numberOf(node.entity))
  }

  private note(entity: number, players: Players): void {
    if (!players) return
    const candidates = players.size < this.watches.size ? players : this.watches.keys()
    for (const player of candidates) if (players.has(player)) this.watches.get(player)?.set(numberOf(entity), entity)
  }
}

const UNLISTED = { changedAt: 0, older: undefined, newer: undefined }

/** Returns `some` itself if `others` takes nothing away from it. */
function intersect(some: Players, others: Players): Players {
  if (!some || !others || some === others) return some ?? others
  const common = new Set([...some].filter((player) => others.has(player)))
  return common.size === some.size ? some : common
}
