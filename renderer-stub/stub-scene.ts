import { MessageWriter } from '../crdt/framing.js'
import { encode, withDefaults } from '../crdt/mirror/codec.js'
import { MirrorEngine } from '../crdt/mirror/engine.js'
import type { Component } from '../crdt/mirror/types.js'
import type { SceneInfo } from '../scenes/library/watcher.js'

/** The stub's CRDT of one life of one scene, with what the stub has written into it and not yet pushed. */
export class StubScene {
  readonly engine: MirrorEngine
  /** The timestamp of the latest pointer event. */
  pointerClock = 0
  private readonly unsent = new MessageWriter()

  constructor(
    readonly info: SceneInfo,
    onError: (error: unknown) => void,
  ) {
    // The kernel has checked the framing, and a value that does not decode reads as absent.
    this.engine = new MirrorEngine({ name: () => info.name, onError, onFault() {} })
  }

  /** Writes a last-writer-wins component, or deletes it. */
  put<T>(entity: number, { componentId, schema }: Component<T>, value: Partial<T> | undefined): void {
    const bytes = value === undefined ? undefined : encode(schema, withDefaults(schema, value))
    const timestamp = this.engine.replica.nextTimestamp(entity, componentId)
    this.record(new MessageWriter().write(entity, componentId, timestamp, bytes).take())
  }

  append<T>(entity: number, { componentId, schema }: Component<T>, value: T): void {
    this.record(new MessageWriter().append(entity, componentId, encode(schema, value)).take())
  }

  takeUnsent(): Uint8Array {
    return this.unsent.take()
  }

  /** The kernel does not echo a write, so it is applied here too. */
  private record(message: Uint8Array): void {
    this.engine.replica.feed(message)
    this.unsent.framed(message)
  }
}
