// A scene that runs a test's code, and a world around it on each engine.
import { randomUUID } from 'node:crypto'
import { createTestWorld, type TestWorldOptions } from 'scenelink/testing'
import { onTestFinished, type TestContext } from 'vitest'
import { openKernel } from '../../dist/kernel/kernel.js'
import { testWorldOn } from '../../dist/test-kit/test-world.js'
import { NEVER_STALE } from '../cluster/drain.js'
import { needNats, startNats } from '../cluster/nats-server.js'
import { folderWith } from '../command.js'

export const ADA = `0x${'a1'.repeat(20)}`
export const BOB = `0x${'b2'.repeat(20)}`

/** `run(code, ...args)` runs the body of an async function, in which `state` lasts from call to call. */
export const VAULT_SOURCE = `
import * as ecs from '@dcl/sdk/ecs'
import * as library from 'scenelink/scene'
const names = { ...ecs, ...library, state: {} }
const AsyncFunction = (async () => {}).constructor
export const run = (code, ...args) => new AsyncFunction(...Object.keys(names), 'args', code)(...Object.values(names), args)`

export const vault = (name = 'vault') => ({ name, source: VAULT_SOURCE })

/** Code that gives the code and the message of the error with which this expression fails. */
export const failureOf = (expression: string) =>
  `try { await (${expression}) } catch ({ code, message }) { return code + ': ' + message }`

export async function startJetStream(context: TestContext) {
  needNats(context)
  const server = await startNats(`jetstream { store_dir: ${JSON.stringify(folderWith())} }`)
  onTestFinished(() => server.close())
  return server
}

export function onNats(servers: string, world: string, options: TestWorldOptions) {
  const nats = { servers, world, name: randomUUID(), staleMs: NEVER_STALE }
  return testWorldOn((settings) => openKernel({ ...settings, nats }), options)
}

export const ENGINES = [
  { engine: 'memory', tags: [] },
  { engine: 'a folder', tags: [] },
  { engine: 'JetStream', tags: ['external'] },
]

/** `restart` ends the kernel and starts another on the same data. Memory does not outlive that, so it gets a reload. */
export async function vaultOn(engine: string, context: TestContext, options: TestWorldOptions = {}) {
  const settings = { scenes: [vault()], ...(engine === 'a folder' && { data: folderWith() }), ...options }
  const server = engine === 'JetStream' ? await startJetStream(context) : undefined
  const open = () => (server ? onNats(server.url, 'test', settings) : createTestWorld(settings))
  const it = {
    world: await open(),
    run: (code: string, ...args: unknown[]) => it.world.scene('vault').call('run', code, ...args),
    async restart() {
      if (engine === 'memory') return void (await it.world.scene('vault').reload())
      await it.world.close()
      it.world = await open()
    },
  }
  onTestFinished(() => it.world.close())
  return it
}
