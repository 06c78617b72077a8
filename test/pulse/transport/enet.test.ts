import { createVirtualClock, seededRandom } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { Command, Kind, readHeader } from '../../../pulse/transport/enet/wire.js'
import { createNetwork, HOSTILE, PERFECT } from './network.js'

const SILENCE = { ...PERFECT, loss: 1 }

function createEnd() {
  const end = { messages: [], onOpen() {} }
  end.onMessage = (message) => end.messages.push(Buffer.from(message))
  end.onClose = (reason) => {
    end.reason = reason
  }
  return end
}

function connected(faults = PERFECT) {
  const clock = createVirtualClock()
  const random = seededRandom(1)
  const [client, server] = [createEnd(), createEnd()]
  const network = createNetwork(clock, random, (peer) => Object.assign(server, { peer }), faults)
  client.peer = network.dial(client)
  clock.advance(5000)
  network.toClients.length = 0
  return { clock, random, network, client, server }
}

function numbered(number, size = 4) {
  const message = Buffer.alloc(size, number)
  message.writeUInt32BE(number)
  return message
}

const numbersOf = ({ messages }) => messages.map((message) => message.readUInt32BE())
const upTo = (count) => Array.from({ length: count }, (_, number) => number)

function stream({ server, clock }, count, reliable) {
  for (const number of upTo(count)) {
    server.peer.send(numbered(number), reliable)
    if (number % 100 !== 99) continue
    server.peer.flush()
    clock.advance(50)
  }
  server.peer.flush()
  clock.advance(1000)
}

test('on a bad network reliable messages of any size arrive once and in order, both ways', () => {
  const { clock, random, client, server } = connected(HOSTILE)
  const messages = upTo(300).map((number) => numbered(number, 4 + Math.floor(random() ** 3 * 4092)))

  for (const { peer } of [client, server]) {
    for (const message of messages) peer.send(message, true)
    peer.flush()
  }
  clock.advance(60_000)

  for (const end of [client, server]) {
    expect(numbersOf(end)).toEqual(upTo(300))
    expect(Buffer.concat(end.messages).equals(Buffer.concat(messages))).toBe(true)
    expect(end.reason).toBeUndefined()
  }
})

test.each([
  ['reliable', true],
  ['unreliable', false],
])('%s numbers outlast their 16 bits', (_, reliable) => {
  const link = connected()

  stream(link, 70_000, reliable)

  expect(numbersOf(link.client).join()).toBe(upTo(70_000).join())
})

test('on a bad network unreliable messages never repeat or go back, also across the wrap', () => {
  const link = connected(HOSTILE)

  stream(link, 80_000, false)

  const numbers = numbersOf(link.client)
  expect(numbers.every((number, index) => index === 0 || number > numbers[index - 1])).toBe(true)
  expect(numbers.at(-1)).toBeGreaterThan(79_000)
})

test('datagrams are filled to the MTU', () => {
  const { server, network } = connected()

  for (const number of upTo(100)) server.peer.send(numbered(number, 22), false)
  server.peer.flush()

  expect(network.toClients.map(({ datagram }) => datagram.length)).toEqual([2 + 42 * 30, 2 + 42 * 30, 2 + 16 * 30])
})

test('resends back off, and end in a timeout after 30 s', () => {
  const { clock, server, network } = connected()
  // Between two pings, since one that is still on its way would count as heard.
  clock.advance(500)
  network.faults = SILENCE
  network.toClients.length = 0

  server.peer.send(numbered(1), true)
  server.peer.flush()
  clock.advance(29_000)
  const times = network.toClients.filter(({ datagram }) => datagram[4] === 0x86).map(({ time }) => time)
  expect(times.slice(1, 8).map((time, index) => time - times[index])).toEqual([50, 100, 200, 400, 800, 1000, 1000])
  expect(server.reason).toBeUndefined()

  clock.advance(1000)
  expect(server.reason).toBe(0)
})

