import { LAST_NUMBER, numberOf } from '../entity.js'
import type { Store } from './store.js'

export interface Selection {
  /** An inclusive range of entity numbers. */
  readonly from: number
  readonly to: number
  /** Absent means all components. */
  readonly componentIds?: readonly number[]
  /** Selects an entity only while it has all of these components. */
  readonly having?: readonly number[]
}

/** A set of selections is stored as a 32-bit mask. */
const MAX_SELECTIONS = 32

/** What a reader sees of a store: the union of some selections, less the entities with the component `without`. */
export class Filter {
  /** A string that is the same for equal filters. */
  readonly key: string
  private readonly conditions: readonly number[]
  /** Each selection's `componentIds` as a set, since a renderer's selection lists about two thousand ids. */
  private readonly componentSets: readonly (ReadonlySet<number> | undefined)[]
  private readonly from: number
  private readonly to: number
  /** Caches the latest result of `ofComponent`, which is called with the same component many times in a row. */
  private lastComponentId = -1
  private lastMask = 0

  constructor(
    readonly selections: readonly Selection[],
    private readonly without?: number,
  ) {
    if (selections.length > MAX_SELECTIONS) throw new RangeError(`A filter takes ${MAX_SELECTIONS} selections at most.`)
    const described = selections.map(({ from, to, componentIds, having }) => [from, to, componentIds, having])
    this.key = JSON.stringify([without, described])
    this.conditions = [...new Set(selections.flatMap(({ having }) => having ?? []).concat(without ?? []))]
    this.componentSets = selections.map(({ componentIds }) => componentIds && new Set(componentIds))
    this.from = Math.min(...selections.map(({ from }) => from))
    this.to = Math.max(...selections.map(({ to }) => to))
  }

  /** A bit mask of the selections that include a component. */
  ofComponent(componentId: number): number {
    if (componentId !== this.lastComponentId) {
      this.lastComponentId = componentId
      this.lastMask = 0
      for (let index = 0; index < this.selections.length; index++) {
        if (this.componentSets[index]?.has(componentId) ?? true) this.lastMask |= 1 << index
      }
    }
    return this.lastMask
  }

  /** A quick test: false for an entity number that lies below or above the ranges of all selections. */
  spans(number: number): boolean {
    return number >= this.from && number <= this.to
  }

  /** A bit mask of the selections that include an entity now, and have done so since the commit `since`. */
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

  /** Whether gaining or losing this component can move an entity into or out of the filter. */
  dependsOn(componentId: number): boolean {
    return this.conditions.length > 0 && this.conditions.includes(componentId)
  }
}

export const EVERYTHING = new Filter([{ from: 0, to: LAST_NUMBER }])
