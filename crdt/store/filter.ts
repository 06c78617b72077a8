import { LAST_NUMBER, numberOf } from '../entity.js'
import type { Store } from './store.js'

/** Some components of some entities. */
export interface Selection {
  /** An inclusive range of entity numbers. */
  readonly from: number
  readonly to: number
  /** Absent means all. */
  readonly componentIds?: readonly number[]
  /** Only entities that have all of these, for as long as they have them. */
  readonly having?: readonly number[]
}

/** A set of selections is a bit mask. */
export const MAX_SELECTIONS = 32

/** The union of some selections, less the entities that have the component `without`. */
export class Filter {
  /** Equal for filters that are equal. */
  readonly key: string
  private readonly byComponent = new Map<number, number>()
  private readonly forAnyComponent: number = 0
  private readonly conditions: Set<number>

  constructor(
    readonly selections: readonly Selection[],
    private readonly without?: number,
  ) {
    if (selections.length > MAX_SELECTIONS) throw new RangeError(`A filter takes ${MAX_SELECTIONS} selections at most.`)
    const described = selections.map(({ from, to, componentIds, having }) => [from, to, componentIds, having])
    this.key = JSON.stringify([without, described])
    this.conditions = new Set(selections.flatMap(({ having }) => having ?? []))
    if (without !== undefined) this.conditions.add(without)

    for (const [index, { componentIds }] of selections.entries()) {
      if (!componentIds) this.forAnyComponent |= 1 << index
      for (const id of componentIds ?? []) this.byComponent.set(id, (this.byComponent.get(id) ?? 0) | (1 << index))
    }
  }

  /** The selections that include a component. */
  ofComponent(componentId: number): number {
    return this.forAnyComponent | (this.byComponent.get(componentId) ?? 0)
  }

  /** The selections that include an entity now, and have done so since the commit `since`. */
  ofEntity(store: Store, entity: number, since: number = store.head): number {
    if (this.without !== undefined && store.has(entity, this.without)) return 0
    const number = numberOf(entity)
    const has = (id: number): boolean => store.has(entity, id) && (store.cell(entity, id)?.presentSince ?? 0) <= since

    let mask = 0
    for (const [index, { from, to, having }] of this.selections.entries()) {
      if (number >= from && number <= to && (having?.every(has) ?? true)) mask |= 1 << index
    }
    return mask
  }

  /** Whether gaining or losing this component can move an entity in or out. */
  dependsOn(componentId: number): boolean {
    return this.conditions.has(componentId)
  }
}

export const EVERYTHING = new Filter([{ from: 0, to: LAST_NUMBER }])
