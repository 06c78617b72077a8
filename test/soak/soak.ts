import { setTimeout as sleep } from 'node:timers/promises'
import { createKernel, type Kernel } from 'scenelink'
import { createIdentity, createPulseServer } from 'scenelink/pulse'
import { loadCast, PERMISSIONS, RELOADED, sourceOf } from './cast.js'
import { createCrowd } from './crowd.js'
import { differencesIn } from './differences.js'
import { ALLOWED_RISE, openGauges, type Sample, trendsOf } from './gauges.js'
import { createRenderer } from './renderers.js'
import { MEMBERS } from './report.js'
import { pick } from './scenes/deeds.js'

const FRAME_MS = 100
const ROUND_MS = 15_000
/** What the rogue does in turn, and what the kernel then has to say of it. */
const MISDEEDS: [order: string, sign: RegExp][] = [
  ['throws', /On purpose/],
  ['floods', /"logLinesPerSecond"/],
  ['sends bad bytes', /Dropped bad CRDT bytes/],
  ['loops', /"tickMs"/],
  ['allocates', /"memoryBytes"/],
]
const DEEDS = [
  'entities replaced',
  'writes taken',
  'writes refused',
  'mapped writes',
  'entities held',
  'messages answered',
  'mirrors opened',
]
/** How long anything may take that should take a moment. It is generous, since the machine may be busy. */
const PATIENCE_MS = 60_000
/** Caches are small enough to be full after the first third, and a busy machine stops no innocent scene. */
const LIMITS = { cachedProfiles: 64, appendLogEntries: 64, tickMs: 5000, memoryBytes: 48 * 2 ** 20 }

const cells = (values: (string | number)[]): string =>
  values.map((value) => (typeof value === 'number' ? +value.toFixed(2) : value).toString().padStart(16)).join('')

/** Asks again until there are no complaints, and throws those that stay. */
async function until(complaints: () => string[] | Promise<string[]>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS
  for (let found = await complaints(); found.length > 0; found = await complaints()) {
    if (Date.now() > deadline) throw new Error([`After ${PATIENCE_MS / 1000} s:`, ...found.slice(0, 10)].join('\n  '))
    await sleep(FRAME_MS)
  }
}

async function restart(kernel: Kernel, name: string, isUnloaded: boolean): Promise<void> {
  if (!isUnloaded) return void (await kernel.reload(name))
  await kernel.unload(name)
  await kernel.load(sourceOf(name))
}

/** Runs rounds of churn, each ending in a rest, a comparison and a sample. Returns what went wrong. */
export async function soak(minutes: number): Promise<string[]> {
  const failures: string[] = []
  const fail = (text: string): void => void failures.push(text)
  const identity = createIdentity()
  const server = createPulseServer({ listeners: [identity.address] })
  const { url, udpUrl } = await server.listen({ port: 0 })
  const hooks = { fetchProfile: ({ address }: { address: string }) => ({ name: address.slice(0, 8) }) }
  const kernel = createKernel({ threads: 2, limits: LIMITS, permissions: PERMISSIONS, hooks })

  let sign: RegExp | undefined
  function hear(scene: string, text: string, isBad: boolean): void {
    if (scene !== 'rogue' && isBad) fail(`"${scene}": ${text}`)
    if (scene === 'rogue' && sign?.test(text)) sign = undefined
  }
  kernel.on('log', ({ scene, level, text }) => hear(scene, text, level !== 'log'))
  kernel.on('scene', ({ name, reason }) => reason && hear(name, `stopped, because ${reason}`, true))

  const { port } = await kernel.listen({ port: 0 })
  await kernel.joinPulse({ server: udpUrl, identity, area: 'island' })
  kernel.start()
  const cast = await loadCast(kernel)
  const avatars = await kernel.requestEntities({ scene: 'avatars' })
  const crowd = createCrowd([udpUrl, url], fail)
  const renderers = await Promise.all([1, 2, 3].map(() => createRenderer(port, fail)))
  const gauges = await openGauges(kernel)
  const samples: Sample[] = []
  let isResting = true
  let reloads = 0

  const frames = setInterval(() => {
    for (const renderer of renderers) void renderer.frame(FRAME_MS / 1000)
    if (!isResting) for (const actor of [crowd, ...renderers]) actor.act()
  }, FRAME_MS)

  async function churn(round: number): Promise<void> {
    const [misdeed, expected] = MISDEEDS[round % MISDEEDS.length]
    isResting = false
    for (const name of MEMBERS) cast.tell(name, 'act')
    await sleep(ROUND_MS / 3)
    await restart(kernel, pick(RELOADED), round % 3 === 0)
    sign = expected
    cast.tell('rogue', misdeed)
    await Promise.all([sleep(ROUND_MS / 6), until(() => (sign ? [`nothing was said when the rogue ${misdeed}`] : []))])
    await restart(kernel, 'rogue', false)
    await restart(kernel, pick(RELOADED), false)
    reloads += 3
    await sleep(ROUND_MS / 2)
  }

  async function rest(): Promise<void> {
    isResting = true
    crowd.fill()
    for (const renderer of renderers) renderer.resume()
    cast.reports.clear()
    await until(async () => {
      for (const name of MEMBERS) cast.tell(name, 'rest')
      await sleep(4 * FRAME_MS)
      const stubs = renderers.map(({ stub }) => stub)
      return differencesIn({ reports: cast.reports, players: crowd.view(), avatars, renderers: stubs })
    })
    for (const renderer of renderers) renderer.forgive()
    await Promise.all([kernel.metrics(), server.metrics()])
  }

  const started = Date.now()
  const cpuAtStart = process.cpuUsage()
  console.log(cells(['second', ...Object.keys(ALLOWED_RISE)]))
  try {
    while (failures.length === 0 && (Date.now() - started < minutes * 60_000 || samples.length < MISDEEDS.length)) {
      await churn(samples.length)
      await rest()
      const sample = await gauges.sample()
      samples.push(sample)
      console.log(cells([Math.round((Date.now() - started) / 1000), ...Object.values(sample)]))
    }
  } catch (error) {
    fail((error as Error).message)
  }
  const { user, system } = process.cpuUsage(cpuAtStart)
  const cores = (user + system) / 1000 / (Date.now() - started)

  clearInterval(frames)
  for (const part of [gauges, crowd, ...renderers]) part.close()
  await kernel.close()
  await server.close()
  if (failures.length > 0) return failures

  const mishaps = renderers.reduce((sum, renderer) => sum + renderer.mishaps, 0)
  const done = { rounds: samples.length, logins: crowd.logins, reloads, 'renderer mishaps': mishaps, ...cast.deeds }
  const counts = Object.entries(done).map(([what, count]) => `${count} ${what}`)
  console.log(`\nOn ${cores.toFixed(2)} of a core: ${counts.join(', ')}.\n`)
  for (const deed of DEEDS) if (!cast.deeds[deed]) fail(`The run had no ${deed}.`)

  console.log(cells(['lowest of the', 'first third', 'middle', 'last']))
  for (const { gauge, thirds, isLevel } of trendsOf(samples)) {
    console.log(cells([gauge, ...thirds]))
    if (!isLevel) fail(`"${gauge}" has not levelled off. It may rise by ${ALLOWED_RISE[gauge as keyof Sample]}.`)
  }
  return failures
}
