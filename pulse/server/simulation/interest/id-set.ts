import { MAX_PEERS } from '../../../protocol/limits.js'

const WORDS = Math.ceil(MAX_PEERS / 32)

/** A set of subject ids, as one bit each: the id's low five bits choose the bit, and the rest the word. */
export class IdSet {
  private readonly words = new Int32Array(WORDS)

  has(id: number): boolean {
    return (this.word(id >> 5) & (1 << id)) !== 0
  }

  add(id: number): void {
    this.words[id >> 5] = this.word(id >> 5) | (1 << id)
  }

  delete(id: number): void {
    this.words[id >> 5] = this.word(id >> 5) & ~(1 << id)
  }

  clear(): void {
    this.words.fill(0)
  }

  deleteAll({ words: gone }: IdSet): void {
    const { words } = this
    for (let index = 0; index < WORDS; index++) {
      if (gone[index] !== 0) words[index] = (words[index] as number) & ~(gone[index] as number)
    }
  }

  /** The next member above `id`, wrapping around to the lowest. The set must not be empty. */
  after(id: number): number {
    let index = id >> 5
    let later = this.word(index) & (-2 << id)
    while (later === 0) {
      index = (index + 1) % WORDS
      later = this.word(index)
    }
    const lowestBit = 31 - Math.clz32(later & -later)
    return (index << 5) | lowestBit
  }

  private word(index: number): number {
    return this.words[index] as number
  }
}
