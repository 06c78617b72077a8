/** Limits how long a condition may last, such as a peer not having logged in, or not reading its messages. */
export class Deadline {
  constructor(
    private readonly limitMs: number,
    private since?: number,
  ) {}

  /** Whether the condition has held for the whole limit. Call this regularly, with whether it holds now. */
  isPast(holds: boolean, now: number): boolean {
    this.since = holds ? (this.since ?? now) : undefined
    return this.since !== undefined && now - this.since >= this.limitMs
  }
}
