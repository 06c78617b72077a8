import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { connectRenderer, createRendererStub, type RendererStub } from 'scenelink/renderer'
import { chance, pick } from './scenes/deeds.js'

/** A TCP relay on loopback, which can stop passing bytes or cut its connections. */
async function openRelay(port: number) {
  const sockets = new Set<Socket>()
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1')
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay())
      from.on('data', (bytes) => to.write(bytes)).on('error', () => {})
      from.on('close', () => sockets.delete(from) && to.destroy())
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const each = (method: 'pause' | 'resume' | 'destroy') => () => {
    for (const socket of sockets) socket[method]()
  }
  const url = `ws://127.0.0.1:${(server.address() as AddressInfo).port}`
  return { url, stall: each('pause'), resume: each('resume'), cut: each('destroy'), close: () => server.close() }
}

/** A renderer on a bad line. It stalls, loses its connection, and is now and then replaced by a new one. */
export async function createRenderer(port: number, onFailure: (text: string) => void) {
  const relay = await openRelay(port)
  let connection = await connectRenderer(relay.url)
  let stub: RendererStub = createRendererStub(connection)
  let isInFrame = false
  let mayFail = false
  let isToBeReplaced = false
  let mishaps = 0

  async function replace(): Promise<void> {
    connection.close()
    connection = await connectRenderer(relay.url)
    stub = createRendererStub(connection)
    isToBeReplaced = false
  }

  const MISHAPS = [
    relay.stall,
    () => {
      mayFail = true
      relay.cut()
    },
    () => {
      isToBeReplaced = true
    },
  ]

  return {
    get stub() {
      return stub
    },
    get mishaps() {
      return mishaps
    },
    async frame(dt: number): Promise<void> {
      if (isInFrame) return
      isInFrame = true
      try {
        if (isToBeReplaced) await replace()
        await stub.update(dt)
      } catch (error) {
        if (!mayFail) onFailure(`A renderer's frame failed: ${(error as Error).message}`)
      }
      isInFrame = false
    },
    act(): void {
      if (chance(0.02)) relay.resume()
      if (!chance(0.03)) return
      pick(MISHAPS)()
      mishaps++
    },
    resume: relay.resume,
    /** It has caught up, so a failure from here on has a new cause. */
    forgive(): void {
      mayFail = false
    },
    close(): void {
      mayFail = true
      connection.close()
      relay.cut()
      relay.close()
    },
  }
}
