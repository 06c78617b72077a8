/** Allocates subject ids. The id that has been free longest is reused first. */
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

  /** A player's id is reused only after `graceMs`, so that no delta still in flight is applied to its next holder. */
  release(id: number, wasSubject: boolean, now: number): void {
    if (wasSubject) this.resting.push({ id, until: now + this.graceMs })
    else this.free.push(id)
  }
}
