import { truncateSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { connectPlayer, createIdentity, createVirtualClock, type Dial } from 'scenelink/pulse'
import { readSettingsFile } from '../../../cli/options/settings-file.js'
import { PlayerState } from '../../../proto/generated/decentraland/pulse/pulse_shared.js'
import {
  MAX_EMOTE_ID_LENGTH,
  MAX_EMOTE_MS,
  MAX_MESSAGE_BYTES,
  MAX_REALM_LENGTH,
} from '../../../pulse/protocol/limits.js'
import { parseSettings } from '../../../pulse/server/settings.js'
import { encodeMessage } from '../../../pulse/server/simulation/messages.js'
import { position, row, type Stage, state } from './stage.js'
import { type Provocation, times } from './trial.js'

const DEFAULTS = parseSettings({})
const GRID = { minX: -152, minZ: -152, maxX: 165, maxZ: 160 }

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
  profilesPerSecond: row(DEFAULTS.profilesPerSecond, /^1\d announcements/, async (stage, amount) => {
    const witness = stage.raw()
    await witness.logIn()
    await flooding('profileAnnouncement', (version) => ({ version }))(stage, amount)
    const versions = () => witness.heard.flatMap((it) => it.playerProfileVersionAnnounced?.version ?? [])
    await stage.until(() => versions().at(-1) === 2 * amount)
    stage.hear(`${versions().length} announcements of ${2 * amount} went out, and the last is the latest`)
  }),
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
  "a client's subjects": {
    value: 16_384,
    expect: /^16384 subjects/,
    async offer({ hear }, amount) {
      const dial: Dial = ({ onOpen, onMessage }) => {
        setImmediate(async () => {
          onOpen()
          onMessage(encodeMessage({ $case: 'handshake', handshake: { success: true } }))
          for (let subjectId = 0; subjectId < amount; subjectId++) {
            const userId = `0x${subjectId.toString(16).padStart(40, '0')}`
            const full = { subjectId, sequence: 0, serverTick: 0, state: PlayerState.create(state) }
            onMessage(
              encodeMessage({
                $case: 'playerJoined',
                playerJoined: { userId, profileVersion: 0, realm: 'main', state: full },
              }),
            )
            if (subjectId % 1000 === 0) await sleep(1)
          }
          hear(`${player.subjects.size} subjects are kept`)
        })
        return { send() {}, flush() {}, backlog: () => 0, close() {} }
      }
      const player = connectPlayer({ dial, position })
    },
  },
  'a settings file': {
    value: 10 * 2 ** 20,
    expect: /is larger than 10485760 bytes/,
    async offer({ refused }, amount) {
      writeFileSync('pulse.json', '{}')
      truncateSync('pulse.json', amount)
      await Promise.resolve('pulse.json').then(readSettingsFile).catch(refused)
    },
  },
  'an entitlement': row(4000, /4,?000/, withTicket, {
    hooks: { redeemTicket: () => ({ entitlement: new Uint8Array(40_000) }) },
  }),
  lobbyTimeoutMs: row(DEFAULTS.lobbyTimeoutMs, /"lobbyTimeoutMs"/, withTicket, {
    hooks: { redeemTicket: () => sleep(10 * DEFAULTS.lobbyTimeoutMs, { refused: 'unknown' }) },
  }),
}
