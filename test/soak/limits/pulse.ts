import { setTimeout as sleep } from 'node:timers/promises'
import {
  connectPlayer,
  createIdentity,
  createPulseServer,
  createVirtualClock,
  type Dial,
  dialUrl,
  type PulseServerOptions,
} from 'scenelink/pulse'
import { ClientMessage } from '../../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import {
  MAX_EMOTE_ID_LENGTH,
  MAX_EMOTE_MS,
  MAX_MESSAGE_BYTES,
  MAX_REALM_LENGTH,
} from '../../../pulse/protocol/limits.js'
import { describeReason } from '../../../pulse/protocol/reasons.js'
import { parseSettings } from '../../../pulse/server/settings.js'
import type { Provocation, Trial } from './trial.js'

const DEFAULTS = parseSettings({})
const position = { x: 1, y: 0, z: 1 }
/** The corner of parcel 0,0. */
const state = { parcelIndex: 48488, stateFlags: 1 }
const GRID = { minX: -152, minZ: -152, maxX: 165, maxZ: 160 }

const times = <T>(count: number, action: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => action(index))

/** A connection with no client behind it, since our own keeps to the limits. */
function connectRaw(dial: Dial, hear: Trial['hear']) {
  let open: () => void
  let accept: () => void
  const opened = new Promise<void>((resolve) => (open = resolve))
  const accepted = new Promise<void>((resolve) => (accept = resolve))
  const connection = dial({
    onOpen: () => open(),
    onClose: (reason) => hear(`reason ${reason}: ${describeReason(reason)}`),
    onMessage(bytes) {
      const { message } = ServerMessage.decode(bytes)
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
  return { sendBytes, send, logIn }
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
  return { ...trial, server, bystander, raw, watch }
}

type Stage = Awaited<ReturnType<typeof openStage>>

function row(
  value: number,
  expect: RegExp,
  offer: (stage: Stage, amount: number) => unknown,
  settings = {},
): Provocation {
  return { value, expect, offer: async (trial, amount) => offer(await openStage(trial, settings), amount) }
}

/** A player logs in, and sends one message. */
function sending(kind: string, body: (amount: number) => object) {
  return async ({ raw }: Stage, amount: number): Promise<void> => {
    const client = raw()
    await client.logIn()
    await client.send(kind, body(amount))
  }
}

/** A player logs in, and sends the amount in each of two seconds. */
function flooding(kind: string, body: (index: number) => object, outcome?: (stage: Stage) => string) {
  return async (stage: Stage, amount: number): Promise<void> => {
    const client = stage.raw()
    await client.logIn()
    for (let tenth = 0; tenth < 20; tenth++) {
      times(amount / 10, (index) => client.send(kind, body((tenth * amount) / 10 + index + 1)))
      await sleep(100)
    }
    if (outcome) setInterval(() => stage.hear(outcome(stage)), 100)
  }
}

const crowding = ({ raw, server }: Stage, amount: number) => times(amount, () => raw(server.dial))

function withTicket({ server, refused }: Stage): Promise<void> {
  return connectPlayer({ dial: server.dial, position, ticket: 'ticket' }).ready.catch(refused)
}

/** The limits of docs/pulse-limits.md and docs/entitlements.md that a client or a lobby can pass. */
export const PULSE: Record<string, Provocation> = {
  maxPeers: row(DEFAULTS.maxPeers, /^reason 6/, crowding, { preAuthBudget: DEFAULTS.maxPeers }),
  preAuthBudget: row(DEFAULTS.preAuthBudget, /^reason 8/, crowding),
  preAuthPerAddress: row(DEFAULTS.preAuthPerAddress, /^reason 7/, ({ raw }, amount) => times(amount, () => raw())),
  authTimeoutMs: row(DEFAULTS.authTimeoutMs, /^reason 2/, ({ raw }) => raw()),
  maxHandshakes: row(DEFAULTS.maxHandshakes, /^reason 3/, async ({ raw }, amount) => {
    const client = raw()
    await client.logIn()
    times(amount - 1, () => client.send('handshake', {}))
  }),
  timestampWindowMs: row(DEFAULTS.timestampWindowMs, /timestamp/, ({ raw }, amount) => {
    const clock = { ...createVirtualClock(), now: () => Date.now() - amount }
    void raw().logIn(createIdentity({ clock }))
  }),
  replayCacheSize: row(
    8,
    /^reason 6/,
    async ({ raw, server }, amount) => {
      // Signing takes this thread a while, which is not the server's doing.
      for (let count = 0; count < amount; count++) await Promise.race([raw(server.dial).logIn(), sleep(20)])
    },
    {
      replayCacheSize: 8,
    },
  ),
  inputsPerSecond: row(
    DEFAULTS.inputsPerSecond,
    /^reason 9/,
    flooding('input', () => ({ state })),
  ),
  eventsPerSecond: row(
    DEFAULTS.eventsPerSecond,
    /^[23]\d\d of 400 discarded/,
    flooding(
      'emoteStop',
      () => ({}),
      ({ server }) => `${server.counters.discreteEventThrottled} of 400 discarded`,
    ),
  ),
  resyncsPerSecond: row(
    DEFAULTS.resyncsPerSecond,
    /^1\d{4} of 20000 discarded/,
    flooding(
      'resync',
      (subjectId) => ({ subjectId }),
      ({ server }) => `${server.counters.resyncThrottled} of 20000 discarded`,
    ),
  ),
  corruptPerMinute: row(DEFAULTS.corruptPerMinute, /^reason 16/, ({ raw }, amount) => {
    const client = raw()
    times(amount, () => client.sendBytes(Uint8Array.of(0xff)))
  }),
  maxListenerRealms: row(DEFAULTS.maxListenerRealms, /may watch 16 realms/, ({ watch }, amount) =>
    watch(times(amount, (index) => ({ realm: `r${index}` }))),
  ),
  maxListenerParcels: row(DEFAULTS.maxListenerParcels, /may watch 99534 parcels/, ({ watch }) =>
    watch(times(10, (index) => ({ realm: `r${index}`, parcelRects: [GRID] }))),
  ),
  'a message': row(MAX_MESSAGE_BYTES, /^reason 16/, ({ raw }, amount) => raw().sendBytes(new Uint8Array(amount))),
  'a realm': row(
    MAX_REALM_LENGTH,
    /^reason 13/,
    sending('teleport', (n) => ({ ...state, realm: 'x'.repeat(n) })),
  ),
  'an emote id': row(MAX_EMOTE_ID_LENGTH, /^1 corrupt/, async (stage, amount) => {
    await sending('emoteStart', (n) => ({ playerState: state, emoteId: 'x'.repeat(n) }))(stage, amount)
    setInterval(() => stage.hear(`${stage.server.counters.corruptedPacket} corrupt message, dropped`), 100)
  }),
  "an emote's duration": row(
    MAX_EMOTE_MS,
    /^reason 12/,
    sending('emoteStart', (durationMs) => ({ playerState: state, emoteId: 'wave', durationMs })),
  ),
  'an entitlement': row(4000, /4,?000/, withTicket, {
    hooks: { redeemTicket: () => ({ entitlement: new Uint8Array(40_000) }) },
  }),
  lobbyTimeoutMs: row(DEFAULTS.lobbyTimeoutMs, /"lobbyTimeoutMs"/, withTicket, {
    hooks: { redeemTicket: () => sleep(10 * DEFAULTS.lobbyTimeoutMs, { refused: 'unknown' }) },
  }),
}
