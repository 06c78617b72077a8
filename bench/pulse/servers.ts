// The servers that the load can be aimed at.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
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
  read(): ServerReading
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

/** The places of `utime`, `stime` and `rss` among the fields after the name in /proc/PID/stat. See proc(5). */
const STAT = { user: 11, system: 12, pages: 21 }

/** A server that is running already, on this Linux machine. */
export function outside(url: string, pid: string): Server {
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
  return {
    url: () => url,
    read() {
      const fields = readFields()
      const field = (name: keyof typeof STAT): number => fields[STAT[name]] as number
      return { cpuMicros: (field('user') + field('system')) * microsPerUnit, rssBytes: field('pages') * pageBytes }
    },
  }
}
