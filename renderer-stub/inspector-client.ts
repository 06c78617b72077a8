import { createRpcClient, type Transport } from '@dcl/rpc'
import { loadService, type RpcClientModule } from '@dcl/rpc/dist/codegen.js'
import { InspectorServiceDefinition } from '../proto/generated/scenelink/inspector.js'
import { openSocket } from './socket.js'

export type InspectorClient = RpcClientModule<typeof InspectorServiceDefinition>

/** `url` is that of a kernel's `/inspector`, with the token if it has one. */
export async function openInspector(url: string): Promise<{ service: InspectorClient; transport: Transport }> {
  const transport = await openSocket(url)
  try {
    const port = await (await createRpcClient(transport)).createPort('inspector')
    return {
      transport,
      service: loadService<object, typeof InspectorServiceDefinition>(port, InspectorServiceDefinition),
    }
  } catch (error) {
    transport.close()
    throw error
  }
}
