import { type Entity, engine } from '@dcl/ecs'
import { compareValues } from '../../../crdt/bytes.js'
import type { Changes } from '../../../crdt/mirror/replica.js'
import type { ForeignEntity, Unsubscribe } from '../../../crdt/mirror/types.js'
import { parentIn, reframed, TRANSFORM_ID, type Vector } from '../../../crdt/transform.js'
import { invalid } from '../../contract/errors.js'
import type { Link } from '../../contract/link.js'
import { checkKeys } from '../../contract/options.js'
import { sceneInfoOf } from '../../contract/scene-info.js'
import { PairedMirror } from '../requester/mirror.js'
import type { Mirror } from '../requester/types.js'
import { EnginePort, type LocalEdits } from './engine-port.js'
import { allocatedIds, componentsOf, fixedIds, type LocalIds } from './local-ids.js'

export interface MapOptions {
  /** Maps entity number `grant.from + n` to `at + n`. Default: ids from `engine.addEntity()`. */
  at?: number
  /** A local entity for the roots to hang from, to move or scale the whole. Default: the scene's root. */
  parent?: Entity
}

export interface Mapping {
  toLocal(entity: ForeignEntity): Entity | undefined
  toForeign(entity: Entity): ForeignEntity | undefined
  /** Removes the mapped entities. The mirror stays open. */
  close(): void
}

let sharedPort: EnginePort | undefined

/** Makes a mirror's entities appear in this scene's own engine, where its systems and its renderer see them. */
export function mapEntities(mirror: Mirror, options: MapOptions = {}): Mapping {
  checkKeys('mapEntities()', options, ['at', 'parent'])
  if (!(mirror instanceof PairedMirror)) throw invalid('mapEntities() takes a mirror. Did you await requestEntities()?')
  if (mirror.status === 'closed') throw invalid(`mapEntities(): the mirror of "${mirror.scene}" is closed.`)
  const ids = options.at === undefined ? allocatedIds() : fixedIds(options.at, mirror.grant, mirror.scene)
  sharedPort ??= new EnginePort()
  return new EntityMapping(mirror, ids, options.parent ?? engine.RootEntity, sharedPort, mirror.connection.link)
}

class EntityMapping implements Mapping, LocalEdits {
  private readonly locals = new Map<number, Entity>()
  private readonly foreigns = new Map<Entity, number>()
  /** Parents and children by foreign id, so that a child's Transform is redone when its parent enters or leaves. */
  private readonly parents = new Map<number, number>()
  private readonly children = new Map<number, Set<number>>()
  /** Local edits that the owner will not take, to be undone before the next update. */
  private toUndo: [foreign: number, componentId: number][] = []
  private readonly localOrigin: Vector
  private readonly subscriptions: Unsubscribe[]

  constructor(
    private readonly mirror: PairedMirror,
    private readonly ids: LocalIds,
    private readonly root: Entity,
    private readonly port: EnginePort,
    private readonly link: Link,
  ) {
    this.localOrigin = sceneInfoOf(link.scene).origin
    mirror.engine.replica.tracksValues = true
    this.subscriptions = [
      mirror.engine.changeListeners.add((changes) => this.follow(changes)),
      mirror.addSystem(() => this.undo()),
      mirror.onStatus((status) => status === 'closed' && this.close()),
    ]
    try {
      const present = mirror.engine.replica.entities()
      for (const foreign of present) this.enter(foreign)
      for (const foreign of present) this.copyAll(foreign)
      port.flush()
    } catch (error) {
      this.close()
      throw error
    }
  }

  toLocal(entity: ForeignEntity): Entity | undefined {
    return this.locals.get(entity)
  }

  toForeign(entity: Entity): ForeignEntity | undefined {
    return this.foreigns.get(entity) as ForeignEntity | undefined
  }

  close(): void {
    for (const unsubscribe of this.subscriptions.splice(0)) unsubscribe()
    for (const foreign of this.locals.keys()) this.leave(foreign)
    this.ids.close()
    this.port.flush()
  }

  onWrite(local: Entity, componentId: number, value: Uint8Array | undefined): void {
    const foreign = this.foreigns.get(local)
    // Components outside the grant are the scene's own additions.
    if (foreign === undefined || !this.mirror.grant.componentIds.includes(componentId)) return
    const mirrored = this.mirror.engine.bytesOf(foreign, componentId)
    const isTransform = componentId === TRANSFORM_ID
    if (compareValues(value, mirrored && isTransform ? this.inLocalFrame(mirrored) : mirrored) === 0) return

    if (this.mirror.mayWrite(foreign, componentId)) {
      const bytes = value && isTransform ? this.inOwnerFrame(value, mirrored) : value
      if (bytes || !value) this.mirror.engine.pendingWrites.write(foreign, componentId, { bytes })
      else this.refuse(foreign, componentId, 'its parent is an entity that the owner does not have')
    } else if (mirrored) {
      this.refuse(foreign, componentId, 'it is not granted for writing')
    }
  }

