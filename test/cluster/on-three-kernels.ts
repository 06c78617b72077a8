// Run before a test file, this makes each of its worlds three kernels around one real NATS server.
import { afterAll, beforeAll, beforeEach } from 'vitest'
import { NATS_SERVER, needNats, startNats } from './nats-server.js'

let server: Awaited<ReturnType<typeof startNats>>

beforeAll(async () => {
  server = NATS_SERVER && (await startNats())
  if (server) process.env.SCENELINK_TEST_NATS = server.url
})
beforeEach((context) => needNats(context))
afterAll(async () => {
  delete process.env.SCENELINK_TEST_NATS
  await server?.close()
})
