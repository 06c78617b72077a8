import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'

export const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))

/** Starts the real command. It is killed with its test, if it still runs. */
export function scenelink(args: string[], { env = {}, cwd = process.cwd() } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { env: { ...process.env, ...env }, cwd })
  onTestFinished(() => void child.kill('SIGKILL'))
  return watched(child)
}

/** A process, with what it has printed. */
export function watched(child: ChildProcess) {
  const exitCode = once(child, 'close').then(([code]) => code)
  const run = {
    child,
    stdout: '',
    stderr: '',
    exitCode,
    ended: async () => ({ code: await exitCode, stdout: run.stdout, stderr: run.stderr }),
    /** Resolves with the match once either stream has it, and rejects if the command ends first. */
    printed: (pattern: RegExp) =>
      new Promise<RegExpExecArray>((resolve, reject) => {
        const look = () => {
          const match = pattern.exec(run.stdout) ?? pattern.exec(run.stderr)
          if (match) resolve(match)
        }
        for (const stream of [child.stdout, child.stderr]) stream.on('data', look)
        exitCode.then(() => reject(new Error(`It ended without ${pattern}:\n${run.stdout}${run.stderr}`)))
        look()
      }),
  }
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (run[name] += text))
  return run
}

/** A folder that goes with its test. A file given as an object is written as JSON. */
export function folderWith(files: Record<string, string | object> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'scenelink-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    const isRaw = typeof content === 'string' || content instanceof Uint8Array
    writeFileSync(join(folder, path), isRaw ? content : JSON.stringify(content))
  }
  return folder
}

/** The same under a name of the test's choosing, which a scene takes for its own. */
export function folderOf(name: string, files: Record<string, string | object>): string {
  const inside = Object.entries(files).map(([path, content]) => [join(name, path), content])
  return join(folderWith(Object.fromEntries(inside)), name)
}
