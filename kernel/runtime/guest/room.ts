// `~system/CommunicationsController`. The SDK calls it in every tick, so messages travel with the tick and not by RPC.
import type { Received } from '../bridge.js'
import { log } from './console.js'
import { post } from './host.js'

const HINT =
  'This scene sends to its room, as syncEntity and MessageBus do, but it runs once, so nobody hears. To give each ' +
  'player a copy, run it with --per-player, or set "scenelink": { "runs": "per-player" } in its scene.json.'

interface BinaryRequest {
  /** The broadcast of SDKs before 7.7.2. */
  data?: Uint8Array[]
  peerData?: { data?: Uint8Array[]; address?: string[] }[]
}

/** One byte for the length of the sender's name, that name, and the sender's bytes. Names are ASCII. */
function frameOf(from: string, data: Uint8Array): Uint8Array {
  const frame = new Uint8Array(1 + from.length + data.length)
  frame[0] = from.length
  for (let index = 0; index < from.length; index++) frame[1 + index] = from.charCodeAt(index)
  frame.set(data, 1 + from.length)
  return frame
}

/** A scene's end of its room. That of a scene that runs once leads nowhere. */
export class RoomEnd {
  /** Whether the scene has subscribed to the event `comms`. Without that, text is not kept for it. */
  wantsText = false
  private readonly frames: Uint8Array[] = []
  private readonly events: object[] = []
  private hasHinted = false

  constructor(
    private readonly hasRoom: boolean,
    private readonly mostWaiting: number,
  ) {}

  readonly module = {
    send: async ({ message = '' }: { message?: string } = {}): Promise<object> => {
      this.send(String(message), [])
      return {}
    },
    sendBinary: async ({ data, peerData = [] }: BinaryRequest = {}): Promise<{ data: Uint8Array[] }> => {
      for (const { data: all = [], address = [] } of [{ data, address: [] }, ...peerData])
        for (const bytes of all) this.send(new Uint8Array(bytes), address.map(String))
      return { data: this.frames.splice(0) }
    },
  }

  receive(messages: readonly Received[]): void {
    const { frames, events, mostWaiting } = this
    for (const { from: sender, data } of messages) {
      if (typeof data !== 'string') frames.push(frameOf(sender, data))
      else if (this.wantsText)
        events.push({ generic: { eventId: 'comms', eventData: JSON.stringify({ sender, message: data }) } })
    }
    if (frames.splice(mostWaiting).length + events.splice(mostWaiting).length === 0) return
    log(
      'warning',
      `Messages were dropped, because the scene does not take them: the limit "roomWaiting" is ${mostWaiting}.`,
    )
  }

  takeEvents(): object[] {
    return this.events.splice(0)
  }

  private send(data: Uint8Array | string, to: string[]): void {
    if (this.hasRoom) post({ type: 'room', data, to })
    else if (!this.hasHinted) log('warning', HINT)
    this.hasHinted = true
  }
}
