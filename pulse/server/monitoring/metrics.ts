import { counter, gauge, histogram, type Labels, type Metric, snakeCase } from '../../../platform/metrics/exposition.js'
import { type Counters, HARDENING, OURS, THEIRS, type Traffic } from './counters.js'

const BY_TRANSPORT: readonly (readonly [count: keyof Traffic, name: string, help: string])[] = [
  ['peersConnected', 'peers_connected', 'Connections admitted.'],
  ['peersDisconnected', 'peers_disconnected', 'Admitted connections that have ended.'],
  ['bytesReceived', 'bytes_received', 'Bytes of messages received, without framing.'],
  ['bytesSent', 'bytes_sent', 'Bytes of messages sent, without framing.'],
  ['messagesReceived', 'packets_received', 'Messages received.'],
  ['messagesSent', 'packets_sent', 'Messages sent.'],
  ['unauthMessagesSkipped', 'unauth_messages_skipped', 'Messages ignored because their sender had not logged in.'],
  ['sendFailures', 'send_failures', 'Messages for a connection that had already ended.'],
]

/** The fields of `ServerMessage`, from number 1. */
const OUTGOING = [
  'handshake',
  'player_state_full',
  'player_state_delta',
  'player_joined',
  'player_left',
  'player_profile_version_announced',
  'emote_started',
  'emote_stopped',
  'teleported',
]

export function pulseMetrics(counters: Readonly<Counters>, queuedLogins: number): Metric[] {
  const byTransport = (read: (traffic: Traffic) => number): [Labels, number][] =>
    Object.entries(counters.transports).map(([transport, traffic]) => [{ transport }, read(traffic)])
  const active = byTransport(({ peersConnected, peersDisconnected }) => peersConnected - peersDisconnected)
  const incoming = Object.entries(counters.receivedByType).map(
    ([type, count]) => [{ type: snakeCase(type) }, count] as const,
  )
  const outgoing = OUTGOING.map((type, at) => [{ type }, counters.sentByField[at + 1] ?? 0] as const)

  return [
    gauge(`${THEIRS}active_peers`, 'Connections now.', active),
    ...BY_TRANSPORT.map(([count, name, help]) =>
      counter(
        THEIRS + name,
        help,
        byTransport((traffic) => traffic[count]),
      ),
    ),
    counter(`${THEIRS}incoming_messages`, 'Messages received, by type.', incoming),
    counter(`${THEIRS}outgoing_messages`, 'Messages sent, by type.', outgoing),
    gauge(
      `${THEIRS}incoming_queue_depth`,
      'Handshakes waiting to be verified. No other message is queued.',
      queuedLogins,
    ),
    gauge(`${THEIRS}pre_auth_in_flight`, 'Connections that have not logged in yet.', counters.preAuthInFlight),
    ...HARDENING.map(([count, prefix, help]) => counter(prefix + snakeCase(count), help, counters[count])),
    counter(
      `${OURS}updates_deferred`,
      'Subjects in sight beyond the budget of an observer that spent it, summed over ticks.',
      counters.updatesDeferred,
    ),
    counter(
      `${OURS}player_updates`,
      'One for each player in each tick, unless ticks run out of time.',
      counters.playerUpdates,
    ),
    gauge(`${OURS}redeems_in_flight`, 'Tickets that the lobby has yet to answer for.', counters.redeemsInFlight),
    gauge(`${OURS}entitlements_held`, 'Wallets whose entitlement is held.', counters.entitlementsHeld),
    histogram(`${OURS}tick_seconds`, 'How long ticks took.', [[{}, counters.tickDurations]]),
    // This server has no such queue and no WebTransport. The series exist so that dashboards and alerts find them.
    gauge(`${THEIRS}outgoing_queue_depth`, 'Always 0: messages go straight to their transport.', 0),
    counter(`${THEIRS}wt_datagrams_dropped_stale`, 'Always 0: there is no WebTransport.', 0),
    counter(`${THEIRS}wt_datagrams_dropped_oversize`, 'Always 0: there is no WebTransport.', 0),
  ]
}
