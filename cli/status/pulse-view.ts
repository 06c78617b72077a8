import { snakeCase } from '../../platform/metrics/exposition.js'
import { type Counters, HARDENING } from '../../pulse/server/monitoring/counters.js'
import { amount, bytesPerSecond, counted, duration, percentiles, uptime } from './figures.js'
import { flow, heading, type Line, type Span, styled, textOf } from './layout.js'
import { Rates } from './rates.js'
import type { View } from './status.js'

const TRAFFIC = ['messagesReceived', 'bytesReceived', 'messagesSent', 'bytesSent'] as const
const RATED = [...TRAFFIC, 'ticks', 'updatesDeferred'] as const

type Rated = Record<(typeof RATED)[number], number>

export class PulseView implements View {
  private readonly recent = new Rates<keyof Rated>()

  constructor(
    private readonly counters: Readonly<Counters>,
    private readonly address = '',
  ) {}

  sample(): void {
    const { ticks, updatesDeferred } = this.counters
    const traffic = Object.fromEntries(TRAFFIC.map((name) => [name, this.counters.total(name)])) as Rated
    this.recent.sample({ ...traffic, ticks, updatesDeferred })
  }

  lines(width: number): Line[] {
    const { activePeers, preAuthInFlight, transports, recentTicksMs } = this.counters
    const rates = this.rates()
    const { p50Ms, p99Ms } = percentiles(recentTicksMs)
    const peers = Object.entries(transports).flatMap(([name, { peersConnected, peersDisconnected }]) =>
      peersConnected > peersDisconnected ? `${peersConnected - peersDisconnected} over ${name}` : [],
    )
    if (preAuthInFlight) peers.push(`${preAuthInFlight} logging in`)
    const deferred = rates.updatesDeferred > 0 ? [styled('yellow', `${amount(rates.updatesDeferred)} deferred/s`)] : []
    const refused = this.refused()

    return [
      heading('Pulse', [this.address, uptime()], width),
      ...flow('peers', [String(activePeers), ...peers], width),
      ...flow('in', [`${amount(rates.messagesReceived)} messages/s`, bytesPerSecond(rates.bytesReceived)], width),
      ...flow('out', [`${amount(rates.messagesSent)} messages/s`, bytesPerSecond(rates.bytesSent), ...deferred], width),
      ...flow('ticks', [`${amount(rates.ticks)}/s`, `p50 ${duration(p50Ms)}`, `p99 ${duration(p99Ms)}`], width),
      ...flow('refused', refused.length > 0 ? refused : ['nothing'], width),
    ]
  }

  /** The main figures alone, for the status of `run`. */
  items(): Span[] {
    const { messagesReceived, messagesSent } = this.rates()
    const { activePeers, recentTicksMs } = this.counters
    const tick = `tick p99 ${duration(percentiles(recentTicksMs).p99Ms)}`
    const traffic = `${amount(messagesReceived)} messages/s in, ${amount(messagesSent)} out`
    return [counted(activePeers, 'peer'), traffic, tick, ...this.refused()]
  }

  summary(): [string, object] {
    const { activePeers, recentTicksMs } = this.counters
    const text = this.items().map(textOf)
    const refused = Object.fromEntries(HARDENING.map(([name]) => [name, this.counters[name]]))
    return [text.join('; '), { peers: activePeers, perSecond: this.rates(), ...percentiles(recentTicksMs), refused }]
  }

  private rates(): Rated {
    return Object.fromEntries(RATED.map((name) => [name, this.recent.perSecond(name)])) as Rated
  }

  private refused(): Span[] {
    const fired = HARDENING.filter(([name]) => this.counters[name] > 0)
    return fired.map(([name]) =>
      styled('yellow', `${snakeCase(name).replaceAll('_', ' ')} ${amount(this.counters[name])}`),
    )
  }
}
