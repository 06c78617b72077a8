// Cheaper ways for a compiled scene's engine to send its changes. The messages are those that it would send by itself.
import { type Entity, engine, NetworkParent, type TransformType } from '@dcl/ecs'
import type { MessageWriter } from '../../crdt/framing.js'
import { encodeTransform, TRANSFORM_ID } from '../../crdt/transform.js'
import { type Internals, internalsOf } from './internals.js'

interface Sending {
  readonly componentId: number
  getCrdtUpdates(): Iterable<unknown>
}

const NO_MESSAGES: readonly unknown[] = []

function isEqual(one: Uint8Array, other: Uint8Array): boolean {
  for (let at = 0; at < one.length; at++) if (one[at] !== other[at]) return false
  return true
}

/** Writes the changed Transforms that concern the renderer alone, and leaves the rest dirty for the engine. */
function sendTransforms({ values, timestamps, dirty, lastSent, watched }: Internals, out: MessageWriter): void {
  const rest: number[] = []
  const hasNetworkParents = !engine.getEntitiesWith(NetworkParent)[Symbol.iterator]().next().done
  for (const entity of dirty) {
    const value = values.get(entity)
    const sent = lastSent.get(entity)
    if (
      !value ||
      (watched.size > 0 && watched.has(entity)) ||
      (hasNetworkParents && NetworkParent.has(entity as Entity))
    ) {
      rest.push(entity)
      continue
    }
    const bytes = encodeTransform(value as TransformType)
    if (sent && isEqual(bytes, sent)) continue
    if (sent) sent.set(bytes)
    else lastSent.set(entity, new Uint8Array(bytes))
    const timestamp = (timestamps.get(entity) ?? 0) + 1
    timestamps.set(entity, timestamp)
    out.write(entity, TRANSFORM_ID, timestamp, bytes)
  }
  dirty.clear()
  for (const entity of rest) dirty.add(entity)
}

/**
 * Call it before the scene's own code runs, and call the result once the engine is sealed. `out` is the buffer of the
 * renderer's transport.
 */
export function prepareShortcuts(out: MessageWriter): () => void {
  // A further transport, such as that of `syncEntity`, has to be shown every message.
  let hasOtherTransport = false
  const { addTransport } = engine
  engine.addTransport = (transport) => {
    hasOtherTransport = true
    addTransport(transport)
  }

  return () => {
    for (const component of engine.componentsIter() as Iterable<unknown> as Iterable<Sending>) {
      const internals = internalsOf(component)
      if (!internals) continue
      const { getCrdtUpdates, componentId } = component
      component.getCrdtUpdates = () => {
        if (componentId === TRANSFORM_ID && !hasOtherTransport && internals.dirty.size > 0)
          sendTransforms(internals, out)
        // The SDK allocates 10 KB to look at a component, even if nothing of it has changed.
        return internals.dirty.size > 0 ? getCrdtUpdates() : NO_MESSAGES
      }
    }
  }
}
