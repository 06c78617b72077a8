// What a test runner adds to a kernel: answers to `fetch`, and the other end of `~system/Testing`.
import type { RpcServerPort } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { encode, withDefaults } from '../../crdt/codec.js'
import { CAMERA_ENTITY } from '../../crdt/entity.js'
import { MessageWriter } from '../../crdt/framing.js'
import type { TestResult } from '../../proto/generated/decentraland/kernel/apis/testing.js'
import {
  FetchStandInServiceDefinition,
  type StandInRequest,
  StandInResponse,
} from '../../proto/generated/scenelink/testing.js'
import { ecs } from '../../scenes/components.js'
import { SdkTestsService } from '../runtime/system/sdk-tests.js'
import { KERNEL } from '../writes.js'
import type { Scene } from './scene.js'

/** Answers a scene's request. With no answer, the request goes to the network if its host is allowed. */
export type FetchHandler = (request: Request, scene: string) => Response | undefined | Promise<Response | undefined>

export interface Harness {
  fetch?: FetchHandler
  /** While this is set, scenes are compiled with their `@dcl/sdk/testing` tests, and run them. */
  tests?: {
    onPlan(scene: string, names: string[]): void
    onResult(scene: string, result: TestResult): void
  }
}

async function answerWith(handler: FetchHandler, scene: string, request: StandInRequest): Promise<StandInResponse> {
  const headers = request.headers.map(({ name, value }): [string, string] => [name, value])
  const body = request.body as Uint8Array<ArrayBuffer> | undefined
  const response = await handler(new Request(request.url, { method: request.method, headers, body }), scene)
  if (response === undefined) return StandInResponse.create()
  if (!(response instanceof Response)) throw new TypeError('The test\'s "fetch" must give a Response, or undefined.')
  if (response.type === 'error') throw new Error('The request failed.')
  return {
    status: response.status,
    statusText: response.statusText,
    headers: [...response.headers].map(([name, value]) => ({ name, value })),
    body: response.body ? new Uint8Array(await response.arrayBuffer()) : undefined,
  }
}

export function serveHarness(port: RpcServerPort<object>, scene: Scene, { fetch, tests }: Harness): void {
  if (fetch) {
    registerService(port, FetchStandInServiceDefinition, async () => ({
      answer: (request) => answerWith(fetch, scene.baseName, request),
    }))
  }
  if (!tests) return
  registerService(port, SdkTestsService, async () => ({
    async plan(plan) {
      const names = plan.tests.map(({ name }) => name)
      tests.onPlan(scene.name, names)
      return {}
    },
    async logTestResult(result) {
      tests.onResult(scene.name, { ...result, stack: result.stack && scene.mapStack(result.stack) })
      return {}
    },
    async setCameraTransform({ position, rotation }) {
      const { componentId, schema } = ecs.Transform
      const value = withDefaults(schema, { ...(position && { position }), ...(rotation && { rotation }) })
      scene.gate.admit(KERNEL, new MessageWriter().write(CAMERA_ENTITY, componentId, 0, encode(schema, value)).take())
      return {}
    },
  }))
}
