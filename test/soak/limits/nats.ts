import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { createKernel } from 'scenelink'
import { components } from 'scenelink/testing'
import type { Provocation, Trial } from './trial.js'

const MB = 2 ** 20
const TEXT_BYTES = MB / 4
const OWNER = `import { engine, TextShape } from '@dcl/sdk/ecs'
import { shareEntities } from 'scenelink/scene'
let texts = 0, ticksLeft = 0
engine.addSystem(() => {
  if (ticksLeft === 0) return
  const text = String(--ticksLeft).padEnd(${TEXT_BYTES}, '.')
  for (let index = 0; index < texts; index++) TextShape.createOrReplace(512 + index, { text })
  if (ticksLeft === 0) console.log('written')
})
shareEntities({ components: [TextShape], channels: ['write'] }).onMessage('write', (order) => ([texts, ticksLeft] = order))`

/** An owner's kernel, and a reader's, which can be kept from hearing the server that the parent process has started. */
async function openPair({ until }: Trial, staleMs: number) {
  const servers = process.argv[3]
  const inbound: Socket[] = []
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(servers).port), '127.0.0.1')
    client.pipe(server)
    inbound.push(server.on('data', (chunk) => client.write(chunk)))
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  const nats = { world: randomUUID(), staleMs }
  const owner = createKernel({ threads: 1, trusted: true, nats: { ...nats, servers } })
  const reader = createKernel({
    threads: 0,
    nats: { ...nats, servers: `127.0.0.1:${(proxy.address() as AddressInfo).port}` },
  })
  await Promise.all([owner.ready, reader.ready])
  await owner.load({ name: 'owner', source: OWNER })
  for (const kernel of [owner, reader]) kernel.start()
  const mirror = await reader.requestEntities({ scene: 'owner' })
  let isWritten = false
  owner.on('log', ({ text }) => (isWritten ||= text === 'written'))

  return {
    mirror,
    deafen: () => inbound.map((socket) => socket.pause()),
    restore: () => inbound.map((socket) => socket.resume()),
    sentMb: async () =>
      Number(/^scenelink_nats_bytes_total\{direction="sent"\} (\d+)/m.exec(await owner.metrics())[1]) / MB,
    /** The owner rewrites so many texts in each of so many ticks. */
    async write(texts: number, ticks: number): Promise<void> {
      await (await owner.requestEntities({ scene: 'owner' })).send('write', [texts, ticks])
      await until(() => isWritten)
    },
    latestTexts: () =>
      [...mirror.getEntitiesWith(components.TextShape)].filter(([, { text }]) => text[0] === '0').length,
  }
}

/** The limits of docs/nats.md. */
export const NATS: Record<string, Provocation> = {
  'unconfirmed bytes': {
    value: 2 * MB,
    expect: /^2\.[0-3] MB/,
    async offer(trial, amount) {
      const pair = await openPair(trial, 60_000)
      trial.offeredAt = performance.now()
      pair.deafen()
      await pair.write(1, amount / TEXT_BYTES)
      await sleep(200)
      const sent = await pair.sentMb()
      pair.restore()
      await trial.until(() => pair.latestTexts() === 1)
      trial.hear(`${sent.toFixed(1)} MB went out to a stalled kernel, which then got the latest`)
    },
  },
  max_payload: {
    value: MB,
    expect: /^40 of 40/,
    async offer(trial, amount) {
      const pair = await openPair(trial, 60_000)
      trial.offeredAt = performance.now()
      await pair.write(amount / TEXT_BYTES, 1)
      await trial.until(() => pair.latestTexts() > 0)
      trial.hear(`${pair.latestTexts()} of ${amount / TEXT_BYTES} values of one tick arrived together`)
    },
  },
  staleMs: {
    value: 1000,
    expect: /^stale after (\d{3}|1[0-2]\d\d) ms/,
    async offer(trial, amount) {
      const pair = await openPair(trial, amount / 10)
      const cutAt = performance.now()
      pair.deafen()
      await trial.until(() => pair.mirror.status === 'stale')
      const staleAfter = performance.now() - cutAt
      await pair.write(1, 1)
      await sleep(amount - staleAfter)
      trial.offeredAt = performance.now()
      pair.restore()
      await trial.until(() => pair.mirror.status === 'live' && pair.latestTexts() === 1)
      trial.hear(`stale after ${staleAfter.toFixed()} ms, and live again with the latest`)
    },
  },
}
