// Times a stock engine, which has no hooks for it. The probes exist only during a recording: before and after, the engine
// runs exactly its own code.
import type { IEngine } from '@dcl/ecs'
import type { AddedSystem, Recording } from './recording.js'

/** What the engine calls on a component in each update. */
interface Synced {
  readonly componentName: string
  dirtyIterator(): Iterable<unknown>
  getCrdtUpdates(): Iterable<unknown>
  updateFromCrdt(message: unknown): unknown
}

/**
 * The engine keeps its list of systems to itself, but searches it to remove one, and so shows it to `findIndex`.
 * Wrapping `addSystem` instead would cost on every tick, and miss the systems that the SDK adds while it loads.
 */
function systemsOf(engine: IEngine): AddedSystem[] | undefined {
  const { findIndex } = Array.prototype
  let systems: AddedSystem[] | undefined
  Array.prototype.findIndex = function (this: AddedSystem[]) {
    systems = this
    return -1
  }
  try {
    engine.removeSystem(() => {})
  } finally {
    Array.prototype.findIndex = findIndex
  }
  return systems
}

/** A system runs between two steps of the engine's loop over the list, so the loop is timed and no system is wrapped. */
function probeSystems(systems: AddedSystem[], recording: Recording): () => void {
  function* timed(): Generator<AddedSystem> {
    for (const item of systems.values()) {
      const total = recording.totalOfSystem('system.engine', item)
      const startedAt = recording.now()
      try {
        yield item
      } finally {
        recording.add(total, startedAt)
      }
    }
  }
  Object.defineProperty(systems, Symbol.iterator, { value: timed, configurable: true })
  return () => Reflect.deleteProperty(systems, Symbol.iterator)
}

/** Both times take in the serializing, and the first also the `onChange` callbacks of what the scene itself changed. */
function probeComponent(component: Synced, recording: Recording): () => void {
  const { componentName, getCrdtUpdates, updateFromCrdt } = component

  function* timedUpdates(touched: number): Generator<unknown> {
    const startedAt = recording.now()
    try {
      yield* getCrdtUpdates.call(component)
    } finally {
      recording.add(recording.totalOf('component.send', componentName), startedAt, touched)
    }
  }

  component.getCrdtUpdates = () => {
    // A value that was touched is serialized even if it turns out the same, which is just what an author wants to see.
    const touched = [...component.dirtyIterator()].length
    return touched > 0 ? timedUpdates(touched) : getCrdtUpdates.call(component)
  }
  component.updateFromCrdt = (message) => {
    const startedAt = recording.now()
    try {
      return updateFromCrdt.call(component, message)
    } finally {
      recording.add(recording.totalOf('component.receive', componentName), startedAt)
    }
  }
  return () => Object.assign(component, { getCrdtUpdates, updateFromCrdt })
}

/** Returns what takes the probes away again. */
export function probeEngine(engine: IEngine, recording: Recording): () => void {
  const systems = systemsOf(engine)
  const components = [...engine.componentsIter()] as unknown as Synced[]
  const removers = components.map((component) => probeComponent(component, recording))
  if (systems) removers.push(probeSystems(systems, recording))
  return () => {
    for (const remove of removers) remove()
  }
}
