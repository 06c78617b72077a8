export interface Change<Self> {
  /** The commit that last changed this item. */
  changedAt: number
  older: Self | undefined
  newer: Self | undefined
}

/** A linked list ordered by last change, so that finding what changed since a commit skips all unchanged items. */
export class ChangeList<T extends Change<T>> {
  private newest: T | undefined

  touch(item: T, commit: number): void {
    item.changedAt = commit
    if (item === this.newest) return
    this.remove(item)
    item.older = this.newest
    if (this.newest) this.newest.newer = item
    this.newest = item
  }

  remove(item: T): void {
    if (item === this.newest) this.newest = item.older
    if (item.older) item.older.newer = item.newer
    if (item.newer) item.newer.older = item.older
    item.older = undefined
    item.newer = undefined
  }

  /** The oldest item changed after `commit`. The others follow it through `newer`. */
  firstAfter(commit: number): T | undefined {
    let first: T | undefined
    for (let item = this.newest; item && item.changedAt > commit; item = item.older) first = item
    return first
  }
}
