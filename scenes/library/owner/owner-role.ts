import { type Entity, EntityState, type IEngine, type LastWriteWinElementSetComponentDefinition } from '@dcl/ecs'
import { decode, encode, withDefaults } from '../../../crdt/codec.js'
import { DecodedLedger } from '../../../crdt/decoded-ledger.js'
import { GROW_ONLY } from '../../../crdt/mirror/types.js'
import type { ForeignWrite, Question } from '../../../proto/generated/scenelink/scene_communication.js'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import { LAST_CORE_COMPONENT, type ToScene } from '../../contract/link.js'
import type { KernelConnection, Role } from '../kernel-connection.js'
import { DeclaredShare, originOf } from './share.js'
import type { Share, ShareOptions } from './types.js'

type Writable = LastWriteWinElementSetComponentDefinition<unknown>

/** The most refused writes reported in a tick, so that a writer cannot use up the owner's `eventsPerTick`. */
const REFUSALS_REPORTED = 1024

/** Answers requests for this scene's entities, and applies other scenes' writes to its engine. */
export class OwnerRole implements Role {
  private readonly shares = new Map<number, DeclaredShare>()
  /** The ids of withdrawn shares. Each is kept for one more tick, to receive the events that release its entities. */
  private readonly withdrawn: number[] = []
  private lastShareId = 0
  private refusals = 0
  private questions: Question[] = []
  /** For custom components. The kernel keeps one for the core components, whose schemas it has. */
  private readonly decoded: DecodedLedger

  constructor(
    private readonly connection: KernelConnection,
    private readonly engine: IEngine,
  ) {
    connection.roles.push(this)
    const { decodedBytes = Number.POSITIVE_INFINITY } = connection.link.limits
    this.decoded = new DecodedLedger(decodedBytes, (entity, componentId) =>
      (engine.getComponentOrNull(componentId) as Writable | null)?.getOrNull(entity as Entity),
    )
  }

  share(options: ShareOptions): Share {
    const limit = this.connection.link.limits.shares
    if ([...this.shares.values()].filter(({ isWithdrawn }) => !isWithdrawn).length >= limit) {
      throw new ScenelinkError(
        'limit',
        `This scene has as many shares as it may (limit "shares"). Revoke one, or use "having".`,
      )
    }
    const share = new DeclaredShare(this.connection, ++this.lastShareId, options)
    this.shares.set(this.lastShareId, share)
    return share
  }

  begin(events: readonly ToScene[]): void {
    for (const event of events) {
      if (event.$case === 'question') {
        this.questions.push(event.question)
      } else if (event.$case === 'writes') {
        for (const write of event.writes.writes) this.consider(write, event.writes.scene)
      } else if (event.$case === 'holder') {
        for (const id of event.holder.shareIds) this.shares.get(id)?.setHolder(event.holder.entity, event.holder.scene)
      } else if (event.$case === 'shareMessage') {
        const { shareId, channel, json, scene = '' } = event.shareMessage
        this.shares.get(shareId)?.channels.deliver(channel, json, scene)
      }
    }
    for (const id of this.withdrawn.splice(0)) {
      this.shares.get(id)?.dropHolders()
      this.shares.delete(id)
    }
  }

  end(): void {
    this.refusals = 0
    this.decoded.endTick()
    for (const question of this.questions.splice(0)) {
      const answer = this.shares.get(question.shareId)?.answer(question)
      if (answer) this.connection.send({ $case: 'answer', answer })
    }
    for (const [id, share] of this.shares) {
      share.sent = 0
      if (share.isWithdrawn) this.withdrawn.push(id)
    }
  }

  private consider(write: ForeignWrite, scene: string): void {
    let reason: string | undefined
    try {
      reason = this.apply(write, scene)
    } catch (error) {
      this.connection.link.reportError(error)
      reason = 'the guard failed'
    }
    if (!reason || ++this.refusals > REFUSALS_REPORTED) return
    const { entity, componentId } = write
    this.connection.send({ $case: 'refusedWrite', refusedWrite: { scene, entity, componentId, reason } })
  }

  private apply(write: ForeignWrite, scene: string): string | undefined {
    const entity = write.entity as Entity
    const component = this.engine.getComponentOrNull(write.componentId) as Writable | null
    if (!component || Number(component.componentType) === GROW_ONLY) return 'the owner cannot write that component'
    if (!this.isAlive(entity)) return 'the entity is gone'

    const isDelete = write.value === undefined
    let value: unknown
    try {
      value = write.value && decode(component.schema, write.value)
    } catch {
      return 'the value does not fit the schema'
    }

    const tooLarge = write.componentId > LAST_CORE_COMPONENT && this.decoded.admit(entity, write.componentId, value)
    if (tooLarge) return tooLarge

    for (const id of write.shareIds) {
      const share = this.shares.get(id)
      // A write that waited for a busy owner can outlast its share, and must not get past that share's guard.
      if (!share) return 'its share has been withdrawn'
      const { guard } = share.options
      if (!guard) continue
      const given = value
      value = guard({ ...originOf(scene), entity, component, value })
      if (value === null) return 'the guard dropped it'
      // A guard that returns `true` in place of a value would otherwise write the component's defaults.
      const fits = value === undefined ? isDelete : typeof value === typeof (given ?? component.schema.create())
      if (!fits || value instanceof Promise) {
        throw invalid('guard() must return the value to apply, or null to drop it, and cannot be async.')
      }
    }

    if (value === undefined && isDelete) {
      component.deleteFrom(entity)
    } else {
      // Encoding throws now on a bad value, which would otherwise make the engine throw on every later tick.
      encode(component.schema, withDefaults(component.schema, value))
      component.createOrReplace(entity, value)
    }
    return undefined
  }

  /** An entity that was removed since the last update is not `Removed` yet, but has no components. */
  private isAlive(entity: Entity): boolean {
    const state = this.engine.getEntityState(entity)
    if (state !== EntityState.Unknown) return state === EntityState.UsedEntity
    return [...this.engine.componentsIter()].some((component) => component.has(entity))
  }
}
