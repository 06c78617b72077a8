const PAGE_BITS = 5
const PAGE_SIZE = 1 << PAGE_BITS
const PAGE_MASK = PAGE_SIZE - 1

/** A map ordered by entity number. Numbers come in runs, so array pages are faster and smaller than a hash table. */
export class NumberMap<T extends object> {
  private readonly pages: ((T | undefined)[] | undefined)[] = []

  get(number: number): T | undefined {
    const { pages } = this
    const index = number >>> PAGE_BITS
    return index < pages.length ? pages[index]?.[number & PAGE_MASK] : undefined
  }

  set(number: number, value: T): void {
    const index = number >>> PAGE_BITS
    while (this.pages.length <= index) this.pages.push(undefined)
    this.pages[index] ??= new Array(PAGE_SIZE).fill(undefined)
    this.pages[index][number & PAGE_MASK] = value
  }

  delete(number: number): void {
    const index = number >>> PAGE_BITS
    const page = this.pages[index]
    if (!page) return
    page[number & PAGE_MASK] = undefined
    if (!page.some(Boolean)) this.pages[index] = undefined
  }

  firstFrom(number: number): T | undefined {
    let place = number & PAGE_MASK
    for (let index = number >>> PAGE_BITS; index < this.pages.length; index++, place = 0) {
      const page = this.pages[index]
      for (; page !== undefined && place < PAGE_SIZE; place++) if (page[place] !== undefined) return page[place]
    }
    return undefined
  }

  values(): T[] {
    const values: T[] = []
    for (const page of this.pages) for (const value of page ?? []) if (value) values.push(value)
    return values
  }
}
