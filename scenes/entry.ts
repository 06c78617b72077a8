// Wraps a scene's module as an ADR-133 bundle. It behaves like the entry point that the SDK generates, except that it
// pulls the renderer's messages before the systems run, so the scene sees them a tick sooner.
import { engine, type Transport } from '@dcl/ecs'
import { MessageWriter } from '../crdt/framing.js'
import { LAST_CORE_COMPONENT, SDK_POLL } from './contract/link.js'
import { prepareShortcuts } from './engine/shortcuts.js'
import { keepTweenedWrites } from './engine/tweened-writes.js'
import { createCrdtTransport } from './library/crdt-transport.js'
import { runtime } from './library/runtime.js'

interface EngineApi {
  crdtGetState(request: { data: Uint8Array }): Promise<{ data: Uint8Array[] }>
  crdtGetMessageFromRenderer(request: object): Promise<{ data: Uint8Array[] }>
  crdtSendToRenderer(request: { data: Uint8Array }): Promise<{ data: Uint8Array[] }>
  sendBatch: unknown
}

interface SceneExports {
  main?(): unknown
  onStart?(): unknown
  onUpdate?(dt: number): unknown
}

declare const require: (name: '~system/EngineApi') => EngineApi

const { addTransport } = engine
const unsent = new MessageWriter()
// The library has added its transport by now, and the scene's own modules have yet to run.
let takeShortcuts: (() => void) | undefined = prepareShortcuts(unsent)

export function asBundle(scene: SceneExports): SceneExports {
  const api = require('~system/EngineApi')
  const transport: Transport = {
    type: 'renderer',
    ...createCrdtTransport(
      ({ componentId = 0 }) => componentId <= LAST_CORE_COMPONENT,
      async (data) => receive(await api.crdtSendToRenderer({ data })),
      unsent,
    ),
  }
  addTransport(transport)
  const globals = globalThis as { [SDK_POLL]?: (sendBatch: unknown) => Promise<void> }
  const noteUnsent = keepTweenedWrites()

  function receive({ data }: { data: Uint8Array[] }): void {
    for (const bytes of data) transport.onmessage?.(bytes)
  }

  // `main` runs as a one-off system, so that it sees the initial state and comes before every other system.
  function runMain(): void {
    engine.removeSystem(runMain)
    new Promise((resolve) => resolve(scene.main?.())).catch((error) => runtime().link.reportError(error))
  }
  engine.addSystem(runMain, Number.POSITIVE_INFINITY)

  return {
    ...scene,
    async onStart() {
      receive(await api.crdtGetState({ data: new Uint8Array() }))
      await scene.onStart?.()
    },
    async onUpdate(dt) {
      engine.seal()
      takeShortcuts?.()
      takeShortcuts = undefined
      receive(await api.crdtGetMessageFromRenderer({}))
      noteUnsent()
      await engine.update(dt)
      if (globals[SDK_POLL]) await globals[SDK_POLL](api.sendBatch)
      await scene.onUpdate?.(dt)
    },
  }
}
