// What the SDK keeps private about a last-writer-wins component. The compiler wraps two functions of the SDK's module
// with the ones here, which is sound because a compiled scene always gets the one version of @dcl/ecs that we pin.

export interface Internals {
  readonly values: Map<number, unknown>
  readonly timestamps: Map<number, number>
  /** The entities whose value was written, or handed out as mutable, since the last update. */
  readonly dirty: Set<number>
  readonly lastSent: Map<number, Uint8Array>
  /** The entities that have an `onChange` callback. */
  readonly watched: Set<number>
}

interface Definition {
  getCrdtUpdates: object
  onChange(entity: number, callback: unknown): void
}

type CreateSender = (
  componentId: number,
  timestamps: Internals['timestamps'],
  dirty: Internals['dirty'],
  schema: unknown,
  values: Internals['values'],
  lastSent: Internals['lastSent'],
) => object

/** By a definition's own `getCrdtUpdates`, and by the definition. */
const known = new WeakMap<object, Internals>()

export function internalsOf(definition: object): Internals | undefined {
  return known.get(definition)
}

export function notingState(create: CreateSender): CreateSender {
  return (...args) => {
    const [, timestamps, dirty, , values, lastSent] = args
    const sender = create(...args)
    known.set(sender, { values, timestamps, dirty, lastSent, watched: new Set() })
    return sender
  }
}

export function notingCallbacks(create: (...args: unknown[]) => Definition): typeof create {
  return (...args) => {
    const definition = create(...args)
    const { onChange, getCrdtUpdates } = definition
    const internals = known.get(getCrdtUpdates) as Internals
    known.set(definition, internals)
    definition.onChange = (entity, callback) => {
      internals.watched.add(entity)
      onChange(entity, callback)
    }
    return definition
  }
}
