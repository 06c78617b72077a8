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

const RECENT_TICKS = 100
/** A one-byte protobuf tag has five bits for the field number. */
const FIELDS = 32

/** What a server has counted since it started. The first four fields are gauges, and the other counts only rise. */
export class Counters {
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

  serverFullRefused = 0
  preAuthRefused = 0
  preAuthIpLimitRefused = 0
  authTimedOut = 0
  handshakeRejected = 0
  handshakeAttemptsExceeded = 0
  handshakeReplayRejected = 0
  bannedRefused = 0
  ticketRefused = 0
  lobbyFailed = 0
  emotesDropped = 0
  inputRateThrottled = 0
  discreteEventThrottled = 0
  resyncThrottled = 0
  fieldValidationFailed = 0
  corruptedPacket = 0
  stalledPeersDropped = 0

  get messagesReceived(): number {
    return this.total('messagesReceived')
  }

  get bytesReceived(): number {
    return this.total('bytesReceived')
  }

  get messagesSent(): number {
    return this.total('messagesSent')
  }

  get bytesSent(): number {
    return this.total('bytesSent')
  }

  /** The sum of one traffic counter over all transports. */
  total(name: keyof Traffic): number {
    return Object.values(this.transports).reduce((sum, traffic) => sum + traffic[name], 0)
  }

  noteTick(ms: number): void {
    this.recentTicksMs[this.ticks++ % RECENT_TICKS] = ms
    this.tickDurations.add(ms)
  }
}
