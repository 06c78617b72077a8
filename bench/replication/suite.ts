import { NATS_SERVER, startNats } from '../../test/cluster/nats-server.js'
import { type Figure, figureOf, ratioOf, type Section, type Suite } from '../report.js'
import { type Plan, runTrials } from '../trials.js'
import type { Variant } from './in-kernel.js'
import type { Load } from './workload.js'

const IN_KERNEL = new URL('in-kernel.ts', import.meta.url)
const COLYSEUS = new URL('peers/colyseus.ts', import.meta.url)
const BITECS = new URL('peers/bitecs.ts', import.meta.url)
const ROUNDS = 9
const ENTITIES = 1000
/** Each scene is a V8 context, which the JIT compiles separately. That takes a few hundred ticks of warm-up. */
const SCENES = { warmUp: 600, ticksPerSample: 40 }
const PEERS = { warmUp: 50, ticksPerSample: 10 }
/** With one reader a tick is short, so all contenders can have as many as they need. */
const ONE_READER = { warmUp: 2000, ticksPerSample: 70 }
const STOCK = { warmUp: 5, ticksPerSample: 2 }
/** QuickJS has no JIT to warm up, and one tick of stock @dcl/ecs takes seconds there. */
const SANDBOX = { warmUp: 2, ticksPerSample: 1 }

function ours(load: Load, variant: Variant = {}, schedule = SCENES): { busy: Plan; idle: Plan } {
  return {
    busy: [IN_KERNEL, 'scenelink', load, schedule, variant],
    idle: [IN_KERNEL, 'scenelink', { ...load, entities: 0 }, schedule, variant],
  }
}

function less(busy: number[], idle: number[]): number[] {
  return busy.map((value, round) => value - (idle[round] as number))
}

function perUpdate({ entities, readers }: Load, perTick: Record<string, number[]>): Figure[] {
  return Object.entries(perTick).map(([name, samples]) =>
    figureOf(
      name,
      'µs',
      samples.map((value) => value / (entities * readers)),
    ),
  )
}

async function besidePeers(readers: number): Promise<Section> {
  const load = { entities: ENTITIES, readers }
  const [scenes, peers] = readers === 1 ? [ONE_READER, ONE_READER] : [SCENES, PEERS]
  const inV8 = ours(load, {}, scenes)
  const { busy, idle, trustedBusy, trustedIdle, stock, colyseus, bitecs } = await runTrials(
    {
      ...ours(load, { trusted: false }, scenes),
      trustedBusy: inV8.busy,
      trustedIdle: inV8.idle,
      stock: [IN_KERNEL, 'stock', load, STOCK],
      colyseus: [COLYSEUS, 'colyseus', load, peers],
      bitecs: [BITECS, 'bitecs', load, peers],
    },
    ROUNDS,
  )
  const [net, trusted] = [less(busy, idle), less(trustedBusy, trustedIdle)]
  const overColyseus = [
    { name: 'Colyseus over scenelink', value: ratioOf(colyseus, net), atLeast: 1 },
    { name: 'the same, gross', value: ratioOf(colyseus, busy), atLeast: 1 },
  ]
  const overStock = [
    { name: 'stock over scenelink', value: ratioOf(stock, net), atLeast: 25 },
    { name: 'the same, gross', value: ratioOf(stock, busy), atLeast: 25 },
    { name: 'stock over trusted', value: ratioOf(stock, trusted), atLeast: 50 },
  ]
  return {
    title: `CPU for each delivered update: 1,000 Transforms, ${readers} ${readers > 1 ? 'readers' : 'reader'}`,
    figures: perUpdate(load, {
      scenelink: net,
      'scenelink, gross': busy,
      'scenelink, trusted': trusted,
      'scenelink, trusted, gross': trustedBusy,
      'stock @dcl/ecs': stock,
      '@colyseus/schema': colyseus,
      bitecs,
    }),
    targets: readers === 50 ? [...overStock, ...overColyseus] : overColyseus,
  }
}

async function variantOf(title: string, variant: Variant): Promise<Section> {
  const load = { entities: ENTITIES, readers: 50 }
  const { busy, idle } = await runTrials(ours(load, variant), ROUNDS)
  return { title, figures: perUpdate(load, { scenelink: less(busy, idle), 'scenelink, gross': busy }) }
}

async function onThreeKernels(): Promise<Section> {
  const title = "The same on three kernels, without nats-server's own CPU"
  if (!NATS_SERVER) return { title: `${title}: skipped, since it is not installed`, figures: [] }
  const server = await startNats()
  return variantOf(title, { servers: server.url }).finally(() => server.close())
}

async function inSandbox(): Promise<Section> {
  const load = { entities: ENTITIES, readers: 50 }
  const sandbox = { trusted: false, sandbox: 'wasm' } as const
  const { busy, idle, stock } = await runTrials(
    { ...ours(load, sandbox, { warmUp: 10, ticksPerSample: 3 }), stock: [IN_KERNEL, 'stock', load, SANDBOX, sandbox] },
    ROUNDS,
  )
  const net = less(busy, idle)
  return {
    title: 'The same in the sandbox wasm',
    figures: perUpdate(load, { scenelink: net, 'scenelink, gross': busy, 'stock @dcl/ecs': stock }),
    targets: [{ name: 'stock over scenelink', value: ratioOf(stock, net), atLeast: 5 }],
  }
}

async function ownerCost(): Promise<Section> {
  const withReaders = (readers: number): Plan => ours({ entities: ENTITIES, readers }, { ownerOnly: true }).busy
  const { one, fifty } = await runTrials({ one: withReaders(1), fifty: withReaders(50) }, ROUNDS)
  return {
    title: "The owner's own tick: 1,000 Transforms",
    figures: [figureOf('1 reader', 'µs', one), figureOf('50 readers', 'µs', fifty)],
    targets: [{ name: '50 over 1', value: ratioOf(fifty, one), atMost: 1.2 }],
  }
}

/** `--cases` takes `peers` and `variants`. */
export const suite: Suite = async function* ({ cases = 'peers,variants' }) {
  if (cases.includes('peers')) for (const readers of [50, 1]) yield await besidePeers(readers)
  if (!cases.includes('variants')) return
  yield await variantOf('Trusted, with a different filter for each of 50 readers', { distinctFilters: true })
  yield await onThreeKernels()
  yield await inSandbox()
  yield await ownerCost()
}
