import { entityId, numberOf, versionOf } from '../entity.js'

/**
 * The entities that a reader has been told about, and through which selections of its filter. It is how a reader is sent
 * the exact id that it holds when an entity dies, and nothing about one that it never saw.
 *
 * Layout: two int32 for each entity number, the mask of selections (0 when not held) and the version.
 */
export class Holdings {
  private slots = new Int32Array(0)

  selectionsOf(number: number): number {
    return number * 2 < this.slots.length ? (this.slots[number * 2] as number) : 0
  }

  idOf(number: number): number {
    return entityId(number, this.slots[number * 2 + 1] ?? 0)
  }

  set(entity: number, selections: number): void {
    const at = numberOf(entity) * 2
    if (at >= this.slots.length) {
      const slots = new Int32Array(Math.max(at + 2, this.slots.length * 2))
      slots.set(this.slots)
      this.slots = slots
    }
    this.slots[at] = selections
    this.slots[at + 1] = versionOf(entity)
  }
}
