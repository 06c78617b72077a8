import { readFileSync } from 'node:fs'
import { connectPlayer, createPulseServer, dialUrl } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { at, createStage, eventually, rawClient } from '../pulse/stage.js'
import { samplesOf, statusOf } from './samples.js'

async function listening(where = {}) {
  const server = createPulseServer()
  onTestFinished(() => server.close())
  return server.listen({ port: 0, ...where })
}

/** The names in the `oneof` of a message in the official protocol. */
function fieldsOf(side: string): string[] {
  const text = readFileSync(`node_modules/@dcl/protocol/proto/decentraland/pulse/pulse_${side}.proto`, 'utf8')
  return [...text.slice(text.indexOf('oneof message')).matchAll(/(\w+) = \d+;/g)].map(([, name]) => name)
}

test("every family of Decentraland's server is there, with its type and labels", async () => {
  const text = await createStage().server.metrics()
  const { all } = samplesOf(text)
  const families = {
    transport: `active_peers peers_connected_total peers_disconnected_total bytes_received_total bytes_sent_total
      packets_received_total packets_sent_total unauth_messages_skipped_total send_failures_total`,
    type: 'incoming_messages_total outgoing_messages_total',
    '': `incoming_queue_depth outgoing_queue_depth pre_auth_in_flight pre_auth_refused_total banned_refused_total
      pre_auth_ip_limit_refused_total handshake_attempts_exceeded_total handshake_replay_rejected_total
      input_rate_throttled_total discrete_event_throttled_total field_validation_failed_total corrupted_packet_total
      wt_datagrams_dropped_stale_total wt_datagrams_dropped_oversize_total`,
  }

  for (const [label, names] of Object.entries(families)) {
    for (const name of names.split(/\s+/)) {
      expect(text).toContain(`# TYPE dcl_pulse_${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n`)
      expect(Object.keys(all(`dcl_pulse_${name}`)[0].labels).join()).toBe(label)
    }
  }
  expect(all('dcl_pulse_incoming_messages_total').map(({ labels }) => labels.type)).toEqual(fieldsOf('client'))
  expect(all('dcl_pulse_outgoing_messages_total').map(({ labels }) => labels.type)).toEqual(fieldsOf('server'))
})

test('what is counted as sent is what the clients received', async () => {
  const { server, clock } = createStage()
  const received = []
  const dial = (events) =>
    server.dial({
      ...events,
      onMessage(bytes) {
        received.push(bytes.length)
        events.onMessage(bytes)
      },
    })
  const [a, b] = [1, 2].map((x) => connectPlayer({ dial, clock, position: at(x, 1) }))
  clock.advance(200)
  a.emote('wave')
  clock.advance(200)
  b.close()
  clock.advance(225)

  const { value } = samplesOf(await server.metrics())
  const sent = (type) => value('dcl_pulse_outgoing_messages_total', { type })
  expect(['handshake', 'player_joined', 'emote_started', 'player_left'].map(sent)).toEqual([2, 2, 1, 1])
  expect(value('dcl_pulse_incoming_messages_total', { type: 'emote_start' })).toBe(1)
  expect(value('dcl_pulse_packets_sent_total')).toBe(received.length)
  expect(value('dcl_pulse_bytes_sent_total')).toBe(received.reduce((sum, length) => sum + length))
  expect([value('dcl_pulse_peers_connected_total'), value('dcl_pulse_active_peers')]).toEqual([2, 1])
  expect(value('scenelink_pulse_tick_seconds_count')).toBe(12)
})

test('what is turned away is counted', async () => {
  const { server, clock } = createStage({ maxPeers: 1 })
  const [raw] = [rawClient(server.dial), rawClient(server.dial)]
  clock.advance(1)
  raw.send('emoteStop')
  raw.sendBytes(Uint8Array.of(255))
  clock.advance(1)

  const { value } = samplesOf(await server.metrics())
  expect(value('dcl_pulse_unauth_messages_skipped_total', { transport: 'memory' })).toBe(1)
  expect(value('dcl_pulse_corrupted_packet_total')).toBe(1)
  expect(value('dcl_pulse_pre_auth_in_flight')).toBe(1)
  expect(value('scenelink_pulse_server_full_refused_total')).toBe(1)
})

test('/metrics tells the transports apart', async () => {
  const { url, udpUrl, port } = await listening()
  for (const address of [url, udpUrl, udpUrl])
    onTestFinished(connectPlayer({ dial: dialUrl(address), position: at(1, 1) }).close)

  await eventually(async () => {
    const { all } = samplesOf(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text())
    return Object.fromEntries(all('dcl_pulse_active_peers').map(({ labels, value }) => [labels.transport, value]))
  }).toEqual({ enet: 2, websocket: 1, memory: 0 })
})

test('on loopback, /metrics is closed to other sites', async () => {
  const { port } = await listening()
  expect(await statusOf(port, '/metrics')).toBe(200)
  expect(await statusOf(port, '/metrics', { origin: 'https://site.example' })).toBe(403)
  expect(await statusOf(port, '/metrics', { host: `site.example:${port}` })).toBe(403)
  expect(await statusOf(port, '/metrics', {}, 'POST')).toBe(405)
})

test('off loopback, /metrics needs a token and /health does not', async () => {
  const without = await listening({ host: '0.0.0.0' })
  expect([await statusOf(without.port, '/metrics'), await statusOf(without.port, '/health')]).toEqual([403, 200])

  const { port } = await listening({ host: '0.0.0.0', metricsToken: 'sesame' })
  expect([await statusOf(port, '/metrics'), await statusOf(port, '/health')]).toEqual([401, 200])
  expect(await statusOf(port, '/metrics', { authorization: 'Bearer sesam' })).toBe(401)
  expect(await statusOf(port, '/metrics', { authorization: 'Bearer sesame', host: 'pulse.example' })).toBe(200)
})
