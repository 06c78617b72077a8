import { createRpcClient, type Transport } from '@dcl/rpc'
import { loadService } from '@dcl/rpc/dist/codegen.js'
import type { TsProtoServiceDefinition } from '@dcl/rpc/dist/codegen-types.js'
import { EngineApiServiceDefinition } from '../../../proto/generated/decentraland/kernel/apis/engine_api.js'
import { PlayersServiceDefinition } from '../../../proto/generated/decentraland/kernel/apis/players.js'
import { UserIdentityServiceDefinition } from '../../../proto/generated/decentraland/kernel/apis/user_identity.js'
import { EntitlementServiceDefinition } from '../../../proto/generated/scenelink/entitlements.js'
import {
  PlayerActionServiceDefinition,
  SceneCommunicationServiceDefinition,
} from '../../../proto/generated/scenelink/scene_communication.js'
import { ServerRoutesServiceDefinition } from '../../../proto/generated/scenelink/storage.js'
import { FetchStandInServiceDefinition } from '../../../proto/generated/scenelink/testing.js'
import { NETWORK, PLAYER_ACTIONS, SERVER_ROUTES } from '../bridge.js'
import type { SystemFunction, SystemModules } from '../calls.js'
import type { RunSpec } from '../runner.js'
import { headlessModules } from './headless.js'
import { MovePlayerService } from './move-player.js'
import { networkModules } from './network.js'
import { SdkTestsService } from './sdk-tests.js'

/** `ending` aborts when the scene ends, and `now` gives the date that the scene sees, in milliseconds. */
export async function createSystemModules(
  spec: RunSpec,
  kernel: Transport,
  ending: AbortSignal,
  now: () => number,
): Promise<SystemModules> {
  const port = await (await createRpcClient(kernel)).createPort('scene')

  /** A service of the kernel. What the scene leaves out of a request gets its default. */
  function remote(service: TsProtoServiceDefinition): Record<string, SystemFunction> {
    const client = loadService(port, service) as Record<string, (request: unknown) => Promise<unknown>>
    const entries = Object.entries(service.methods).map(([method, { requestType }]) => {
      const { fromPartial } = requestType as unknown as { fromPartial(args: unknown): unknown }
      return [method, (args: unknown) => client[method]?.(fromPartial(args))]
    })
    return Object.fromEntries(entries)
  }

  const headless = headlessModules(spec, now)
  const standIn = spec.hasFetchStandIn
    ? loadService<object, typeof FetchStandInServiceDefinition>(port, FetchStandInServiceDefinition).answer
    : undefined
  const { network, signedFetch } = networkModules(spec, ending, standIn)
  const routes = spec.seat ? remote(ServerRoutesServiceDefinition) : {}
  for (const route of Object.values(routes)) route.isSlow = true
  return {
    ...headless,
    SignedFetch: signedFetch,
    Testing: { ...headless.Testing, ...(spec.runsTests && remote(SdkTestsService)) },
    EngineApi: remote(EngineApiServiceDefinition),
    SceneCommunication: remote(SceneCommunicationServiceDefinition),
    Entitlements: remote(EntitlementServiceDefinition),
    Players: remote(PlayersServiceDefinition),
    UserIdentity: remote(UserIdentityServiceDefinition),
    RestrictedActions: { ...headless.RestrictedActions, ...remote(MovePlayerService) },
    [PLAYER_ACTIONS]: remote(PlayerActionServiceDefinition),
    [SERVER_ROUTES]: routes,
    [NETWORK]: network,
  }
}
