import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import type { TestContext } from 'vitest'
import { need } from '../shared-folder.js'

/** Debian puts it in /usr/sbin, which an ordinary user's PATH lacks. */
export const NATS_SERVER = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'nats-server'))
  .find(existsSync)

const MISSING = 'nats-server is not installed (Debian: apt-get install nats-server).'

let hasWarned = false

/** Says why once for each process, and not for each test. */
export function needNats(context: TestContext): void {
  if (NATS_SERVER) return
  if (hasWarned && !process.env.CI) context.skip(MISSING)
  hasWarned = true
  need(context, false, MISSING)
}

/** A real server on a free loopback port. `config` is text in its own format. */
export async function startNats(config = '') {
  const program = NATS_SERVER
  if (!program) throw new Error(MISSING)
  const folder = mkdtempSync(join(tmpdir(), 'scenelink-nats-'))
  let child: ChildProcess
  const server = {
    port: -1,
    log: '',
    get pid() {
      return child.pid
    },
    get url() {
      return `nats://127.0.0.1:${server.port}`
    },
    /** On the same port as before. */
    async start(text = config) {
      const file = join(folder, 'nats.conf')
      writeFileSync(file, `listen: "127.0.0.1:${server.port}"\n${text}`)
      server.log = ''
      child = spawn(program, ['--config', file], { stdio: ['ignore', 'ignore', 'pipe'] })
      await new Promise((resolve, reject) => {
        child.on('error', reject).on('exit', () => reject(new Error(`nats-server ended: ${server.log}`)))
        child.stderr?.on('data', (chunk) => {
          server.log += chunk
          if (server.log.includes('Server is ready')) resolve(undefined)
        })
      })
      server.port = Number(/client connections on 127\.0\.0\.1:(\d+)/.exec(server.log)?.[1])
    },
    async kill() {
      if (child.kill('SIGKILL')) await once(child, 'exit')
    },
    async close() {
      await server.kill()
      rmSync(folder, { recursive: true, force: true })
    },
  }
  await server.start()
  return server
}
