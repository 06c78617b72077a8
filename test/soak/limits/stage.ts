import {
  connectPlayer,
  createIdentity,
  createPulseServer,
  type Dial,
  dialUrl,
  type PulseServerOptions,
} from 'scenelink/pulse'
import { ClientMessage } from '../../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import { describeReason } from '../../../pulse/protocol/reasons.js'
import type { Provocation, Trial } from './trial.js'

export const position = { x: 1, y: 0, z: 1 }
/** The corner of parcel 0,0. */
export const state = { parcelIndex: 48488, stateFlags: 1 }

/** A connection with no client behind it, since our own keeps to the limits. */
function connectRaw(dial: Dial, hear: Trial['hear']) {
  let open: () => void
  let accept: () => void
  const opened = new Promise<void>((resolve) => (open = resolve))
  const accepted = new Promise<void>((resolve) => (accept = resolve))
  const heard: NonNullable<ServerMessage['message']>[] = []
  const connection = dial({
    onOpen: () => open(),
    onClose: (reason) => hear(`reason ${reason}: ${describeReason(reason)}`),
    onMessage(bytes) {
      const { message } = ServerMessage.decode(bytes)
      if (message) heard.push(message)
      if (message?.$case !== 'handshake') return
      if (message.handshake.success) accept()
      else hear(String(message.handshake.error))
    },
  })

  async function sendBytes(bytes: Uint8Array): Promise<void> {
    await opened
    connection.send(bytes, true)
    connection.flush()
  }
  const send = (kind: string, body: object): Promise<void> =>
    sendBytes(ClientMessage.encode(ClientMessage.create({ message: { $case: kind, [kind]: body } as never })).finish())

  async function logIn(identity = createIdentity()): Promise<void> {
    await send('handshake', { authChain: identity.signHandshake(), initialState: { state, realm: 'main' } })
    await accepted
  }
  return { sendBytes, send, logIn, heard }
}

/** A server with one good player, who must stay connected. It shares the kernel's thread, so a stall shows there. */
async function openStage(trial: Trial, settings: PulseServerOptions) {
  const listener = createIdentity()
  const server = createPulseServer({ listeners: [listener.address], onStatus: trial.hear, ...settings })
  const { url, udpUrl } = await server.listen({ port: 0 })
  const bystander = connectPlayer({ dial: dialUrl(udpUrl), position, onStatus: (text) => (trial.harm = text) })
  await bystander.ready
  trial.offeredAt = performance.now()
  const raw = (dial = dialUrl(url)) => connectRaw(dial, trial.hear)
  const watch = (aoi: object[]) => raw().send('sceneListenerHandshake', { authChain: listener.signHandshake(), aoi })
  return { ...trial, server, udpUrl, bystander, raw, watch }
}

export type Stage = Awaited<ReturnType<typeof openStage>>

export function row(
  value: number,
  expect: RegExp,
  offer: (stage: Stage, amount: number) => unknown,
  settings = {},
): Provocation {
  return { value, expect, offer: async (trial, amount) => offer(await openStage(trial, settings), amount) }
}
