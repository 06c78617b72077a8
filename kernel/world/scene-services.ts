import { createRpcServer, type Transport } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { EngineApiServiceDefinition } from '../../proto/generated/decentraland/kernel/apis/engine_api.js'
import {
  PlayerActionServiceDefinition,
  SceneCommunicationServiceDefinition,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { Limits } from '../limits.js'
import { type Entitlements, serveEntitlements } from './entitlements.js'
import { registerPlayerServices } from './player-services.js'
import type { Scene } from './scene.js'
import { actionsOf } from './visitors/actions.js'

/** Never reached by an ordinary scene: the runtime in the sandbox answers these calls from the tick's input. */
async function answeredInSandbox(): Promise<never> {
  throw new Error("A tick's bytes travel with the tick, not by RPC.")
}

/** Serves one scene the `~system` modules whose answers only the kernel has. */
export function serveScene(
  scene: Scene,
  transport: Transport,
  limits: Limits,
  entitlements: Entitlements | undefined,
): void {
  const server = createRpcServer({})
  server.setHandler(async (port) => {
    registerService(port, SceneCommunicationServiceDefinition, async () => scene.connection)
    registerPlayerServices(port, scene)
    const act = scene.hosted && actionsOf(scene, scene.hosted.definition.manifest, limits)
    if (act)
      registerService(port, PlayerActionServiceDefinition, async () => ({ act: async (request) => act(request) }))
    serveEntitlements(port, scene.name, entitlements)
    registerService(port, EngineApiServiceDefinition, async () => ({
      crdtGetState: async () => ({
        hasEntities: (scene.hosted?.definition.mainCrdt?.length ?? 0) > 0,
        data: scene.inbox ? [scene.inbox.state()] : [],
      }),
      isServer: async () => ({ isServer: false }),
      // `subscribe` and `unsubscribe` choose the events that `sendBatch` returns, and this kernel emits none.
      subscribe: async () => ({}),
      unsubscribe: async () => ({}),
      sendBatch: answeredInSandbox,
      crdtSendToRenderer: answeredInSandbox,
      crdtGetMessageFromRenderer: answeredInSandbox,
    }))
  })
  server.attachTransport(transport, {})
}
