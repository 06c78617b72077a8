import { expect, test } from 'vitest'
import { Mesh } from '../../../dist/kernel/cluster/network/mesh.js'
import { WINDOW_BYTES } from '../../../dist/kernel/cluster/network/reliable-stream.js'
import { createVirtualClock } from '../../../dist/platform/clock.js'
import { seededRandom } from '../../../dist/platform/random.js'
import { memoryNetwork } from './memory-network.js'

const STALE_MS = 1000

/** Two kernels' meshes. Each end of each session between them records the frames that it sent and received. */
function pair() {
  const clock = createVirtualClock()
  const network = memoryNetwork()
  const ends = { a: [], b: [] }
  const warnings = []
  for (const [name, sessions] of Object.entries(ends)) {
    const onStream = (_id, stream) => {
      const session = { stream, sent: [], got: [], isOpen: true }
      sessions.push(session)
      return {
        receive: (frame) => session.got.push(Buffer.from(frame).toString()),
        resume() {},
        close: () => (session.isOpen = false),
      }
    }
    const warn = (text) => warnings.push(text)
    new Mesh({ bus: network.connect(name), root: 'w', clock, staleMs: STALE_MS, onStream, warn }).start()
  }
  let frames = 0
  function send(name, length) {
    const session = ends[name].at(-1)
    if (!session?.isOpen) return
    session.sent.push(`${++frames}.`.padEnd(length, String(frames % 7)))
    session.stream.send(Buffer.from(session.sent.at(-1)))
  }
  function pass(ms) {
    for (let time = 0; time < ms; time += 10) {
      clock.advance(10)
      network.deliver()
    }
  }
  pass(300)
  return { clock, network, ends, send, pass, warnings }
}

test.each(Array.from({ length: 30 }, (_, index) => index + 1))(
  'under the losses and outages of seed %i, frames come whole, once and in order',
  (seed) => {
    const random = seededRandom(seed)
    const { clock, network, ends, send, pass } = pair()
    for (let phase = 0; phase < 12; phase++) {
      const deaf = ['a', 'b', 'none', 'none'][Math.floor(random() * 4)]
      const mute = ['a', 'b', 'none', 'none'][Math.floor(random() * 4)]
      const loss = random() * 0.4
      network.loses = (from, to) => (from !== to && (to === deaf || from === mute)) || random() < loss
      network.maxPayload = 128 + Math.floor(random() * 500)
      for (let step = random() * 150; step > 0; step--) {
        if (random() < 0.3) send(random() < 0.5 ? 'a' : 'b', random() ** 3 * 3000)
        clock.advance(10)
        network.deliver(Math.floor(random() * 30))
      }
    }
    network.loses = () => false
    pass(3 * STALE_MS)
    send('a', 2000)
    send('b', 2000)
    pass(100)

    for (const [here, there] of [
      [ends.a, ends.b],
      [ends.b, ends.a],
    ]) {
      const received = here.filter(({ got }) => got.length > 0)
      const sources = received.map(({ got }) => there.find(({ sent }) => sent[0] === got[0]))
      expect(received.map(({ got }) => got)).toEqual(
        sources.map(({ sent }, at) => sent.slice(0, received[at].got.length)),
      )
      expect(new Set(sources).size).toBe(received.length)
      expect(here.at(-1)).toMatchObject({ isOpen: true, got: there.at(-1).sent })
    }
  },
)

test('a frame lost at the very end is found missing by the next heartbeat', () => {
  const { network, ends, send, pass } = pair()
  send('a', 10)
  network.loses = () => true
  network.deliver()
  network.loses = () => false
  pass(STALE_MS / 5)
  expect(ends.b.at(-1).got).toEqual(ends.a.at(-1).sent)
})

test('a kernel that confirms nothing is sent one window, and the rest when it does', () => {
  const { network, ends, send, pass } = pair()
  let bytes = 0
  network.loses = (from, to) => from === 'b' && to === 'a'
  const { stream } = ends.b.at(-1)
  const receive = stream.receive.bind(stream)
  stream.receive = (segment) => {
    bytes += segment.data.length
    return receive(segment)
  }
  send('a', 3 * WINDOW_BYTES)
  pass(STALE_MS / 2)
  expect([bytes, ends.a.at(-1).stream.isCongested]).toEqual([WINDOW_BYTES, true])

  network.loses = () => false
  pass(STALE_MS / 2)
  expect([ends.b.at(-1).got[0].length, ends.a.at(-1).stream.isCongested]).toEqual([3 * WINDOW_BYTES, false])
})

test('bytes that are no packet, and packets of another version, are ignored with one warning each', () => {
  const { network, ends, send, pass, warnings } = pair()
  const stranger = network.connect('stranger')
  const laterVersion = Buffer.concat([Buffer.of(8, 99, 18, 16), Buffer.from('0123456789abcdef')])
  for (const bytes of [Buffer.from('hello'), Buffer.of(), Buffer.of(255), laterVersion, laterVersion])
    stranger.publish('w.all', bytes)
  send('a', 10)
  pass(100)
  expect(ends.b.at(-1).got).toHaveLength(1)
  expect(warnings.toSorted()).toEqual([
    ...Array(2).fill(expect.stringContaining('another version')),
    ...Array(2).fill(expect.stringContaining('no kernel sent')),
  ])
})
