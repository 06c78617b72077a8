// The two kinds of player in the load. Most are bots, which cost little. A few are witnesses, who run the real client.
import { connectPlayer, createIdentity, type Player } from 'scenelink/pulse'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { encodeState } from '../../pulse/protocol/state.js'
import type { Dial } from '../../pulse/transport/connection.js'
import { type Circle, motionAt, STEPS_PER_LAP } from './walk.js'

export interface Walker {
  readonly address: string
  readonly ready: Promise<void>
  stepTo(step: number, reliable: boolean): void
  close(): void
}

const HANDSHAKE_TAG = 0x0a

const encode = (message: ClientMessage['message']): Uint8Array => ClientMessage.encode({ message }).finish()

/** A bot encodes its lap's inputs once, and decodes only the handshake's reply. A disconnect ends the process. */
export function joinAsBot(dial: Dial, circle: Circle): Walker {
  const identity = createIdentity()
  const states = Array.from({ length: STEPS_PER_LAP }, (_, step) => encodeState(motionAt(circle, step)))
  const inputs = states.map((state) => encode({ $case: 'input', input: { state } }))
  const initialState = { state: states[0], realm: 'main' }
  let onAccepted: () => void

  function send(bytes: Uint8Array, reliable: boolean): void {
    connection.send(bytes, reliable)
    connection.flush()
  }

  const connection = dial({
    onOpen() {
      const handshake = { authChain: identity.signHandshake(), profileVersion: 0, initialState }
      send(encode({ $case: 'handshake', handshake }), true)
    },
    onMessage(bytes) {
      if (bytes[0] !== HANDSHAKE_TAG) return
      const { message } = ServerMessage.decode(bytes)
      if (message?.$case === 'handshake' && message.handshake.success) onAccepted()
      else throw new Error(`The server refused a bot: ${JSON.stringify(message)}`)
    },
    onClose(reason, detail) {
      throw new Error(`A bot lost its connection: ${detail ?? `reason ${reason}`}.`)
    },
  })

  return {
    address: identity.address,
    ready: new Promise((resolve) => {
      onAccepted = resolve
    }),
    stepTo: (step, reliable) => send(inputs[step] as Uint8Array, reliable),
    close: () => connection.close(0),
  }
}

export type Witness = Walker & Pick<Player, 'subjects'>

export function joinAsWitness(
  dial: Dial,
  circle: Circle,
  onMove: Parameters<typeof connectPlayer>[0]['onMove'],
): Witness {
  const player = connectPlayer({
    dial,
    position: motionAt(circle, 0).position,
    onMove,
    onStatus(text) {
      throw new Error(`A witness says: ${text}`)
    },
  })
  return { ...player, stepTo: (step) => player.move(motionAt(circle, step)) }
}
