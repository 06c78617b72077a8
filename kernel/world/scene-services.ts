import { createRpcServer, type Transport } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { EngineApiServiceDefinition } from '../../proto/generated/decentraland/kernel/apis/engine_api.js'
import {
  PlayerActionServiceDefinition,
  SceneCommunicationServiceDefinition,
} from '../../proto/generated/scenelink/scene_communication.js'
import { ServerRoutesServiceDefinition } from '../../proto/generated/scenelink/storage.js'
import type { AvatarScene } from '../../scenes/avatars/avatar-scene.js'
import type { Limits } from '../limits.js'
import { type Entitlements, serveEntitlements } from './entitlements.js'
import { type Harness, serveHarness } from './harness.js'
import { registerPlayerServices } from './player-services.js'
import type { Scene } from './scene.js'
import { SdkEvents } from './sdk-events.js'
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
  { avatarScene, harness }: { avatarScene: AvatarScene; harness: Harness },
  start: string,
): void {
  const server = createRpcServer({})
  server.setHandler(async (port) => {
    registerService(port, SceneCommunicationServiceDefinition, async () => scene.connection)
    const events = new SdkEvents(registerPlayerServices(port, scene, avatarScene, start), (text) => scene.warn(text))
    serveHarness(port, scene, harness)
    const act = scene.hosted && actionsOf(scene, scene.hosted.definition.manifest, limits)
    if (act)
      registerService(port, PlayerActionServiceDefinition, async () => ({ act: async (request) => act(request) }))
    const { routes } = scene
    if (routes)
      registerService(port, ServerRoutesServiceDefinition, async () => ({ request: (it) => routes.request(it) }))
    serveEntitlements(port, scene.name, entitlements)
    registerService(port, EngineApiServiceDefinition, async () => ({
      crdtGetState: async () => ({
        hasEntities: (scene.hosted?.definition.mainCrdt?.length ?? 0) > 0,
        data: scene.inbox ? [scene.inbox.state()] : [],
      }),
      isServer: async () => ({ isServer: scene.isServer }),
      async subscribe({ eventId }) {
        events.subscribe(eventId)
        return {}
      },
      async unsubscribe({ eventId }) {
        events.unsubscribe(eventId)
        return {}
      },
      sendBatch: async () => ({ events: events.take() }),
      crdtSendToRenderer: answeredInSandbox,
      crdtGetMessageFromRenderer: answeredInSandbox,
    }))
  })
  server.attachTransport(transport, {})
}
