import { once } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { createRpcClient } from '@dcl/rpc'
import { loadService } from '@dcl/rpc/dist/codegen.js'
import { createIdentity, createPulseServer } from 'scenelink/pulse'
import { connectRenderer } from 'scenelink/renderer'
import { WebSocket } from 'ws'
import { transportOf } from '../../../platform/http/rpc-socket.js'
import { RendererServiceDefinition } from '../../../proto/generated/scenelink/renderer.js'
import { type Provocation, type Trial, times } from './trial.js'

const MB = 2 ** 20

/** A renderer that need not keep to the limits, and a scene `files` with a file `model` of 1 MB. */
async function connectRaw({ kernel, hear }: Trial) {
  await mkdir('files')
  await writeFile('files/scene.json', '{ "main": "index.js" }')
  await writeFile('files/index.js', 'exports.onUpdate = () => {}')
  await writeFile('files/model', new Uint8Array(MB))
  await kernel.load('files')
  // Masking would hold up this thread, which the kernel shares.
  const socket = new WebSocket((await kernel.listen({ port: 0 })).url, { generateMask: (mask) => mask.fill(0) })
  socket.on('close', () => hear('the connection was ended'))
  const client = await createRpcClient(transportOf(socket, Number.POSITIVE_INFINITY))
  await once(socket, 'open')
  async function attach() {
    const service = loadService(await client.createPort('renderer'), RendererServiceDefinition)
    await service.attach({ token: '', player: '', standby: false, local: false })
    await service.pull({})
    return { service }
  }
  return { socket, client, attach }
}

function ending(
  value: number,
  offer: (raw: Awaited<ReturnType<typeof connectRaw>>, amount: number) => unknown,
): Provocation {
  return { value, expect: /was ended/, offer: async (trial, amount) => offer(await connectRaw(trial), amount) }
}

function crowding(path: string): Provocation {
  return {
    value: 64,
    expect: /^64 got in/,
    async offer({ kernel, hear }, amount) {
      const identity = createIdentity()
      await kernel.joinPulse({ server: createPulseServer({ listeners: [identity.address] }).dial, identity })
      const { url } = await kernel.listen({ port: 0 })
      let refused = 0
      for (let count = 0; count < amount; count++)
        await once(new WebSocket(url + path), 'open').catch(({ message }) => (refused += Number(/503/.test(message))))
      hear(`${amount - refused} got in, and the rest 503`)
    },
  }
}

/** The limits of docs/renderer-protocol.md, and those on connections in docs/viewer.md. */
export const PORT: Record<string, Provocation> = {
  "a renderer's frame": ending(16 * MB, async ({ socket, attach }, amount) => {
    await attach()
    socket.send(new Uint8Array(amount))
  }),
  "a renderer's ports": ending(8, async ({ client, attach }, amount) => {
    await attach()
    times(amount, (index) => client.createPort(`p${index}`).catch(() => {}))
  }),
  attachMs: ending(10_000, () => {}),
  'unread answers': {
    ...ending(16 * MB, async ({ socket, attach }, amount) => {
      const { service } = await attach()
      socket.pause()
      times(amount / MB, () => service.readFile({ scene: 'files', path: 'model' }).catch(() => {}))
      await sleep(3000)
      socket.resume()
    }),
    limits: { stateBytes: 8 * MB, fileBytes: 8 * MB },
  },
  'reads at once': {
    value: 256,
    expect: /256 files are being read already/,
    async offer(trial, amount) {
      const renderer = await connectRenderer((await connectRaw(trial)).socket.url)
      await Promise.all(times(amount, () => renderer.readFile('files', 'scene.json').catch(trial.refused)))
    },
  },
  'paths in one call': {
    value: 256,
    expect: /at most 256 paths/,
    async offer(trial, amount) {
      const { service } = await (await connectRaw(trial)).attach()
      await service.findFiles({ scene: 'files', paths: times(amount, String) }).catch(trial.refused)
    },
  },
  inspectors: crowding('/inspector'),
  guests: crowding('/pulse'),
}
