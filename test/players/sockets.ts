// Players on real sockets: the library's client behind a tap, and a bare one that says whatever a test tells it to.
import { on, once } from 'node:events'
import { connect, createServer } from 'node:net'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer, createRendererStub } from 'scenelink/renderer'
import { onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import { FromPlayer, ToPlayer } from '../../proto/generated/scenelink/player.js'

export const HERE = { x: 8, y: 0, z: 8 }

/** A TCP proxy that keeps every byte that the kernel sends through it. */
async function tapOn(port: number) {
  const sockets = new Set()
  const chunks = []
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1').on('data', (chunk) => chunks.push(chunk))
    for (const socket of [near, far]) sockets.add(socket.setNoDelay().on('error', () => {}))
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  function cut() {
    for (const socket of sockets) socket.destroy()
  }
  onTestFinished(cut)
  onTestFinished(() => void server.close())
  return { url: `ws://127.0.0.1:${server.address().port}`, cut, received: () => Buffer.concat(chunks) }
}

export async function playerAt({ port }, options = {}) {
  const tap = await tapOn(port)
  const connection = await connectAsPlayer(tap.url, { identity: createIdentity(), position: HERE, ...options })
  onTestFinished(() => connection.close())
  const stub = createRendererStub(connection)
  await stub.update(0)
  return {
    ...tap,
    connection,
    stub,
    address: connection.address,
    /** Cuts the socket, and pulls until the connection has noticed and is back. */
    async reconnect() {
      tap.cut()
      await stub.update(0).catch(() => stub.update(0))
    },
  }
}

export async function bareSocket({ url }) {
  const socket = new WebSocket(`${url}/play`).on('error', () => {})
  onTestFinished(() => socket.terminate())
  const messages = on(socket, 'message', { close: ['close'] })
  await once(socket, 'open')
  const send = (name: string, value: unknown, id = 1) =>
    socket.send(FromPlayer.encode(FromPlayer.fromPartial({ id, request: { $case: name, [name]: value } })).finish())
  async function next() {
    const { value, done } = await messages.next()
    const reply = done ? undefined : ToPlayer.decode(value[0]).reply
    return reply?.[reply.$case]
  }
  function call(name: string, value: unknown = {}) {
    send(name, value)
    return next()
  }

  /** The login that answers this socket's challenge. */
  async function proof({ identity = createIdentity(), kernel = new URL(url).host, nonce = undefined } = {}) {
    const challenge = await call('hello')
    const signed = identity.signHandshake({ serverId: `scenelink/${kernel}/${nonce ?? challenge.nonce}` })
    return { kernel, authChain: new TextDecoder().decode(signed), state: { pose: { position: HERE } } }
  }
  return {
    socket,
    send,
    next,
    call,
    proof,
    logIn: async (options?: object) => call('login', await proof(options)),
    /** Skips the answers before it. */
    async goodbye() {
      let reply = await next()
      while (reply && !reply.code) reply = await next()
      return reply
    },
  }
}
