import type { KernelOptions, SceneSource } from 'scenelink'
import { type ConnectOptions, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import { MessageReader } from '../../crdt/framing.js'
import { openKernel } from '../../dist/kernel/kernel.js'

/** A kernel on a loopback port, stepped by the test, with no renderer yet. */
export async function listening(scenes: SceneSource[], options: KernelOptions & { token?: string } = {}) {
  const { token, ...rest } = options
  const { kernel, world } = openKernel({ threads: 0, ...rest })
  onTestFinished(() => kernel.close())
  const logs: string[] = []
  kernel.on('log', ({ text }) => logs.push(text))
  for (const source of scenes) await kernel.load(source)
  const endpoint = await kernel.listen({ port: 0, token })

  async function connect(settings: ConnectOptions = {}) {
    const connection = await connectRenderer(endpoint.url, settings)
    onTestFinished(() => connection.close())
    return connection
  }

  async function stub(settings: ConnectOptions = {}) {
    const connection = await connect(settings)
    const renderer = createRendererStub(connection)
    await renderer.update(0)
    return { ...renderer, connection }
  }

  /** Runs a function that a scene exports, and the tick that pushes what it did. */
  async function call(scene: string, name: string, ...args: unknown[]) {
    const { returned } = await world.sceneNamed(scene).call(name, args)
    await kernel.step()
    return returned
  }

  async function frames(count: number, ...stubs: { update(dt: number): Promise<boolean> }[]) {
    for (let frame = 0; frame < count; frame++) {
      await kernel.step()
      for (const renderer of stubs) await renderer.update(1 / 30)
    }
  }

  return { kernel, endpoint, logs, connect, stub, call, frames }
}

export function messagesIn(bytes: Uint8Array) {
  const messages = []
  const reader = new MessageReader(bytes, (reason) => {
    throw new Error(reason)
  })
  while (reader.next()) messages.push({ type: reader.type, entity: reader.entity, componentId: reader.componentId })
  return messages
}

/** The HTTP status with which the kernel answers an upgrade. */
export function statusOfUpgrade(url: string, headers: Record<string, string> = {}): Promise<number> {
  const socket = new WebSocket(url, { headers })
  onTestFinished(() => socket.terminate())
  return new Promise((resolve, reject) => {
    socket.on('open', () => resolve(101)).on('error', reject)
    socket.on('unexpected-response', (_request, response) => resolve(response.statusCode))
  })
}
