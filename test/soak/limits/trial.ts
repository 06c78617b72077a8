import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { createKernel, type KernelOptions, type ProfileProvider } from 'scenelink'

export interface Provocation {
  /** The limit's value, where it is not the default of a kernel's limit. */
  value?: number
  /** What has to be heard. Default: the limit's name in quotes. */
  expect?: RegExp
  /** Other limits of the kernel that it lowers. */
  limits?: KernelOptions['limits']
  /** Offers `amount`, which is ten times the value. */
  offer(trial: Trial, amount: number): unknown
}

export type Trial = Awaited<ReturnType<typeof openTrial>>

export const times = <T>(count: number, action: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => action(index))

/** The names of the scenes that are trusted. The others are in the sandbox. */
export const IN_V8 = times(10, (index) => `trusted${index || ''}`)

/** In front of each scene. `raw` pushes CRDT messages of one type, past the engine, and `tell` logs an error. */
const PRELUDE = `
import { engine, TextShape, Transform } from '@dcl/sdk/ecs'
import { actionsFor, keepEntities, kick, onInput, requestEntities, shareEntities, storage } from 'scenelink/scene'
const api = require('~system/EngineApi')
const [KB, MB, PUT, APPEND] = [1024, 1024 * 1024, 1, 4]
const told = new Set()
const tell = ({ message }) => told.has(message) || console.log(told.add(message) && message)
const times = (count, action) => Array.from({ length: count }, (_, index) => {
  try { return action(index)?.catch?.(tell) } catch (error) { tell(error) }
})
const tick = () => new Promise((resolve) => setImmediate(resolve))
function raw(type, count, size, place) {
  const data = new Uint8Array(count * (24 + size))
  const words = new Uint32Array(data.buffer)
  for (let index = 0; index < count; index++) words.set([24 + size, type, ...place(index), 1, size], index * (6 + size / 4))
  return api.crdtSendToRenderer({ data })
}`

/** A server on loopback that answers too much, redirects, or does not answer. */
async function openWeb(): Promise<string> {
  const chunk = new Uint8Array(2 ** 20)
  const server = createServer(async ({ url = '' }, response) => {
    const [, what, amount] = url.split('/')
    if (what === 'redirects') response.writeHead(+amount > 0 ? 302 : 200, { location: `${+amount - 1}` }).end()
    if (what === 'slow') setTimeout(() => response.end(), +amount)
    if (what !== 'bytes') return
    for (let sent = 0; sent < +amount; sent += chunk.length) await new Promise((done) => response.write(chunk, done))
    response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** A ticking kernel with one good scene. `hear` gets all that the kernel says, and what the provocation adds. */
export async function openTrial(limits: KernelOptions['limits'], hear: (text: string) => void) {
  const web = await openWeb()
  const provider: { fetch: ProfileProvider } = { fetch: () => undefined }
  const kernel = createKernel({
    threads: 2,
    limits,
    allowedHosts: [web],
    permissions: Object.fromEntries(IN_V8.map((name) => [name, { trusted: true }])),
    hooks: { fetchProfile: (request) => provider.fetch(request) },
  })
  kernel.on('log', ({ text }) => hear(text))
  kernel.on('scene', ({ reason }) => reason && hear(reason))
  kernel.on('pairing', ({ error }) => error && hear(error.message))
  kernel.on('refusedWrite', ({ reason }) => hear(reason))

  /** Loads a scene whose `main` is this code, and resolves when that begins. */
  async function scene(code: string, name = 'offender', scenelink = {}): Promise<void> {
    const main = `async function run() { await tick(); await tick(); ${code} }`
    const source = `${PRELUDE}; const web = 'http://${web}'; ${main}; export const main = () => void run().catch(tell)`
    await kernel.load({ name, source, scenelink })
    trial.offeredAt = performance.now()
  }

  const trial = {
    kernel,
    provider,
    scene,
    hear,
    /** Set again by a provocation that has first to get ready. */
    offeredAt: 0,
    /** Where a provocation has a bystander of its own, this says how that was harmed. */
    harm: undefined as string | undefined,
    refused: (error: Error): void => hear(error.message),
    async until(condition: () => unknown): Promise<void> {
      while (!condition()) await sleep(20)
    },
  }
  kernel.start()
  await scene(
    `for (let index = 0; index < 100; index++) Transform.create(engine.addEntity())
    shareEntities({ components: [Transform, TextShape], writable: [TextShape], channels: ['chat'] }).onMessage('chat', () => {})`,
    'neighbour',
  )
  return trial
}
