import { entityId, numberOf, versionOf } from '../entity.js'
import { NumberTable } from '../number-table.js'

/**
 * The entities that a reader has been told about, and through which selections of its filter. It is how a reader is sent
 * the exact id that it holds when an entity dies, and nothing about one that it never saw.
 */
export class KnownEntities {
  private readonly selections = new NumberTable()
  private readonly versions = new NumberTable()

  /** A mask, which is 0 for a number that is not held. */
  selectionsOf(number: number): number {
    return this.selections.get(number)
  }

  idOf(number: number): number {
    return entityId(number, this.versions.get(number))
  }

  set(entity: number, selections: number): void {
    this.selections.set(numberOf(entity), selections)
    this.versions.set(numberOf(entity), versionOf(entity))
  }
}
