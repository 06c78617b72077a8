import { NO_BYTES } from '../../../crdt/bytes.js'
import { formatEntity, numberOf } from '../../../crdt/entity.js'
import { MirrorEngine } from '../../../crdt/mirror/engine.js'
import { Listeners } from '../../../crdt/mirror/listeners.js'
import type { Component, ForeignEntity, MirrorComponent, Readings, Unsubscribe } from '../../../crdt/mirror/types.js'
import { TRANSFORM_ID, type Vector } from '../../../crdt/transform.js'
import type { Clause, RequestEntitiesUpdatesResponse } from '../../../proto/generated/scenelink/scene_communication.js'
import { ScenelinkError, tooLarge } from '../../contract/errors.js'
import type { Feed } from '../../contract/link.js'
import type { KernelConnection } from '../kernel-connection.js'
import { timedMirrorSystem } from '../timings/recording.js'
import { MirrorMessaging } from './messaging.js'
import { ACCESS_MODES, type AccessMode, type Grant, type Mirror, type MirrorStatus } from './types.js'
import { scenePosition } from './world-position.js'

export class PairedMirror implements Mirror {
  scene = ''
  grant: Grant = { from: 0, to: 0, componentIds: [], mode: 'read' }
  status: MirrorStatus = 'stale'
  error: ScenelinkError | undefined
  origin: Vector = { x: 0, y: 0, z: 0 }
  readonly engine: MirrorEngine
  /** The owner is behind with this mirror's writes. New ones stay pending, and go as their latest values. */
  isCongested = false

  private clauses: readonly Clause[] = []
  /** The components that the scene has read through this mirror, so that each is warned about at most once. */
  private readonly read = new Set<Component>()
  /** Created on first use, since most mirrors never send a message or take ownership. */
  private openMessaging: MirrorMessaging | undefined
  private readonly systems: Listeners<[number]>
  private readonly statusListeners: Listeners<[MirrorStatus]>
  private readonly missedListeners: Listeners<[]>

  constructor(
    readonly connection: KernelConnection,
    private readonly pairingId: number,
    private readonly askedMode: AccessMode,
  ) {
    const { reportError, warn } = connection.link
    this.engine = new MirrorEngine({
      name: () => this.scene,
      onError: reportError,
      onMessageError: (reason) => warn(`Dropped bad bytes from "${this.scene}": ${reason}.`),
      refuseWrite: (entity, component) => this.refuseWrite(entity, component),
    })
    this.engine.changeListeners.add(({ left }) => {
      for (const entity of left.keys()) this.openMessaging?.releaseLeaving(entity)
    })
    this.systems = new Listeners(reportError)
    this.statusListeners = new Listeners(reportError)
    this.missedListeners = new Listeners(reportError)
  }

  getEntitiesWith<C extends [Component, ...Component[]]>(...components: C): Iterable<[ForeignEntity, ...Readings<C>]> {
    const query = this.engine.getEntitiesWith<C>(...components)
    for (const component of components) this.noteReading(component)
    return query
  }

  getComponent<C extends Component>(component: C): MirrorComponent<C> {
    const view = this.engine.getComponent(component)
    this.noteReading(component)
    return view
  }

  worldPosition(entity: ForeignEntity): Vector {
    if (!this.grant.componentIds.includes(TRANSFORM_ID)) {
      throw new ScenelinkError('denied', `worldPosition() needs Transform, which the grant from "${this.scene}" lacks.`)
    }
    const { x, y, z } = scenePosition(entity, (each) => this.engine.bytesOf(each, TRANSFORM_ID))
    return { x: this.origin.x + x, y: this.origin.y + y, z: this.origin.z + z }
  }

  onEnter(callback: (entity: ForeignEntity) => void): Unsubscribe {
    return this.engine.onEnter(callback)
  }

  onLeave(callback: (entity: ForeignEntity) => void): Unsubscribe {
    return this.engine.onLeave(callback)
  }

  onStatus(callback: (status: MirrorStatus) => void): Unsubscribe {
    return this.statusListeners.add(callback)
  }

  onMissedEvents(callback: () => void): Unsubscribe {
    return this.missedListeners.add(callback)
  }

  addSystem(system: (dt: number) => void): Unsubscribe {
    return this.systems.add(timedMirrorSystem(system))
  }

  takeOwnership(entity: ForeignEntity): Promise<boolean> {
    return this.messaging.take(entity)
  }

  releaseOwnership(entity: ForeignEntity): void {
    if (this.status !== 'live') return
    // Pending writes are sent before the release, so that the owner still takes them as the holder's.
    this.propose()
    this.messaging.release(entity)
  }

  onOwnership(callback: (entity: ForeignEntity, held: boolean) => void): Unsubscribe {
    return this.messaging.ownershipListeners.add(callback)
  }

  send(channel: string, value?: unknown): Promise<boolean> {
    if (!this.hasChannel(channel)) {
      const fix = `Add it to "channels" in the shareEntities() of "${this.scene}".${this.permissionHint}`
      throw new ScenelinkError('denied', `"${this.scene}" has not granted the channel "${channel}". ${fix}`)
    }
    // Earlier ticks' writes arrive before a message.
    if (this.isCongested) this.propose()
    return this.messaging.send(channel, value)
  }

