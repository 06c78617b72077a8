/** Limits how long a condition may last: not having logged in, or not reading. */
export class Deadline {
  constructor(
    private readonly limitMs: number,
    private since?: number,
  ) {}

  /** Call it regularly, with whether the condition holds now. */
  isPast(holds: boolean, now: number): boolean {
    this.since = holds ? (this.since ?? now) : undefined
    return this.since !== undefined && now - this.since >= this.limitMs
  }
}
