/** Subject ids. The one that has been free longest goes first. */
export class Slots {
  private readonly free: number[]
  private readonly resting: { id: number; until: number }[] = []

  constructor(
    count: number,
    private readonly graceMs: number,
  ) {
    this.free = Array.from({ length: count }, (_, id) => id)
  }

  take(now: number): number | undefined {
    while (this.resting[0] && this.resting[0].until <= now) {
      this.free.push(this.resting[0].id)
      this.resting.shift()
    }
    return this.free.shift()
  }

  /** An id that observers may know rests first, so that no delta still on its way is taken for the next holder's. */
  release(id: number, wasSubject: boolean, now: number): void {
    if (wasSubject) this.resting.push({ id, until: now + this.graceMs })
    else this.free.push(id)
  }
}
