export interface Appended {
  readonly commit: number
  readonly writer: number
  readonly entity: number
  readonly componentId: number
  readonly value: Uint8Array
}

/** A bounded log of the latest values appended to a store's grow-only components, shared by all its readers. */
export class AppendLog {
  /** Entries before the index `first` are evicted. They are removed from the array in bulk. */
  private entries: Appended[] = []
  private first = 0
  private bytes = 0
  /** For each component, the commit of its most recently evicted entry. */
  private readonly evicted = new Map<number, number>()

  constructor(private readonly limits: { appendLogEntries: number; appendLogBytes: number }) {}

  add(entry: Appended): void {
    this.entries.push(entry)
    this.bytes += entry.value.length
    while (this.entries.length - this.first > this.limits.appendLogEntries || this.bytes > this.limits.appendLogBytes) {
      const oldest = this.entries[this.first++] as Appended
      this.bytes -= oldest.value.length
      this.evicted.set(oldest.componentId, oldest.commit)
    }
    if (this.first * 2 > this.entries.length) {
      this.entries = this.entries.slice(this.first)
      this.first = 0
    }
  }

  after(commit: number): Appended[] {
    let start = this.entries.length
    while (start > this.first && (this.entries[start - 1] as Appended).commit > commit) start--
    return this.entries.slice(start)
  }

  lostAfter(commit: number): number[] {
    return [...this.evicted].filter(([, latest]) => latest > commit).map(([componentId]) => componentId)
  }
}
