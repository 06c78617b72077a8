import { connectPlayer, createPulseServer, dialUrl } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { at } from './stage.js'

async function listening(settings = {}) {
  const server = createPulseServer(settings)
  onTestFinished(() => server.close())
  return { server, ...(await server.listen({ port: 0 })) }
}

function join(url, options = {}) {
  const player = connectPlayer({ dial: dialUrl(url), position: at(168, -72), ...options })
  onTestFinished(() => player.close())
  return player
}

const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 10 })

test('a step crosses real sockets, and a closed server leaves no ghosts', async () => {
  const { server, url } = await listening()
  const [a, b] = [join(url), join(url)]
  await Promise.all([a.ready, b.ready])

  a.move({ position: at(170, -72) })
  await eventually(() => b.subjects.get(a.address)?.state.position.x).toBeCloseTo(170, 1)

  await server.close()
  await eventually(() => b.subjects.size).toBe(0)
})

test('a port in use is named', async () => {
  const { server, port } = await listening()

  await expect(server.listen({ port })).rejects.toThrow(`port ${port}: the port is in use`)
})

test('an address that is no Pulse address is refused', () => {
  for (const url of ['http://127.0.0.1:7777', 'localhost:7777', '']) {
    expect(() => dialUrl(url)).toThrow(/not a Pulse address/)
  }
})