  onMessage<T>(channel: string, callback: (value: T) => void): Unsubscribe {
    return this.messaging.channels.listen(channel, (value) => callback(value as T))
  }

  close(): void {
    this.closeWith(undefined)
  }

  private closeWith(error: ScenelinkError | undefined): void {
    if (this.status === 'closed') return
    this.propose()
    this.connection.send({ $case: 'close', close: { pairingId: this.pairingId } })
    this.end(error)
  }

  /** Whether a message or ownership request still awaits its receipt, which comes even after the mirror closes. */
  get isWaiting(): boolean {
    return this.openMessaging?.isWaiting ?? false
  }

  hasChannel(channel: string): boolean {
    return this.clauses.some(({ channels }) => channels.includes(channel))
  }

  mayWrite(entity: number, componentId: number): boolean {
    const number = numberOf(entity)
    return this.clauses.some(
      (it) => number >= it.entityFrom && number <= it.entityTo && it.writableIds.includes(componentId),
    )
  }

  regrant({ owner, entityFrom, entityTo, componentIds, mode, clauses }: RequestEntitiesUpdatesResponse): void {
    this.scene = owner?.name ?? this.scene
    this.origin = owner?.origin ?? this.origin
    this.clauses = clauses
    const unsigned = componentIds.map((id) => id >>> 0)
    this.grant = { from: entityFrom, to: entityTo, componentIds: unsigned, mode: ACCESS_MODES[mode as 0 | 1] }
  }

  /** Applies an update from the owner, and returns a function that runs the scene's callbacks for it. */
  feed({ bytes, reset, settled, missedEvents }: Feed): () => void {
    if (this.status === 'closed') return () => {}
    const isBack = reset && this.status === 'stale'
    if (isBack) this.status = 'live'
    this.engine.feed(bytes, { reset, settled })
    const { mirrorBytes = Number.POSITIVE_INFINITY } = this.connection.link.limits
    if (this.engine.replica.bytes > mirrorBytes) return () => this.closeWith(tooLarge(this.scene, mirrorBytes))
    return () => {
      if (isBack && this.status === 'live') this.statusListeners.emit('live')
      this.engine.announce()
      if (missedEvents) this.missedListeners.emit()
    }
  }

  runSystems(dt: number): void {
    if (this.status !== 'closed') this.systems.emit(dt)
  }

  /** Sends the pending writes to the owner, or undoes them if the mirror is not live. */
  propose(): void {
    if (this.engine.pendingWrites.isEmpty) return
    if (this.status !== 'live') {
      this.undoPendingWrites()
      return
    }
    const proposal = this.engine.pendingWrites.propose()
    if (proposal) this.connection.send({ $case: 'proposal', proposal: { pairingId: this.pairingId, ...proposal } })
  }

  goStale(): void {
    if (this.status !== 'live') return
    this.status = 'stale'
    this.undoPendingWrites()
    this.openMessaging?.dropOwnership()
    if (this.status === 'stale') this.statusListeners.emit('stale')
  }

  end(error: ScenelinkError | undefined): void {
    if (this.status === 'closed') return
    this.status = 'closed'
    this.error = error
    this.openMessaging?.dropOwnership()
    this.engine.feed(NO_BYTES, { reset: true })
    this.engine.announce()
    this.statusListeners.emit('closed')
  }

  get messaging(): MirrorMessaging {
    this.openMessaging ??= new MirrorMessaging(this.connection, this.pairingId, this)
    return this.openMessaging
  }

  /** Only a scene outside a kernel, which has no name, asks as a player. */
  private get permissionHint(): string {
    return this.connection.link.scene.name ? '' : ' If it is there, this player lacks the permission that it "needs".'
  }

  /** Warns once of reading a component outside the grant. That is no error, since the owner may widen the grant. */
  private noteReading(component: Component): void {
    if (this.read.has(component)) return
    this.read.add(component)
    if (this.grant.componentIds.includes(component.componentId)) return
    const fix = `Add it to "components", both in the request and in the share.`
    this.connection.link.warn(
      `The grant from "${this.scene}" lacks ${component.componentName}, so no entity has it. ${fix}`,
    )
  }

  private undoPendingWrites(): void {
    this.engine.pendingWrites.discard()
    this.engine.feed(NO_BYTES)
    this.engine.announce()
  }

  private refuseWrite(entity: number, { componentId, componentName }: Component): Error | undefined {
    if (this.status !== 'closed' && this.mayWrite(entity, componentId)) return undefined
    const owner = `"${this.scene}"`
    const deny = (message: string): Error => new ScenelinkError('denied', message)
    if (this.status === 'closed') return deny(`The mirror of ${owner} is closed. Call requestEntities() for a new one.`)
    if (this.askedMode === 'read')
      return deny(`The mirror of ${owner} is read-only. Pass mode: 'write' to requestEntities().`)
    const what = `${componentName} of entity ${formatEntity(entity)}`
    const fix = `Add it to "writable" in the share of ${owner}.${this.permissionHint}`
    return deny(`${owner} does not share ${what} for writing. ${fix}`)
  }
}
