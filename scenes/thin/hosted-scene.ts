import { FIRST_SCENE_NUMBER, numberOf } from '../../crdt/entity.js'
import { APPEND, DELETE_ENTITY, MessageReader, PUT } from '../../crdt/framing.js'
import type { ExplorerEntities } from './explorer-entities.js'
import { withReferences } from './references.js'
import { report } from './report.js'

interface Pair {
  /** The kernel's id. */
  readonly hosted: number
  /** The explorer's id. Absent once the entity is deleted. */
  local: number | undefined
}

/** Shows a hosted scene in the explorer, under ids of its own: a reloaded scene uses ids again, which an explorer cannot. */
export class HostedScene {
  /** By the kernel's entity number, for the latest version of each. */
  private readonly pairs = new Map<number, Pair>()
  private readonly hostedIds = new Map<number, number>()
  private readonly reserved = new Set<number>()
  /** Stands for every deleted entity that a value still names. It never has a component. */
  private readonly nothing: number

  constructor(private readonly entities: ExplorerEntities) {
    this.nothing = entities.add()
  }

  /** Applies messages in their order. The kernel has settled all conflicts, so their timestamps are of no use. */
  apply(data: Uint8Array): void {
    for (const message = new MessageReader(data, report); message.next(); ) {
      try {
        this.take(message)
      } catch (error) {
        report(error)
      }
    }
  }

  clear(): void {
    for (const pair of this.pairs.values()) this.remove(pair)
    for (const entity of this.reserved) this.entities.remove(entity)
    this.pairs.clear()
  }

  /** The kernel's id for one of the explorer's, if that entity is still shown. */
  hostedIdOf(local: number): number | undefined {
    return local < FIRST_SCENE_NUMBER ? local : this.hostedIds.get(local)
  }

  private take(message: MessageReader): void {
    const { type, entity, componentId } = message
    if (type === DELETE_ENTITY) {
      const pair = this.pairs.get(numberOf(entity))
      if (pair && pair.hosted <= entity) this.remove(pair)
      return
    }
    const local = this.localIdOf(entity)
    if (type === APPEND || local === this.nothing) return
    if (local < FIRST_SCENE_NUMBER) this.reserved.add(local)
    const value = type === PUT ? withReferences(componentId, message.value(), this.localIdOf) : undefined
    this.entities.set(local, componentId, value)
  }

  /** A value may name an entity before that has a component, so the first mention gives it its id. */
  private readonly localIdOf = (hosted: number): number => {
    const number = numberOf(hosted)
    if (number < FIRST_SCENE_NUMBER) return hosted
    const pair = this.pairs.get(number)
    if (pair && pair.hosted >= hosted) return (pair.hosted === hosted && pair.local) || this.nothing
    if (pair) this.remove(pair)
    const local = this.entities.add()
    this.pairs.set(number, { hosted, local })
    this.hostedIds.set(local, hosted)
    return local
  }

  private remove(pair: Pair): void {
    if (pair.local === undefined) return
    this.entities.remove(pair.local)
    this.hostedIds.delete(pair.local)
    pair.local = undefined
  }
}
