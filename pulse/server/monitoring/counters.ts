import { Durations } from '../../../platform/metrics/durations.js'

/** The traffic counters of one transport. Byte counts cover messages only, without the transport's framing. */
export class Traffic {
  peersConnected = 0
  peersDisconnected = 0
  messagesReceived = 0
  bytesReceived = 0
  messagesSent = 0
  bytesSent = 0
  unauthMessagesSkipped = 0
  sendFailures = 0
}

export type TransportName = keyof Counters['transports']

/** Metrics with this prefix have the names that Decentraland's server uses, so that its dashboards work. */
export const THEIRS = 'dcl_pulse_'
export const OURS = 'scenelink_pulse_'

/** The counters of refused connections and messages, each with its metric's prefix and help text. */
export const HARDENING = [
  ['serverFullRefused', OURS, 'Connections refused because every slot was taken.'],
  ['preAuthRefused', THEIRS, 'Connections refused because too many were logging in.'],
  ['preAuthIpLimitRefused', THEIRS, 'Connections refused because too many were logging in from their address.'],
  ['authTimedOut', OURS, 'Connections ended because they did not log in in time.'],
  ['handshakeRejected', OURS, 'Handshakes that did not verify.'],
  ['handshakeAttemptsExceeded', THEIRS, 'Connections ended for sending too many handshakes.'],
  ['handshakeReplayRejected', THEIRS, 'Handshakes refused because they had been used before.'],
  ['bannedRefused', THEIRS, 'Logins refused because the wallet is banned.'],
  ['ticketRefused', OURS, 'Logins refused for their ticket.'],
  ['lobbyFailed', OURS, 'Tickets that the lobby gave no usable answer for.'],
  ['emotesDropped', OURS, 'Emotes that the hook allowEmote did not allow.'],
  ['inputRateThrottled', THEIRS, 'Connections ended for sending movement too fast.'],
  ['discreteEventThrottled', THEIRS, 'Emotes and teleports discarded for coming too fast.'],
  ['resyncThrottled', OURS, 'Resync requests discarded for coming too fast.'],
  ['fieldValidationFailed', THEIRS, 'Connections ended for a value out of range.'],
  ['corruptedPacket', THEIRS, 'Messages that were too large or did not parse.'],
  ['stalledPeersDropped', OURS, 'Connections ended because they stopped reading.'],
] as const

const HardeningCounters = class {
  constructor() {
    Object.assign(this, Object.fromEntries(HARDENING.map(([name]) => [name, 0])))
  }
} as new () => Record<(typeof HARDENING)[number][0], number>

const RECENT_TICKS = 100
/** A one-byte protobuf tag has five bits for the field number. */
const FIELDS = 32

/** What a server has counted since it started. The first four fields are gauges, and the other counts only rise. */
export class Counters extends HardeningCounters {
  activePeers = 0
  preAuthInFlight = 0
  redeemsInFlight = 0
  entitlementsHeld = 0

  ticks = 0
  readonly tickDurations = new Durations()
  /** How long the latest ticks took, in no order. */
  readonly recentTicksMs: number[] = []

  readonly transports = { enet: new Traffic(), websocket: new Traffic(), memory: new Traffic() }
  readonly receivedByType = {
    handshake: 0,
    input: 0,
    resync: 0,
    profileAnnouncement: 0,
    emoteStart: 0,
    emoteStop: 0,
    teleport: 0,
    sceneListenerHandshake: 0,
    sceneListenerUpdate: 0,
  }
  /** Messages sent, by the number of their field in `ServerMessage`. */
  readonly sentByField = new Float64Array(FIELDS)
  deltasSent = 0
  deltasEncoded = 0
  /** Subjects in sight beyond the budget of an observer that used its whole budget, summed over ticks. */
  updatesDeferred = 0
  /** Rises by one for each player in each tick, unless the tick runs out of time. */
  playerUpdates = 0

  total(name: keyof Traffic): number {
    return Object.values(this.transports).reduce((sum, traffic) => sum + traffic[name], 0)
  }

  noteTick(ms: number): void {
    this.recentTicksMs[this.ticks++ % RECENT_TICKS] = ms
    this.tickDurations.add(ms)
  }
}
