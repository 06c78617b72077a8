import { entityId, numberOf, versionOf } from '../entity.js'
import { NumberTable } from '../number-table.js'

/** The entities that a reader has been sent, so that it gets deletions only for the exact ids that it holds. */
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
