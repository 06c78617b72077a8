// The servers that the load can be aimed at.

import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { createPulseServer, dialUrl, type PulseServerOptions } from 'scenelink/pulse'
import type { PulseServer } from '../../pulse/server/server.js'
import { cpuMicros } from '../trials.js'

export interface ServerReading {
  /** The server's CPU time on all threads, since it started. */
  cpuMicros: number
  rssBytes: number
  /** This and the following fields cover the time since the last reading. Not every server reports them. */
  ticksMs?: number[]
  inputs?: number
  playerUpdates?: number
}

export interface Server {
  url(): string
  read(): ServerReading | Promise<ServerReading>
}

export function readThisProcess(): ServerReading {
  return { cpuMicros: cpuMicros(), rssBytes: process.memoryUsage.rss() }
}

export async function scenelink(options: PulseServerOptions): Promise<Server> {
  const server = createPulseServer(options)
  const { udpUrl } = await server.listen({ port: 0 })
  // The published type leaves the counters out.
  const { counters } = server as unknown as PulseServer
  let last = { ticks: 0, inputs: 0, playerUpdates: 0 }
  return {
    url: () => udpUrl,
    read() {
      const { ticks, recentTicksMs: recent, receivedByType } = counters
      const ticksMs = Array.from({ length: ticks - last.ticks }, (_, age) => recent[(ticks - 1 - age) % recent.length])
      const inputs = receivedByType.input - last.inputs
      const playerUpdates = counters.playerUpdates - last.playerUpdates
      last = { ticks, inputs: receivedByType.input, playerUpdates: counters.playerUpdates }
      return { ...readThisProcess(), ticksMs: ticksMs as number[], inputs, playerUpdates }
    },
  }
}

const INPUTS_READ = /^dcl_pulse_incoming_messages_total\{type="input"\} (\S+)/m
/** The places of `utime`, `stime` and `rss` among the fields after the name in /proc/PID/stat. See proc(5). */
const STAT = { user: 11, system: 12, pages: 21 }

/** A server that is running already, on this Linux machine. `metrics` is the address of its Prometheus text. */
export function outside(url: string, pid: string, metrics?: string): Server {
  // Called only to validate the URL: it throws if that is malformed.
  dialUrl(url)
  function readFields(): number[] {
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
      return stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ')
        .map(Number)
    } catch {
      throw new Error(`There is no /proc/${pid}. Give --pid the id of the server's process, on Linux.`)
    }
  }
  if (!/^\d+$/.test(pid)) throw new Error(`--pid must be a process id, not ${JSON.stringify(pid)}.`)
  readFields()
  const setting = (name: string): number => Number(execFileSync('getconf', [name], { encoding: 'utf8' }))
  const microsPerUnit = 1e6 / setting('CLK_TCK')
  const pageBytes = setting('PAGESIZE')
  let inputsBefore = 0
  async function readInputs(): Promise<number | undefined> {
    if (metrics === undefined) return undefined
    const text = await (await fetch(metrics)).text()
    const [former, total] = [inputsBefore, Number(INPUTS_READ.exec(text)?.[1])]
    inputsBefore = total
    return total - former
  }
  return {
    url: () => url,
    async read() {
      const fields = readFields()
      const field = (name: keyof typeof STAT): number => fields[STAT[name]] as number
      const cpuMicros = (field('user') + field('system')) * microsPerUnit
      return { cpuMicros, rssBytes: field('pages') * pageBytes, inputs: await readInputs() }
    },
  }
}

/** `scenelink pulse`, read as any outside server is, so that its memory has nothing of the benchmark's in it. */
export async function command(flags: string[]): Promise<Server & { kill(): void }> {
  const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
  const child = spawn(process.execPath, [main, 'pulse', '--port', '0', ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const [host] = /127\.0\.0\.1:\d+/.exec(String((await once(child.stdout, 'data'))[0])) ?? []
  return { ...outside(`udp://${host}`, String(child.pid), `http://${host}/metrics`), kill: () => child.kill('SIGKILL') }
}