test('a peer that is heard is kept, even if all its acknowledgements are lost for a minute', () => {
  const { clock, server, client, network } = connected()
  const receive = network.host.receive.bind(network.host)
  network.host.receive = (datagram, from) =>
    Command.read(datagram, readHeader(datagram).size).kind === Kind.Ack || receive(datagram, from)

  server.peer.send(numbered(1), true)
  server.peer.flush()
  clock.advance(60_000)
  expect([server.reason, server.peer.backlog() > 0]).toEqual([undefined, true])

  network.host.receive = receive
  clock.advance(2000)
  expect([numbersOf(client), server.peer.backlog()]).toEqual([[1], 0])
})

test('an idle connection lives on pings, and a dead one is noticed by both ends', () => {
  const { clock, client, server, network } = connected()

  clock.advance(120_000)
  expect([client.reason, server.reason]).toEqual([undefined, undefined])
  network.faults = SILENCE
  clock.advance(32_000)

  expect([client.reason, server.reason]).toEqual([0, 0])
})

test('a last message arrives before the reason, though it was lost at first', () => {
  const { clock, client, server, network } = connected()

  network.faults = SILENCE
  server.peer.send(numbered(7), true)
  server.peer.close(5)
  network.faults = PERFECT
  clock.advance(1000)

  expect([numbersOf(client), client.reason, server.reason]).toEqual([[7], 5, undefined])
})

test('a message past the limit ends the connection before it is put together', () => {
  const { clock, client, server } = connected()

  client.peer.send(Buffer.alloc(8193), true)
  client.peer.flush()
  clock.advance(100)

  expect([server.messages, server.reason, client.reason]).toEqual([[], 16, 16])
})

test('a datagram from another address, port or session is ignored', () => {
  const { client, server, network } = connected()
  network.faults = SILENCE
  client.peer.send(numbered(1), false)
  client.peer.flush()
  const { datagram, from } = network.toServer.at(-1)

  network.host.receive(datagram, { ...from, address: 'elsewhere' })
  network.host.receive(datagram, { ...from, port: 9 })
  network.host.receive(Buffer.from([datagram[0] ^ 0x10, ...datagram.subarray(1)]), from)
  expect(server.messages).toEqual([])

  network.host.receive(datagram, from)
  expect(numbersOf(server)).toEqual([1])
})

test('CONNECTs that never answer get one datagram each, hold few slots, and keep nobody out', () => {
  const { clock, network } = connected()
  const connect = Buffer.from(network.toServer[0].datagram)

  for (const number of upTo(5000)) network.host.receive(connect, { address: `forged ${number}`, port: 99 })
  for (const port of upTo(200)) network.host.receive(connect, { address: 'insistent', port: 100 + port })
  let opened = false
  network.dial({ ...createEnd(), onOpen: () => (opened = true) })
  clock.advance(20_000)

  const answers = network.toClients.filter(({ port }) => port >= 99).map(({ datagram }) => datagram)
  const commands = answers.map((datagram) => Command.read(datagram, readHeader(datagram).size))
  expect(commands.map(({ kind }) => kind)).toEqual(Array(5000 + 64).fill(Kind.VerifyConnect))
  expect(Math.max(...commands.map((command) => command.u16(4)))).toBe(512)
  expect(opened).toBe(true)
})

test('what comes early is held only up to a limit, and the rest is left unacknowledged', () => {
  const { server, network } = connected()
  const { from } = network.toServer[0]
  const reliable = (sequence) =>
    Buffer.concat([Buffer.from([0x40, 0, 0, 0, 0x86, 0, sequence >> 8, sequence, 4, 0]), numbered(sequence, 1024)])

  for (let sequence = 2; sequence < 1000; sequence++) network.host.receive(reliable(sequence), from)
  const acknowledged = network.toClients.length
  network.host.receive(reliable(1), from)

  expect(acknowledged).toBe(55)
  expect(numbersOf(server)).toEqual(upTo(57).slice(1))
})
