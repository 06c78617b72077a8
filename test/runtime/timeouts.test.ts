// Node 20 collects a timeout signal that only `AbortSignal.any` refers to, and then it never fires.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { beforeEach, onTestFinished, test } from 'vitest'
import { worldOf } from '../worlds.js'

beforeEach(() => {
  setFlagsFromString('--expose-gc')
  const collecting = setInterval(runInNewContext('gc'), 50)
  return () => clearInterval(collecting)
})

const until = (world, text: string) =>
  world.until(() => nextTurn().then(() => world.logs.join().includes(text)), { maxTicks: Infinity })

test("a scene's fetch times out while garbage is collected", async () => {
  const server = createServer(() => {}).listen(0, '127.0.0.1')
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  const bundle = `exports.onStart = () => void fetch('http://${host}', { timeout: 400.5 }).catch(console.log)`
  await until(await worldOf([{ name: 'shop', bundle }], { allowedHosts: [host] }), 'its timeout is 400.5 ms')
})

test('a hook that never answers times out while garbage is collected', async () => {
  const hooks = { fetchProfile: () => new Promise<never>(() => {}) }
  const world = await worldOf([], { hooks, limits: { profileMs: 400 } })
  const player = await world.join()
  player.announceProfile(1)
  await until(world, 'did not answer within 400 ms')
})
