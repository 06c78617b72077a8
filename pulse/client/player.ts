import type { Vector } from '../../crdt/transform.js'
import type { PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { placeOf } from '../protocol/parcels.js'
import { afterTeleport, encodeState, type Motion } from '../protocol/state.js'
import { TokenBucket } from '../protocol/token-bucket.js'
import { emoteError, integerError, MAX_INT32, realmError, stateError, throwIf } from '../protocol/validity.js'
import { type Client, type ClientOptions, createClient, Session } from './session.js'
import type { Subject } from './subjects.js'
import type { TicketSource } from './ticket-holder.js'

export interface PlayerOptions extends ClientOptions {
  realm?: string
  /** In world metres. */
  position: Vector
  /** A ticket from the server's lobby. A function is called again if a reconnect finds the entitlement expired. */
  ticket?: TicketSource
}

/** Every method may be called at any time. While disconnected, the latest state is kept and sent on reconnecting. */
export interface Player {
  readonly address: string
  /** Resolves once the server has accepted the player, and rejects with its reason if not. */
  readonly ready: Promise<void>
  /** The other players in sight, by wallet. */
  readonly subjects: ReadonlyMap<string, Subject>
  /** May be called at any rate: the latest motion is sent, at most 20 times a second. An omitted `yaw` is kept. */
  move(motion: Motion): void
  teleport(position: Vector, realm?: string): void
  /** Without `durationMs` the emote loops until `stopEmote()`. */
  emote(id: string, options?: { durationMs?: number; mask?: number }): void
  stopEmote(): void
  announceProfile(version: number): void
  close(): void
}

interface Emote {
  id: string
  durationMs?: number
  mask?: number
  startedAt: number
}

export const DEFAULT_REALM = 'main'
export const INPUT_MS = 50
/** Inputs travel unreliably, so the last input is resent reliably after this long without a new one. */
const SETTLE_MS = 300
/** The rate of emotes and teleports stays below a server's default limit, to leave room for jitter. */
const EVENTS_PER_SECOND = 15
const EVENT_BURST = 8
const HANDSHAKE_TIMEOUT_MS = 30_000

/** Joins a Pulse server as a player. */
export function connectPlayer(options: PlayerOptions): Player {
  return joinAsPlayer(createClient(options), options.position, options.realm ?? DEFAULT_REALM, options.ticket)
}

export function joinAsPlayer(client: Client, start: Vector, realm: string, ticket?: TicketSource): Player {
  throwIf(realmError(realm))
  const { clock } = client
  let state = encodeState({ position: start })
  let yaw = 0
  let emote: Emote | undefined
  let profileVersion = 0
  /** The state in which the latest teleport ended. */
  let landing: PlayerState | undefined

  /** The latest emote and teleport sent to the server, and the state that was sent in the handshake. */
  let sent: { state: PlayerState; emote?: Emote; landing?: PlayerState }
  const events = new TokenBucket(EVENTS_PER_SECOND, EVENT_BURST)
  let cancelEventTimer: (() => void) | undefined
  let nextInputAt = 0
  let inputIsWaiting = false
  let cancelInputTimer: (() => void) | undefined

  const session = new Session(client, {
    handshakeTimeoutMs: HANDSHAKE_TIMEOUT_MS,
    ticket,
    handshake(authChain) {
      const elapsed = Math.floor(clock.now() - (emote?.startedAt ?? 0))
      if (emote?.durationMs !== undefined && elapsed >= emote.durationMs) emote = undefined
      sent = { state, emote, landing }
      const running = emote && {
        emoteId: emote.id,
        emoteDurationMs: emote.durationMs,
        emoteMask: emote.mask,
        emoteStartOffsetMs: Math.min(elapsed, MAX_INT32),
      }
      return {
        $case: 'handshake',
        handshake: { authChain, profileVersion, initialState: { state, realm, ...running } },
      }
    },
    onAccepted() {
      if (profileVersion !== 0) sendProfile()
      sendEvents()
      if (state !== sent.state) sendInput(true)
    },
  })

  function sendProfile(): void {
    session.send({ $case: 'profileAnnouncement', profileAnnouncement: { version: profileVersion } })
  }

  /** Sends the latest teleport and emote, at a pace that stays within the server's rate limit. */
  function sendEvents(): void {
    cancelEventTimer?.()
    while (session.online && (sent.landing !== landing || sent.emote !== emote)) {
      if (!events.take(clock.now())) {
        cancelEventTimer = clock.after(1000 / EVENTS_PER_SECOND, sendEvents)
        return
      }
      if (sent.landing !== landing) sendTeleport()
      else sendEmote()
    }
  }

  function sendTeleport(): void {
    sent.landing = landing
    session.send({ $case: 'teleport', teleport: { ...state, realm } })
    if (state !== landing) offerInput()
  }

  function sendEmote(): void {
    sent.emote = emote
    if (emote) session.send({ $case: 'emoteStart', emoteStart: { ...emote, emoteId: emote.id, playerState: state } })
    else session.send({ $case: 'emoteStop', emoteStop: {} })
  }

  function sendInput(reliable: boolean): void {
    cancelInputTimer?.()
    inputIsWaiting = false
    nextInputAt = clock.now() + INPUT_MS
    session.send({ $case: 'input', input: { state } }, reliable)
    if (!reliable) cancelInputTimer = clock.after(SETTLE_MS, () => sendInput(true))
  }

  function offerInput(): void {
    const wait = nextInputAt - clock.now()
    if (wait <= 0) {
      sendInput(false)
    } else if (!inputIsWaiting) {
      cancelInputTimer?.()
      inputIsWaiting = true
      cancelInputTimer = clock.after(wait, () => sendInput(false))
    }
  }

  return {
    address: client.identity.address,
    ready: session.ready,
    subjects: client.tracker.subjects,
    move(motion) {
      const next = encodeState({ ...motion, yaw: motion.yaw ?? yaw })
      throwIf(stateError(next))
      state = next
      yaw = motion.yaw ?? yaw
      if (session.online) offerInput()
    },
    teleport(position, toRealm = realm) {
      throwIf(realmError(toRealm))
      state = afterTeleport(state, placeOf(position))
      realm = toRealm
      landing = state
      sendEvents()
    },
    emote(id, { durationMs, mask } = {}) {
      throwIf(emoteError(id, durationMs) ?? integerError('mask', mask, MAX_INT32))
      emote = { id, durationMs, mask, startedAt: clock.now() }
      sendEvents()
    },
    stopEmote() {
      emote = undefined
      sendEvents()
    },
    announceProfile(version) {
      throwIf(integerError('a profile version', version, MAX_INT32))
      profileVersion = version
      sendProfile()
    },
    close() {
      cancelInputTimer?.()
      cancelEventTimer?.()
      session.close()
    },
  }
}
