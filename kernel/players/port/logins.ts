import { randomUUID } from 'node:crypto'
import type { PlayerAttach } from '../../../proto/generated/scenelink/cluster.js'
import type { Goodbye, Login, PlayerUpdate, Pose } from '../../../proto/generated/scenelink/player.js'
import type { PushRequest } from '../../../proto/generated/scenelink/renderer.js'
import { limitMessage } from '../../limits.js'
import type { World } from '../../world/world.js'
import type { PulseLinks } from '../pulse-links.js'
import type { Relay, RelayError, RelayRequest } from '../relay.js'
import { type Roster, stateOf } from './roster.js'
import type { PlayerSession } from './session.js'

/** A player's session on this kernel, or on all kernels of a world. */
export interface WorldAccess
  extends Pick<PlayerSession, 'pull' | 'update' | 'readFile' | 'findFiles' | 'close' | 'onReplaced'> {
  /** Resolves when a first pull would be complete. */
  readonly ready?: Promise<unknown>
  push(request: PushRequest): string[] | Promise<string[]>
}

/** Why a connection is ended. The player is told both. */
export class Dismissal extends Error implements Goodbye {
  constructor(
    readonly code: 'refused' | 'replaced' | 'limit' | 'protocol' | 'closing',
    readonly reason: string,
  ) {
    super(reason)
  }
}

const REPLACED = new Dismissal('replaced', 'This wallet has logged in somewhere else.')

const dismissalFor = ({ isFinal, message }: RelayError): Dismissal =>
  new Dismissal(isFinal ? 'refused' : 'limit', message)

/** A wallet that is logged in through this kernel, whether its connection is up or has just been lost. */
export interface LoggedIn {
  readonly id: string
  readonly session: WorldAccess
  update(update: PlayerUpdate): void
  /** Keeps the player in the world for `reconnectMs`, in case they come back. */
  suspend(): void
  end(why?: Dismissal): void
}

/** Who is logged in through this kernel. A wallet has one login, and its next takes over the same player. */
export class Logins {
  /** In a world of several kernels, opens a session on all of them. */
  widen: ((attach: PlayerAttach) => WorldAccess) | undefined
  /** Until this resolves, the other kernels are not known. */
  ready: Promise<void> | undefined
  private readonly all = new Map<string, LoggedIn & { relay: Relay | undefined }>()

  constructor(
    private readonly world: World,
    private readonly roster: Roster,
    private readonly pulses: PulseLinks,
  ) {}

  /** `dismiss` ends the player's connection. With `isOnPulse` their avatar is the one that Pulse has. */
  async open(
    address: string,
    { state, resumes, ticket }: Login & { state: PlayerUpdate & { pose: Pose } },
    { isOnPulse, dismiss }: { isOnPulse: boolean; dismiss(why: Dismissal): void },
  ): Promise<LoggedIn> {
    const { clock } = this.world.settings
    await this.ready
    this.checkAdmission(address, resumes, isOnPulse)
    const present = this.all.get(address)
    const hasNewTicket = ticket !== undefined && ticket !== present?.relay?.request.ticket
    const request = {
      address,
      state: stateOf(state.pose),
      teleports: state.pose.teleports,
      ticket,
      isResuming: !!resumes,
    }
    const fresh = isOnPulse || (present && !hasNewTicket) ? undefined : await this.openRelay(request)
    try {
      this.checkAdmission(address, resumes, isOnPulse)
    } catch (error) {
      fresh?.close()
      throw error
    }

    const former = this.all.get(address)
    const relay = fresh ?? former?.relay
    if (former && !fresh) former.relay = undefined
    // The former login may be on a kernel whose clock is ahead.
    const since = Math.max(clock.now(), (this.roster.sinceOf(address) ?? 0) + 1)
    // What a new login leaves out does not stay from an earlier one.
    const attach = { player: address, since, state: { ...state, presence: state.presence ?? '' }, isOnPulse }
    const session = this.widen?.(attach) ?? this.roster.open(attach, () => true)
    let cancelExpiry = (): void => {}
    const login: LoggedIn & { relay: Relay | undefined } = {
      id: randomUUID(),
      session,
      relay,
      update(update) {
        session.update(update)
        if (update.pose) login.relay?.move(stateOf(update.pose), update.pose.teleports)
      },
      suspend: () => {
        if (this.all.get(address) === login) cancelExpiry = clock.after(this.limits.reconnectMs, login.end)
      },
      end: (why) => {
        cancelExpiry()
        if (this.all.get(address) === login) this.all.delete(address)
        login.relay?.close()
        login.relay = undefined
        session.close()
        if (why) dismiss(why)
      },
    }
    session.onReplaced = () => login.end(REPLACED)
    if (fresh) this.endIfDropped(address, fresh)
    relay?.move(stateOf(state.pose), state.pose.teleports)
    this.all.set(address, login)
    return login
  }

  close(): void {
    for (const login of this.all.values()) login.end(new Dismissal('closing', 'The kernel is closing.'))
  }

  private get limits(): World['settings']['limits'] {
    return this.world.settings.limits
  }

  private checkAdmission(address: string, resumes: string, isOnPulse: boolean): void {
    const former = this.all.get(address)
    if (this.world.isClosed) throw new Dismissal('closing', 'The kernel is closing.')
    // A client that missed the news of its replacement must not win the wallet back by reconnecting.
    if (resumes && (former ? former.id !== resumes : this.roster.sinceOf(address) !== undefined)) throw REPLACED
    if (!former && !isOnPulse && this.all.size >= this.limits.players)
      throw new Dismissal('limit', `The kernel is full: ${limitMessage(this.limits, 'players')}.`)
  }

  /** Pulse's bans and tickets hold for this port too, so a player whom Pulse refuses is refused here. */
  private openRelay(request: RelayRequest): Promise<Relay> {
    return this.pulses.relays.open(request).catch((error: RelayError) => {
      throw dismissalFor(error)
    })
  }

  private endIfDropped(address: string, relay: Relay): void {
    void relay.dropped.then((error) => {
      const login = this.all.get(address)
      if (login?.relay === relay) login.end(dismissalFor(error))
    })
  }
}
