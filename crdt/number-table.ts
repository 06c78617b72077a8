const PAGE_BITS = 8
const PAGE_MASK = (1 << PAGE_BITS) - 1

/** An int32 for each entity number, 0 until set. Pages are allocated on demand, so a high number costs one page. */
export class NumberTable {
  private pages: (Int32Array | undefined)[] = []

  get(number: number): number {
    const index = number >>> PAGE_BITS
    return (index < this.pages.length && this.pages[index]?.[number & PAGE_MASK]) || 0
  }

  set(number: number, value: number): void {
    const index = number >>> PAGE_BITS
    while (this.pages.length <= index) this.pages.push(undefined)
    this.pages[index] ??= new Int32Array(1 << PAGE_BITS)
    this.pages[index][number & PAGE_MASK] = value
  }

  clear(): void {
    this.pages = []
  }
}
