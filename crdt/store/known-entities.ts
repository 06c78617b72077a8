import { entityId, numberOf, versionOf } from '../entity.js'
import { NumberTable } from '../number-table.js'

/**
 * The entities that a reader has been sent, and through which selections of its filter. With this, a deletion names the
 * exact id that the reader holds, and no deletion is sent for an entity that the reader never saw.
 */
export class KnownEntities {
  private readonly selections = new NumberTable()
  private readonly versions = new NumberTable()

  /** A bit mask of selections, which is 0 for an entity number that the reader does not know. */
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
