import type { Transport } from '@dcl/rpc'
import type { Kernel } from '../kernel/kernel.js'
import { connectRenderer, type RendererConnection } from '../renderer-stub/connection.js'

/** The connection of a test world's renderer, in front of which one player after another can sit. */
export interface Seat {
  readonly connection: RendererConnection
  /** It takes effect with the next pull, which resets every scene in the renderer. */
  giveTo(address: string | undefined): void
}

export async function openSeat(kernel: Kernel): Promise<Seat> {
  let transport: Transport
  let player: string | undefined
  function openRendererTransport(): Transport {
    transport = kernel.openRendererTransport()
    return transport
  }
  const options = {
    standby: true,
    get player() {
      return player
    },
  }
  return {
    connection: await connectRenderer({ openRendererTransport }, options),
    // A renderer names its player when it attaches, and attaches again after it has lost its connection.
    giveTo(address) {
      player = address
      transport.close()
    },
  }
}
