import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { READY } from './folders.js'

export const RUN = [fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url)), 'run', '--port', '0']

export interface Started {
  readonly child: ChildProcess
  /** All that it has printed so far. */
  readonly lines: string[]
  /** Resolves when this many lines match. */
  printed(pattern: RegExp, count?: number): Promise<void>
  /** Resolves when this many scenes have ticked. */
  ticked(count: number): Promise<void>
}

/** Runs Node with these arguments for as long as `use` runs. */
export async function withNode<T>(args: string[], use: (started: Started) => Promise<T>): Promise<T> {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
  const closed = once(child, 'close')
  const lines: string[] = []
  const reader = createInterface(child.stdout).on('line', (line) => lines.push(line))
  async function printed(pattern: RegExp, count = 1): Promise<void> {
    const hasEnough = (): boolean => lines.filter((line) => pattern.test(line)).length >= count
    while (!hasEnough()) {
      const hasEnded = await Promise.race([once(reader, 'line').then(() => false), closed.then(() => true)])
      if (hasEnded && !hasEnough()) throw new Error(`Node ended before it had printed ${pattern}.`)
    }
  }
  try {
    return await use({ child, lines, printed, ticked: (count) => printed(new RegExp(`${READY}$`), count) })
  } finally {
    child.kill('SIGKILL')
    await closed
  }
}
