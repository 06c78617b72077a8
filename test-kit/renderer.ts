import type { Transport } from '@dcl/rpc'
import type { Kernel } from '../kernel/kernel.js'
import { type ConnectOptions, connectRenderer, type RendererConnection } from '../renderer-stub/connection.js'

/** Connects a test world's renderer. `setPlayer` takes effect with the next pull, which resets every scene in it. */
export async function connectTestRenderer(
  kernel: Kernel,
): Promise<{ connection: RendererConnection; setPlayer(address: string | undefined): void }> {
  let transport: Transport
  const options: ConnectOptions = { standby: true, copies: true }
  function openRendererTransport(): Transport {
    transport = kernel.openRendererTransport()
    return transport
  }
  return {
    connection: await connectRenderer({ openRendererTransport }, options),
    // A renderer names its player when it attaches, and attaches again after it has lost its connection.
    setPlayer(address) {
      options.player = address
      transport.close()
    },
  }
}
