import type {
  HandshakeRequest,
  PlayerInitialState,
  SceneListenerHandshakeRequest,
} from '../../proto/generated/decentraland/pulse/pulse_client.js'
import type { HandshakeResponse } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { Reason } from '../protocol/reasons.js'
import { type Credentials, Refusal, verifyAuthChain } from './hardening/auth-chain.js'
import type { BanList } from './hardening/ban-list.js'
import { areaFault, initialStateFault } from './hardening/field-validation.js'
import { ReplayCache } from './hardening/replay-cache.js'
import { restAfter } from './pace.js'
import type { Peer, Peers } from './peers.js'
import { ListenerArea } from './simulation/listener-area.js'
import { encodeMessage } from './simulation/messages.js'
import type { Subject } from './simulation/subject.js'

interface Login extends Partial<Pick<HandshakeRequest, 'initialState'> & Pick<SceneListenerHandshakeRequest, 'aoi'>> {
  peer: Peer
  chain: string
}

/** Verifying a handshake takes milliseconds, so they queue, and each turn of the clock takes one. Ticks get between. */
export class Logins {
  /** No longer than the pre-auth budget: a peer has one entry at most, and those who left are weeded out. */
  private readonly queue = new Map<Peer, Login>()
  private readonly replays: ReplayCache
  private scheduled = false

  constructor(
    private readonly peers: Peers,
    private readonly bans: BanList,
    private readonly onLoggedIn: (peer: Peer) => void,
  ) {
    this.replays = new ReplayCache(peers.settings.timestampWindowMs, peers.settings.replayCacheSize)
  }

  enqueue(peer: Peer, { authChain, ...request }: HandshakeRequest | SceneListenerHandshakeRequest): void {
    for (const waiting of this.queue.keys()) if (!this.peers.all.has(waiting)) this.queue.delete(waiting)
    this.queue.set(peer, { ...request, peer, chain: new TextDecoder().decode(authChain) })
    if (!this.scheduled) this.schedule(0)
  }

  private schedule(delay: number): void {
    this.scheduled = this.queue.size > 0
    if (this.scheduled) this.peers.clock.after(delay, () => this.takeNext())
  }

  private takeNext(): void {
    const { clock, all } = this.peers
    const startedAt = clock.now()
    const login = this.queue.values().next().value as Login
    this.queue.delete(login.peer)
    if (all.has(login.peer)) this.attempt(login)
    this.schedule(restAfter(clock, startedAt))
  }

  private attempt(login: Login): void {
    const { peer } = login
    let credentials: Credentials
    try {
      credentials = this.check(login)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      this.peers.counters.handshakeRejected++
      this.respond(peer, { success: false, error: error.message })
      this.peers.drop(peer, error.reason)
      return
    }
    const { subject } = this.peers.logIn(peer, credentials.wallet, login.aoi && new ListenerArea(login.aoi))
    if (subject && login.initialState) this.resume(subject, login.initialState)
    this.respond(peer, { success: true })
    this.onLoggedIn(peer)
  }

  private check({ chain, aoi, initialState }: Login): Credentials {
    const { settings, counters, clock } = this.peers
    const credentials = verifyAuthChain(chain, settings, clock.now())
    const { wallet, timestamp } = credentials
    if (this.bans.has(wallet)) {
      counters.bannedRefused++
      throw new Refusal('banned', Reason.Banned)
    }
    const claim = this.replays.claim(wallet, timestamp, clock.now())
    if (claim === 'full') throw new Refusal('There have been too many logins of late. Try again.', Reason.ServerFull)
    if (claim === 'replayed') {
      counters.handshakeReplayRejected++
      throw new Refusal('This handshake was used before. Sign a new one.', Reason.Replayed)
    }
    if (aoi && !settings.listeners.includes(wallet)) {
      throw new Refusal(`The wallet ${wallet} is not a scene listener here. Add it to the server's "listeners".`)
    }
    const fault = aoi ? areaFault(aoi, settings) : initialState && initialStateFault(initialState)
    if (fault) {
      counters.fieldValidationFailed++
      throw new Refusal(`The handshake is invalid: ${fault}.`, Reason.InvalidHandshake)
    }
    return credentials
  }

  private resume(subject: Subject, initial: PlayerInitialState): void {
    const { state, realm, emoteId: id, emoteMask: mask = 0, emoteDurationMs: durationMs, emoteStartOffsetMs } = initial
    if (!state) return
    const now = this.peers.now()
    if (id) subject.startEmote({ id, mask, durationMs, startedAt: now - (emoteStartOffsetMs ?? 0) }, state, now)
    else subject.move(state, now)
    this.peers.world.locate(subject, state, realm)
  }

  private respond({ connection }: Peer, handshake: HandshakeResponse): void {
    connection.send(encodeMessage({ $case: 'handshake', handshake }), true)
    connection.flush()
  }
}
