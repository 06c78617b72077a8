import type { Clock } from '../../platform/clock.js'
import type { Gateway } from '../../pulse/client/gateway.js'
import type { Limits } from '../limits.js'
import type { JoinPulseOptions } from './pulse-link.js'
import { Relay, RelayError, type RelayRequest } from './relay.js'

/** Half of a server's default `preAuthPerAddress`, since all of a kernel's relays come from one address. */
const HANDSHAKES_AT_ONCE = 16
/** Pulse gets this share of `loginMs`, so that a player hears of Pulse before the port's own deadline. */
const LOGIN_SHARE = 0.8

const UNREACHABLE = new RelayError("The world's Pulse server, which admits players, does not answer. Try again.", false)
const UNCHECKED = new RelayError(
  `The world needs a ticket, which this kernel cannot check: it is not among the "gateways" of its Pulse server.`,
  true,
)

/** The server that the players of the port are put on. */
export interface RelayTarget {
  readonly gateway: Gateway
  readonly options: Pick<JoinPulseOptions, 'identity' | 'onStatus'>
}

/** Decides by Pulse's bans and tickets who may use the players' port, and keeps those who may on Pulse. */
export class Relays {
  private readonly all = new Set<Relay>()
  /** In the order of their turns. */
  private readonly waiting = new Set<Relay>()
  private readonly handshaking = new Set<Relay>()
  /** A kernel that has never tried to join a Pulse server lets everyone in. One that has tried and failed does not. */
  private hasPulse = false
  private target: RelayTarget | undefined
  private lastAdvice: string | undefined

  constructor(private readonly settings: { clock: Clock; limits: Pick<Limits, 'loginMs'> }) {}

  /** Rejects with a `RelayError`. */
  async open(request: RelayRequest): Promise<Relay> {
    const { clock, limits } = this.settings
    const relay = new Relay(request, { clock, onChange: (changed) => this.track(changed) })
    this.all.add(relay)
    this.judge(relay)
    this.track(relay)
    const onDeadline = (): unknown => relay.isAdmitted || relay.refuse(UNREACHABLE)
    const cancelDeadline = relay.isAdmitted ? undefined : clock.after(limits.loginMs * LOGIN_SHARE, onDeadline)
    await relay.admitted.finally(cancelDeadline)
    return relay
  }

  /** Call this whenever the target or its status may have changed. Players who are in already are judged too. */
  follow(target: RelayTarget | undefined): void {
    this.hasPulse ||= target !== undefined
    this.target = target
    for (const relay of this.all) this.judge(relay)
    this.connectWaiting()
  }

  onEntitlement(address: string): void {
    for (const relay of this.all) if (relay.request.address === address) relay.onEntitlement()
  }

  private judge(relay: Relay): void {
    const status = this.target?.gateway.status ?? 'down'
    if (!this.hasPulse) {
      relay.admit()
    } else if (status === 'open') {
      this.advise("Pulse's clients do not see the players of the players' port, and its bans do not hold for them.")
      relay.admit()
    } else if (status === 'ticketed') {
      this.advise("The players' port lets nobody in, since only the server can check the tickets that it requires.")
      relay.refuse(UNCHECKED)
    } else if (status === 'down' && !relay.isAdmitted) {
      relay.refuse(UNREACHABLE)
    }
  }

  private advise(problem: string): void {
    if (problem === this.lastAdvice) return
    this.lastAdvice = problem
    const { identity, onStatus } = (this.target as RelayTarget).options
    const step = identity ? `Add ${identity.address}` : 'Give the kernel an identity, and add its wallet'
    onStatus?.(
      `${problem} ${step} to the "listeners" and "gateways" of a server that has them, such as scenelink pulse.`,
    )
  }

  private track(relay: Relay): void {
    if (relay.phase === 'closed') this.all.delete(relay)
    if (relay.phase === 'waiting') this.waiting.add(relay)
    else this.waiting.delete(relay)
    this.handshaking.delete(relay)
    this.connectWaiting()
  }

  private connectWaiting(): void {
    const gateway = this.target?.gateway
    if (gateway?.status !== 'allowed') return
    for (const relay of this.waiting) {
      if (this.handshaking.size >= HANDSHAKES_AT_ONCE) return
      this.waiting.delete(relay)
      this.handshaking.add(relay)
      relay.connect(gateway)
    }
  }
}
