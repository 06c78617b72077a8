import type {
  HandshakeRequest,
  PlayerInitialState,
  SceneListenerHandshakeRequest,
} from '../../proto/generated/decentraland/pulse/pulse_client.js'
import type { HandshakeResponse } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { gatewayPath } from '../protocol/auth-chain.js'
import { Reason } from '../protocol/reasons.js'
import { type Credentials, Refusal, verifyAuthChain } from '../protocol/verify-auth-chain.js'
import type { Entitlement } from './entitlements/ledger.js'
import { TicketCheck } from './entitlements/ticket-check.js'
import { sendAdmitted, sendTerms, vouchedWallet } from './gateways.js'
import { areaError, initialStateError } from './hardening/field-validation.js'
import { ReplayCache } from './hardening/replay-cache.js'
import { restAfter } from './pace.js'
import type { Peer, Peers } from './peers.js'
import { ListenerArea } from './simulation/listener-area.js'
import { encodeMessage } from './simulation/messages.js'
import type { Subject } from './simulation/subject.js'

interface Login
  extends Partial<
    Pick<HandshakeRequest, 'initialState' | 'profileVersion'> & Pick<SceneListenerHandshakeRequest, 'aoi'>
  > {
  peer: Peer
  chain: string
  /** The wallet that signed for the player, if the handshake turns out to be a gateway's. */
  gateway?: string
}

/** Verifies handshakes one per turn of the event loop, so that ticks run in between: each takes milliseconds. */
export class Logins {
  /** Bounded by the pre-auth budget: a peer has at most one entry, and `enqueue` removes disconnected peers. */
  private readonly queue = new Map<Peer, Login>()
  private readonly replays: ReplayCache
  private readonly tickets: TicketCheck
  private scheduled = false

  constructor(
    private readonly peers: Peers,
    private readonly onLoggedIn: (peer: Peer) => void,
  ) {
    // A timestamp may be a whole window in the future, so a handshake can stay valid for two windows.
    this.replays = new ReplayCache(2 * peers.settings.timestampWindowMs, peers.settings.replayCacheSize)
    this.tickets = new TicketCheck(peers)
  }

  get waiting(): number {
    return this.queue.size
  }

  enqueue(peer: Peer, { authChain, ...request }: HandshakeRequest | SceneListenerHandshakeRequest): void {
    for (const waiting of this.queue.keys()) if (!this.peers.all.has(waiting)) this.queue.delete(waiting)
    this.queue.set(peer, { ...request, peer, chain: new TextDecoder().decode(authChain) })
    if (!this.scheduled) this.schedule(0)
  }

  /** Answers a peer that is logged in and has missed the answer. Nothing changes, so nothing is verified again. */
  repeat(peer: Peer, { authChain }: Pick<HandshakeRequest, 'authChain'>): void {
    const wallet = peer.member?.subject?.wallet
    if (wallet && new TextDecoder().decode(authChain).toLowerCase().includes(wallet))
      this.respond(peer, { success: true })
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
    try {
      const credentials = this.check(login)
      peer.checking = new AbortController()
      // The ticket is checked last, so that a handshake with any other fault does not use the ticket up.
      const outcome = login.aoi ? undefined : this.tickets.check(credentials, peer.checking.signal)
      if (outcome instanceof Promise) void this.awaitLobby(login, credentials.wallet, outcome)
      else this.accept(login, credentials.wallet, outcome)
    } catch (error) {
      this.refuse(peer, error)
    }
  }

  /** Finishes a login once the lobby answers, without blocking the queue. The pre-auth budget bounds these waits. */
  private async awaitLobby(login: Login, wallet: string, redeeming: Promise<Entitlement>): Promise<void> {
    try {
      const entitlement = await redeeming
      this.checkBan(wallet, login.gateway)
      if (this.peers.all.has(login.peer)) this.accept(login, wallet, entitlement)
    } catch (error) {
      this.refuse(login.peer, error)
    }
  }

