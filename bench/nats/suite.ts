// What it costs a scene that its neighbours are on other kernels. The same ring of scenes runs on one kernel and on
// three, in turns. All kernels are in this process, so its CPU time includes both sending and receiving.
import { readdirSync, readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { type OpenKernel, openKernel } from '../../dist/kernel/kernel.js'
import { drainerOf, NEVER_STALE } from '../../test/cluster/drain.js'
import { NATS_SERVER, startNats } from '../../test/cluster/nats-server.js'
import { figureOf, type Section, type Suite } from '../report.js'
import { cpuOf } from '../trials.js'

const SCENES = 30
const ENTITIES = 50
const ROUNDS = 9
const NO_DEADLINES = { tickMs: 600_000, startMs: 600_000 }
const PLOT = JSON.stringify(fileURLToPath(new URL('plot.ts', import.meta.url)))

const nameOf = (index: number): string => `plot-${(index + SCENES) % SCENES}`

/** A ring of scenes on one kernel. Given a NATS server, it is on three, and neighbours never share a kernel. */
async function ring(trusted: boolean, servers?: string) {
  const members: OpenKernel[] = []
  for (const _ of servers ? [1, 2, 3] : [1]) {
    const nats = servers ? { servers, staleMs: NEVER_STALE } : undefined
    const member = openKernel({ trusted, sandbox: 'wasm', threads: 0, limits: NO_DEADLINES, nats })
    member.kernel.on('log', ({ scene, text }) => {
      throw new Error(`${scene}: ${text}`)
    })
    await member.kernel.ready
    members.push(member)
  }
  for (let index = 0; index < SCENES; index++) {
    const neighbours = JSON.stringify([nameOf(index - 1), nameOf(index + 1)])
    const source = `import { plot } from ${PLOT}; plot(${ENTITIES}, ${neighbours})`
    await members[index % members.length]?.kernel.load({ name: nameOf(index), source, scenelink: { players: false } })
  }
  const drain = servers ? drainerOf(members) : undefined
  await drain?.()
  return {
    async step(ticks: number): Promise<void> {
      for (let tick = 0; tick < ticks; tick++) {
        await Promise.all(members.map(({ kernel }) => kernel.step()))
        await drain?.()
      }
    },
    sentBytes: () => members.reduce((sum, it) => sum + (it.membership?.cluster?.mesh.traffic.sentBytes ?? 0), 0),
    mirrors: () => members.reduce((sum, { world }) => sum + world.broker.usage.subscriptions, 0),
    close: () => Promise.all(members.map(({ kernel }) => kernel.close())),
  }
}

/** Microseconds that another process has run, on Linux. */
function cpuOfProcess(pid: number): number {
  const threads = readdirSync(`/proc/${pid}/task`)
  return threads.reduce(
    (sum, id) => sum + Number.parseFloat(readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8')) / 1000,
    0,
  )
}

async function compare(trusted: boolean, ticks: number): Promise<Section> {
  const server = await startNats()
  const pid = server.pid as number
  const [one, three] = [await ring(trusted), await ring(trusted, server.url)]
  try {
    for (const world of [one, three]) await world.step(2 * ticks)
    if (three.mirrors() !== 2 * SCENES) throw new Error(`Only ${three.mirrors()} mirrors are open.`)
    const each = (total: number): number => total / ticks / SCENES
    const rounds: Record<'alone' | 'apart' | 'more' | 'server' | 'bytes', number>[] = []
    const samplesOf = (key: keyof (typeof rounds)[number]): number[] => rounds.map((round) => round[key])
    for (let round = 0; round < ROUNDS; round++) {
      const [serverBefore, bytesBefore] = [cpuOfProcess(pid), three.sentBytes()]
      const alone = each(await cpuOf(() => one.step(ticks)))
      const apart = each(await cpuOf(() => three.step(ticks)))
      rounds.push({
        alone,
        apart,
        more: apart - alone,
        server: each(cpuOfProcess(pid) - serverBefore),
        bytes: each(three.sentBytes() - bytesBefore),
      })
    }
    return {
      title: `A tick of a scene that moves ${ENTITIES} entities and reads two neighbours, in ${trusted ? 'V8' : 'QuickJS'}`,
      figures: [
        figureOf('on one kernel', 'µs', samplesOf('alone')),
        figureOf('with both on other kernels', 'µs', samplesOf('apart')),
        figureOf('the difference, round by round', 'µs', samplesOf('more')),
        figureOf('nats-server', 'µs', samplesOf('server')),
        figureOf('sent', 'bytes', samplesOf('bytes')),
      ],
    }
  } finally {
    await Promise.all([one.close(), three.close()])
    await server.close()
  }
}

export const suite: Suite = async function* () {
  if (!NATS_SERVER || process.platform !== 'linux') {
    console.warn('Skipped the suite "nats", which needs nats-server and Linux.')
    return
  }
  yield await compare(true, 60)
  yield await compare(false, 5)
}
