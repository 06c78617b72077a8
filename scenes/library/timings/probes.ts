// Probes that time an unmodified SDK engine, which has no timing hooks. They are installed only during a recording: at
// other times the engine runs exactly its own code.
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
 * Gets the engine's private list of systems, by intercepting the `findIndex` that `removeSystem` calls on that list.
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

/** Times each system as the gap between two steps of the engine's loop over the list, so no system is wrapped. */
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

/** Times a component's sending and receiving, with serialization. Sending includes `onChange` for local changes. */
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
    // Counts touched values, not changed ones: an unchanged value is serialized too, and authors want to see that.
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

export function probeEngine(engine: IEngine, recording: Recording): () => void {
  const systems = systemsOf(engine)
  const components = [...engine.componentsIter()] as unknown as Synced[]
  const removers = components.map((component) => probeComponent(component, recording))
  if (systems) removers.push(probeSystems(systems, recording))
  return () => {
    for (const remove of removers) remove()
  }
}
