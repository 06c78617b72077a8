import { randomUUID } from 'node:crypto'
import type { PlayerAttach } from '../../../proto/generated/scenelink/cluster.js'
import { type Emote, type Login, Look, type PlayerUpdate, Pose } from '../../../proto/generated/scenelink/player.js'
import type { PushRequest } from '../../../proto/generated/scenelink/renderer.js'
import { playerBehind, WALLET } from '../../../scenes/contract/players.js'
import { limitMessage } from '../../limits.js'
import type { World } from '../../world/world.js'
import type { PulseLinks } from '../pulse-links.js'
import type { Relay, RelayError, RelayRequest } from '../relay.js'
import { Dismissal } from './dismissal.js'
import { areRivals, type LoginScope, type Roster, stateOf } from './roster.js'
import type { PlayerSession } from './session.js'

/** A player's session on this kernel, or on all kernels of a world. */
export interface WorldAccess
  extends Pick<PlayerSession, 'pull' | 'update' | 'readFile' | 'findFiles' | 'close' | 'onReplaced'> {
  /** Resolves when a first pull would be complete. */
  readonly ready?: Promise<unknown>
  push(request: PushRequest): string[] | Promise<string[]>
}

const REPLACED = new Dismissal('replaced', 'This wallet has logged in somewhere else.')
const CLOSING = new Dismissal('closing', 'The kernel is closing. Come back in a moment.')

/** Pulse puts a player who is off its grid at the grid's edge, where nobody stands. */
const NOWHERE = stateOf(Pose.fromPartial({ position: { x: -1e6, y: 0, z: -1e6 } }))

const NO_EMOTE: Emote = { urn: '', isCancelled: true }

const dismissalFor = ({ isFinal, message }: RelayError): Dismissal =>
  new Dismissal(isFinal ? 'refused' : 'limit', message)

/** What one wallet has cost this kernel since it came. */
export interface PlayerTraffic {
  sentBytes: number
  receivedBytes: number
  refusals: number
}

const noTraffic = (): PlayerTraffic => ({ sentBytes: 0, receivedBytes: 0, refusals: 0 })

/** One login through this kernel, whether its connection is up or has just been lost. */
export interface LoggedIn {
  readonly id: string
  readonly session: WorldAccess
  readonly traffic: PlayerTraffic
  update(update: PlayerUpdate): void
  /** Keeps the player in the world for `reconnectMs`, in case they come back. */
  suspend(): void
  end(why?: Dismissal): void
}

/** The logins of one wallet, and its one presence on Pulse. */
interface Account {
  readonly logins: Map<LoggedIn, LoginScope>
  readonly traffic: PlayerTraffic
  relay: Relay | undefined
}

/** Who is logged in through this kernel. A wallet's next login takes over the same player. */
export class Logins {
  /** In a world of several kernels, opens a session on all of them. */
  widen: ((attach: PlayerAttach) => WorldAccess) | undefined
  /** Until this resolves, the other kernels are not known. */
  ready: Promise<void> | undefined
  private readonly accounts = new Map<string, Account>()

  constructor(
    private readonly world: World,
    private readonly roster: Roster,
    private readonly pulses: PulseLinks,
  ) {
    world.events.on('refusedWrite', ({ requester }) => {
      const player = playerBehind(requester) ?? requester
      if (!WALLET.test(player)) return
      world.totals.playerRefusals++
      this.trafficOf(player).refusals++
    })
  }

  /** All zero for a player who is logged in through another kernel. */
  trafficOf(address: string): PlayerTraffic {
    return this.accounts.get(address)?.traffic ?? noTraffic()
  }

