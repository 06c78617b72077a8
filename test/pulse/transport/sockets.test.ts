import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { connectPlayer, createIdentity, createPulseServer, dialUrl, startBots } from 'scenelink/pulse'
import { describe, expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { at, eventually } from '../stage.js'

async function listening(settings = {}, port = 0) {
  const server = createPulseServer(settings)
  onTestFinished(() => server.close())
  return { server, ...(await server.listen({ port })) }
}

function join(url, options = {}) {
  const player = connectPlayer({ dial: dialUrl(url), position: at(168, -72), ...options })
  onTestFinished(() => player.close())
  return player
}

test('ENet and WebSocket players share one world', async () => {
  const { url, udpUrl } = await listening()
  const [a, b] = [join(url), join(udpUrl)]
  await Promise.all([a.ready, b.ready])

  a.move({ position: at(170, -72) })
  b.move({ position: at(166, -72) })

  await eventually(() => b.subjects.get(a.address)?.state.position.x).toBeCloseTo(170, 1)
  await eventually(() => a.subjects.get(b.address)?.state.position.x).toBeCloseTo(166, 1)
})

describe.each(['url', 'udpUrl'])('at its %s', (kind) => {
  test('players outlive a restart of the server, with no ghosts in between', async () => {
    const first = await listening()
    const [a, b] = [join(first[kind]), join(first[kind])]
    await eventually(() => b.subjects.size).toBe(1)
    a.emote('dance')

    await first.server.close()
    await eventually(() => b.subjects.size).toBe(0)
    await listening({}, first.port)

    await eventually(() => b.subjects.get(a.address)?.emote?.id).toBe('dance')
  })

  test('a player who closes is gone for the server', async () => {
    const { server, [kind]: url } = await listening()
    const player = join(url)
    await player.ready

    player.close()

    await eventually(() => server.counters.activePeers).toBe(0)
  })

  test("a refusal reaches the client in the server's words", async () => {
    const identity = createIdentity()
    const { [kind]: url } = await listening({ banned: [identity.address] })

    await expect(join(url, { identity }).ready).rejects.toThrow('Pulse refused the handshake: banned')
  })

  test('a server that is not there is an error', async () => {
    const { server, [kind]: url } = await listening()
    await server.close()

    await expect(join(url).ready).rejects.toThrow(/No connection to Pulse: .*(ECONNREFUSED|nothing)/)
  })

  test('more bots join than one address may have logging in at once', async () => {
    const { server, [kind]: url } = await listening()
    const bots = startBots({ dial: dialUrl(url), count: 40, parcels: [{ x: 0, z: 0 }] })
    onTestFinished(() => bots.close())

    await bots.ready

    expect(server.counters).toMatchObject({ activePeers: 40, preAuthIpLimitRefused: 0 })
  })
})

test('an enormous frame ends its connection', async () => {
  const { url } = await listening()
  const socket = new WebSocket(url)
  await once(socket, 'open')

  socket.send(Buffer.alloc(8193))

  expect((await once(socket, 'close'))[0]).toBe(1009)
})

test('a ping is answered', async () => {
  const socket = new WebSocket((await listening()).url)
  await once(socket, 'open')

  socket.ping('hello')

  expect(String(await once(socket, 'pong'))).toBe('hello')
})

test('/health answers until the drain begins', async () => {
  const { server, port, url } = await listening({ drainMs: 60_000 })
  const status = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status
  await Promise.all([join(url).ready, join(url).ready])
  expect([await status('/health'), await status('/other')]).toEqual([200, 404])

  server.drain()

  expect(await status('/health')).toBe(503)
})

test('a port in use, for TCP or for UDP, is named', async () => {
  const { server, port } = await listening()
  const udp = createSocket('udp4')
  onTestFinished(() => udp.close())
  await once(udp.bind(0, '127.0.0.1'), 'listening')

  for (const taken of [port, udp.address().port]) {
    await expect(server.listen({ port: taken })).rejects.toThrow(`port ${taken}: the port is in use`)
  }
})

test('an address that is no Pulse address is refused', () => {
  for (const url of ['http://127.0.0.1:7777', 'localhost:7777', 'udp://', 'udp://127.0.0.1:0', '']) {
    expect(() => dialUrl(url)).toThrow(/not a Pulse address/)
  }
})
