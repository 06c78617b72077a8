import { createRpcClient, type Transport } from '@dcl/rpc'
import { loadService } from '@dcl/rpc/dist/codegen.js'
import type { TsProtoServiceDefinition } from '@dcl/rpc/dist/codegen-types.js'
import { EngineApiServiceDefinition } from '../../proto/generated/decentraland/kernel/apis/engine_api.js'
import { SceneCommunicationServiceDefinition } from '../../proto/generated/scenelink/scene_communication.js'
import type { RunSpec } from './runner.js'

/** A function that a scene can call. Its argument is whatever the scene passed. */
export type SystemFunction = ((args: unknown) => unknown) & {
  /** Its answer may take any time, so a tick does not wait for it: the answer comes with a later one. */
  isSlow?: boolean
}

/** The `~system` modules of one scene, by name. */
export type SystemModules = Record<string, Record<string, SystemFunction>>

/** `signal` aborts when the scene ends. */
export async function createSystemModules(
  _spec: RunSpec,
  kernel: Transport,
  _signal: AbortSignal,
): Promise<SystemModules> {
  const port = await (await createRpcClient(kernel)).createPort('scene')

  /** A service of the kernel. What the scene leaves out of a request gets its default. */
  function remote(service: TsProtoServiceDefinition): Record<string, SystemFunction> {
    const client = loadService(port, service) as Record<string, (request: unknown) => Promise<unknown>>
    const entries = Object.entries(service.methods).map(([method, { requestType }]) => {
      const { fromPartial } = requestType as unknown as { fromPartial(args: unknown): unknown }
      return [method, (args: unknown) => client[method]?.(fromPartial(args ?? {}))]
    })
    return Object.fromEntries(entries)
  }

  return {
    EngineApi: remote(EngineApiServiceDefinition),
    SceneCommunication: remote(SceneCommunicationServiceDefinition),
  }
}