  /** `dismiss` ends the player's connection. With `isOnPulse` their avatar is the one that Pulse has. */
  async open(
    scope: LoginScope,
    { state, resumes, ticket }: Login & { state: PlayerUpdate & { pose: Pose } },
    { isOnPulse, dismiss }: { isOnPulse: boolean; dismiss(why: Dismissal): void },
  ): Promise<LoggedIn> {
    const { clock } = this.world.settings
    const { player: address } = scope
    await this.ready
    this.checkAdmission(scope, resumes, isOnPulse)
    const present = this.accounts.get(address)
    const hasNewTicket = ticket !== undefined && ticket !== present?.relay?.request.ticket
    const { teleports } = state.pose
    const request = { address, state: stateOf(state.pose), teleports, ticket, isResuming: !!resumes }
    const fresh = isOnPulse || (present && !hasNewTicket) ? undefined : await this.openRelay(request)
    try {
      this.checkAdmission(scope, resumes, isOnPulse)
    } catch (error) {
      fresh?.close()
      throw error
    }

    const account = this.accounts.get(address) ?? { logins: new Map(), traffic: noTraffic(), relay: undefined }
    this.world.totals.playerLogins++
    this.accounts.set(address, account)
    if (fresh) this.adoptRelay(account, fresh)
    // An explorer may tell only the scene in which its player stands where that is, so a further thin scene moves nobody.
    const isFurther = [...account.logins.values()].some((other) => !areRivals(scope, other))
    // What a new client leaves out does not stay from an earlier one.
    const { presence = '', look = resumes ? undefined : Look.create(), emote = NO_EMOTE } = state
    const first = isFurther ? { pose: undefined } : { pose: state.pose, presence, look, emote }
    // The former login may be on a kernel whose clock is ahead.
    const since = Math.max(clock.now(), (this.roster.latestRivalOf(scope) ?? 0) + 1)
    const attach = { ...scope, since, state: first, isOnPulse }

    let cancelExpiry = (): void => {}
    const updateRelay = ({ pose, emote }: PlayerUpdate): void => {
      if (pose) account.relay?.move(stateOf(pose), pose.teleports)
      if (emote) account.relay?.emote(emote.urn)
    }
    const login: LoggedIn = {
      id: randomUUID(),
      traffic: account.traffic,
      get session() {
        return session
      },
      update(update) {
        session.update(update)
        updateRelay(update)
      },
      suspend: () => {
        if (account.logins.has(login)) cancelExpiry = clock.after(this.limits.reconnectMs, login.end)
      },
      end: (why) => {
        cancelExpiry()
        if (account.logins.delete(login) && account.logins.size === 0) {
          this.accounts.delete(address)
          account.relay?.close()
        }
        session.close()
        if (why) dismiss(why)
      },
    }
    // Listed first, since opening the session ends the logins that it replaces, and the last to end closes the relay.
    account.logins.set(login, scope)
    const session = this.widen?.(attach) ?? this.roster.open(attach, () => true)
    session.onReplaced = () => login.end(REPLACED)
    updateRelay(first)
    return login
  }

  /** For a wallet that wants mirrors and no avatar: rejects unless it is logged in, or Pulse would let it in. */
  async checkWelcome(address: string): Promise<void> {
    await this.ready
    if (this.world.isClosed || this.world.isDraining) throw CLOSING
    if (this.accounts.has(address)) return
    const relay = await this.openRelay({ address, state: NOWHERE, teleports: 0, ticket: undefined, isResuming: false })
    relay.close()
  }

  close(): void {
    for (const { logins } of this.accounts.values()) for (const login of logins.keys()) login.end(CLOSING)
  }

  private get limits(): World['settings']['limits'] {
    return this.world.settings.limits
  }

  private checkAdmission(scope: LoginScope, resumes: string, isOnPulse: boolean): void {
    const account = this.accounts.get(scope.player)
    if (this.world.isClosed || this.world.isDraining) throw CLOSING
    // A client that missed the news of its replacement must not win the wallet back by reconnecting.
    const isResumable = [...(account?.logins.keys() ?? [])].some(({ id }) => id === resumes)
    if (resumes && !isResumable && this.roster.latestRivalOf(scope) !== undefined) throw REPLACED
    if (!account && !isOnPulse && this.accounts.size >= this.limits.players)
      throw new Dismissal('limit', `The kernel is full: ${limitMessage(this.limits, 'players')}.`)
  }

  /** Pulse's bans and tickets hold for this port too, so a player whom Pulse refuses is refused here. */
  private openRelay(request: RelayRequest): Promise<Relay> {
    return this.pulses.relays.open(request).catch((error: RelayError) => {
      throw dismissalFor(error)
    })
  }

  private adoptRelay(account: Account, relay: Relay): void {
    account.relay?.close()
    account.relay = relay
    void relay.dropped.then((error) => {
      if (account.relay === relay) for (const login of account.logins.keys()) login.end(dismissalFor(error))
    })
  }
}