  private accept(
    { peer, aoi, initialState, profileVersion = 0, gateway }: Login,
    wallet: string,
    entitlement: Entitlement | undefined,
  ): void {
    const { ledger, settings } = this.peers
    peer.checking = undefined
    const { subject } = this.peers.logIn(peer, wallet, { area: aoi && new ListenerArea(aoi), gateway })
    if (subject) ledger.arrive(wallet, entitlement)
    if (profileVersion > 0) subject?.announceProfile(profileVersion)
    if (subject && initialState) this.resume(subject, initialState)
    if (aoi) sendTerms(peer.connection, wallet, settings)
    const answer = (): void => this.respond(peer, { success: true })
    if (aoi && settings.entitlementReaders.includes(wallet)) ledger.addReader(peer.connection, answer)
    else answer()
    const listener = gateway && this.peers.listenerOf(gateway)
    if (listener) sendAdmitted(listener.connection, wallet)
    this.onLoggedIn(peer)
  }

  private refuse(peer: Peer, error: unknown): void {
    if (!(error instanceof Refusal)) throw error
    if (!this.peers.all.has(peer)) return
    this.peers.counters.handshakeRejected++
    this.respond(peer, { success: false, error: error.message })
    this.peers.drop(peer, error.reason)
  }

  private checkBan(wallet: string, gateway?: string): void {
    if (gateway && this.peers.banned.has(gateway)) throw new Refusal('The gateway is banned.', Reason.None)
    if (!this.peers.banned.has(wallet)) return
    this.peers.counters.bannedRefused++
    throw new Refusal('banned', Reason.Banned)
  }

  /** Returns the credentials of the wallet that logs in, which for a gateway's handshake is not the signer. */
  private check(login: Login): Credentials {
    const { chain, aoi, initialState } = login
    const { settings, counters, clock } = this.peers
    const credentials = verifyAuthChain(chain, settings, clock.now(), aoi ? undefined : gatewayPath(settings.serverId))
    const { wallet: signer, timestamp, path } = credentials
    if (path !== settings.serverId) login.gateway = signer
    const wallet = login.gateway ? vouchedWallet(credentials, settings) : signer
    this.checkBan(wallet, login.gateway)
    const claim = this.replays.claim(`${signer} ${timestamp}`, clock.now())
    if (claim === 'full') throw new Refusal('There have been too many logins of late. Try again.', Reason.ServerFull)
    if (claim === 'replayed') {
      counters.handshakeReplayRejected++
      throw new Refusal('This handshake was used before. Sign a new one.', Reason.Replayed)
    }
    if (aoi && !settings.listeners.includes(wallet)) {
      throw new Refusal(`The wallet ${wallet} is not a scene listener here. Add it to the server's "listeners".`)
    }
    const fault = aoi ? areaError(aoi, settings) : initialState && initialStateError(initialState)
    if (fault) {
      counters.fieldValidationFailed++
      throw new Refusal(`The handshake is invalid: ${fault}.`, Reason.InvalidHandshake)
    }
    return { ...credentials, wallet }
  }

  private resume(subject: Subject, initial: PlayerInitialState): void {
    const { state, realm, emoteId: id, emoteMask: mask = 0, emoteDurationMs: durationMs, emoteStartOffsetMs } = initial
    if (!state) return
    const now = this.peers.now()
    const isEmoting = id && this.peers.extensions.allowsEmote(subject.wallet, id)
    if (isEmoting) subject.startEmote({ id, mask, durationMs, startedAt: now - (emoteStartOffsetMs ?? 0) }, state, now)
    else subject.move(state, now)
    this.peers.world.locate(subject, state, realm)
  }

  private respond({ connection }: Peer, handshake: HandshakeResponse): void {
    connection.send(encodeMessage({ $case: 'handshake', handshake }), true)
    connection.flush()
  }
}
