/** Keeps values for as long as each frame asks for them. */
export class Retained<Key, Value> {
  private used = new Map<Key, Value>()
  private unused = new Map<Key, Value>()

  constructor(private readonly dispose: (value: Value) => void) {}

  get(key: Key, create: () => Value): Value {
    const value = this.used.get(key) ?? this.unused.get(key) ?? create()
    this.unused.delete(key)
    this.used.set(key, value)
    return value
  }

  /** Disposes of the values that nobody has asked for since the last sweep. */
  sweep(): void {
    for (const value of this.unused.values()) this.dispose(value)
    this.unused = this.used
    this.used = new Map()
  }

  clear(): void {
    this.sweep()
    this.sweep()
  }
}
