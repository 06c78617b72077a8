const BLOCK = 1024
const HALF_RANGE = 0x8000

/** Detects duplicate unsequenced messages, by remembering the newest block of their group numbers. */
export class UnsequencedWindow {
  private base = 0
  private readonly seen = new Uint8Array(BLOCK)

  isNew(group: number): boolean {
    const ahead = (group - this.base) & 0xffff
    if (ahead >= HALF_RANGE) return false
    if (ahead >= BLOCK) {
      this.base = group - (group % BLOCK)
      this.seen.fill(0)
    }
    const isNew = this.seen[group % BLOCK] === 0
    this.seen[group % BLOCK] = 1
    return isNew
  }
}
