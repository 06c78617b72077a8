// Starts Deno for one scene, with no permission, and sees to it that the process ends with this one.
import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import type { Socket } from 'node:net'
import { fileURLToPath } from 'node:url'

const MB = 1024 * 1024
const SHELL = '/bin/sh'
const PROGRAM = fileURLToPath(new URL('../child.bundle.js', import.meta.url))
const FLAGS = ['run', '--no-prompt', '--no-remote', '--no-npm', '--no-config', '--no-lock', '--no-code-cache']
const V8_FLAGS = [
  '--max-semi-space-size=4',
  // The scene's context may still use `eval`. This is for the realm around it.
  '--disallow-code-generation-from-strings',
  // WebAssembly's promises would otherwise wait for the event loop, which seldom turns.
  '--no-wasm-async-compilation',
]
/** Deno gets no folder for its caches, and so none for `localStorage` or `caches`. */
const ENVIRONMENT = { DENO_DIR: '/dev/null', DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' }
/** What V8 maps as writable at its start and never touches, mostly for compiled code. */
const RESERVED_BYTES = 768 * MB
/** No core dump, no byte in any file, and `$0` KB of writable memory, for when the kernel is too late to stop it. */
const CONFINE = 'ulimit -c 0; ulimit -f 0; ulimit -d "$0"; exec "$@"'

/**
 * The warden reads the list of running processes after each change, and kills those of the last list when its input
 * ends. That happens however this process ends, and a scene that is stuck in a loop would not notice it.
 */
const WARDEN = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids'
let warden: ChildProcess | undefined
const running = new Set<number>()

/** The path of Deno, from its makers' package for this platform, if that is installed. */
export function findEngine(): string | undefined {
  const target = `${process.platform}-${process.arch}${process.platform === 'linux' ? '-glibc' : ''}`
  try {
    // On Windows the file has another name, and so is not found: there is no `SHELL` there.
    return createRequire(createRequire(import.meta.url).resolve('deno/package.json')).resolve(`@deno/${target}/deno`)
  } catch {
    return undefined
  }
}

function tellWarden(): void {
  if (!warden) {
    warden = spawn(SHELL, ['-c', WARDEN], { stdio: ['pipe', 'ignore', 'ignore'], detached: true, cwd: '/', env: {} })
    const forget = (): void => {
      warden = undefined
    }
    warden.on('error', forget).on('exit', forget).unref()
    ;(warden.stdin as Socket | null)?.on('error', () => {}).unref()
  }
  warden.stdin?.write(`${[...running].join(' ')}\n`)
}

/** The process has a session of its own, so that a terminal's Ctrl-C reaches only the kernel. */
export function startEngine(memoryBytes: number, program = PROGRAM): ChildProcessWithoutNullStreams {
  const v8Flags = [...V8_FLAGS, `--max-old-space-size=${Math.ceil(memoryBytes / MB)}`]
  const command = [findEngine() ?? 'deno', ...FLAGS, `--v8-flags=${v8Flags}`, program]
  const mostKb = Math.ceil((RESERVED_BYTES + 2 * memoryBytes) / 1024)
  const env = { ...ENVIRONMENT, TZ: process.env.TZ }
  const child = spawn(SHELL, ['-c', CONFINE, String(mostKb), ...command], { detached: true, cwd: '/', env })
  const { pid } = child
  if (pid === undefined) return child
  running.add(pid)
  tellWarden()
  return child.on('exit', () => {
    running.delete(pid)
    tellWarden()
  })
}