  /** Called when the scene removes a mapped entity, which is mapped again only if it re-enters the mirror. */
  onRemove(local: Entity): void {
    const foreign = this.foreigns.get(local)
    if (foreign === undefined) return
    this.unlink(foreign, local)
    this.port.remove(local)
    for (const child of this.children.get(foreign) ?? []) this.toUndo.push([child, TRANSFORM_ID])
  }

  private follow({ left, entered, changed, appended }: Changes): void {
    for (const foreign of left.keys()) this.leave(foreign)
    for (const foreign of entered) this.attempt(() => this.enter(foreign))
    for (const [componentId, entities] of changed) for (const foreign of entities) this.copy(foreign, componentId)
    for (const parent of [...left.keys(), ...entered]) {
      for (const child of [...(this.children.get(parent) ?? [])]) this.copy(child, TRANSFORM_ID)
    }
    for (const { entity, componentId, value } of appended) this.append(entity, componentId, value)
    this.port.flush()
  }

  private enter(foreign: number): void {
    if (this.locals.has(foreign)) return
    const local = this.ids.take(foreign)
    this.locals.set(foreign, local)
    this.foreigns.set(local, foreign)
    this.port.watched.set(local, this)
  }

  private leave(foreign: number): void {
    const local = this.locals.get(foreign)
    if (local === undefined) return
    this.unlink(foreign, local)
    if (!this.ids.areKept) {
      this.port.remove(local)
      return
    }
    const componentIds = new Set([...componentsOf(local), ...this.mirror.engine.replica.columns.keys()])
    for (const componentId of componentIds) this.port.write(local, componentId, undefined)
  }

  private unlink(foreign: number, local: Entity): void {
    this.locals.delete(foreign)
    this.foreigns.delete(local)
    this.port.watched.delete(local)
    this.setParent(foreign, 0)
  }

  private copyAll(foreign: number): void {
    const { replica } = this.mirror.engine
    for (const componentId of replica.columns.keys()) {
      if (this.mirror.engine.bytesOf(foreign, componentId)) this.copy(foreign, componentId)
      for (const value of replica.setOf(foreign, componentId)) this.append(foreign, componentId, value)
    }
  }

  private copy(foreign: number, componentId: number): void {
    const local = this.locals.get(foreign)
    if (local === undefined) return
    const value = this.mirror.engine.bytesOf(foreign, componentId)
    const isTransform = componentId === TRANSFORM_ID
    if (isTransform) this.setParent(foreign, value ? parentIn(value) : 0)
    this.attempt(() => this.port.write(local, componentId, value && isTransform ? this.inLocalFrame(value) : value))
  }

  private append(foreign: number, componentId: number, value: Uint8Array): void {
    const local = this.locals.get(foreign)
    if (local !== undefined) this.attempt(() => this.port.append(local, componentId, value))
  }

  /** The owner's Transform for this scene. Without a mapped parent, it hangs from `root` and shifts between origins. */
  private inLocalFrame(transform: Uint8Array): Uint8Array {
    const parent = this.locals.get(parentIn(transform))
    if (parent !== undefined) return reframed(transform, parent)
    return reframed(transform, this.root, { from: this.mirror.origin, to: this.localOrigin })
  }

  private inOwnerFrame(transform: Uint8Array, mirrored: Uint8Array | undefined): Uint8Array | undefined {
    const localParent = parentIn(transform) as Entity
    const parent = this.foreigns.get(localParent)
    if (parent !== undefined) return reframed(transform, parent)
    if (localParent !== this.root) return undefined
    const formerParent = mirrored ? parentIn(mirrored) : 0
    const hiddenParent = this.locals.has(formerParent) ? 0 : formerParent
    return reframed(transform, hiddenParent, { from: this.localOrigin, to: this.mirror.origin })
  }

  private setParent(child: number, parent: number): void {
    const former = this.parents.get(child) ?? 0
    if (former === parent) return
    this.children.get(former)?.delete(child)
    if (this.children.get(former)?.size === 0) this.children.delete(former)
    this.parents.delete(child)
    if (parent === 0) return
    this.parents.set(child, parent)
    this.children.set(parent, (this.children.get(parent) ?? new Set<number>()).add(child))
  }

  private refuse(foreign: number, componentId: number, reason: string): void {
    const name = engine.getComponentOrNull(componentId)?.componentName
    this.link.warn(`A change to ${name} of an entity mapped from "${this.mirror.scene}" is undone: ${reason}.`)
    this.toUndo.push([foreign, componentId])
  }

  private undo(): void {
    for (const [foreign, componentId] of this.toUndo.splice(0)) this.copy(foreign, componentId)
    this.port.flush()
  }

  /** Reports an error without throwing, so that one entity that cannot be mapped does not stop the others. */
  private attempt(action: () => void): void {
    try {
      action()
    } catch (error) {
      this.link.reportError(error)
    }
  }
}
