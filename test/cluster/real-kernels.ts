import { connect } from '@nats-io/transport-node'
import { onTestFinished } from 'vitest'
import { openKernel } from '../../dist/kernel/kernel.js'
import { drainerOf, NEVER_STALE } from './drain.js'
import { startNats } from './nats-server.js'

/** A server that goes with its test, and kernels on it that the test steps. */
export async function aroundNats(config = '') {
  const server = await startNats(config)
  const members = []
  onTestFinished(async () => {
    await Promise.all(members.map(({ kernel }) => kernel.close()))
    await server.close()
  })
  const drain = () => drainerOf(members)()

  async function step(ticks = 1) {
    for (let tick = 0; tick < ticks; tick++) {
      await Promise.all(members.map(({ kernel }) => kernel.step()))
      await drain()
    }
  }

  async function join(name, scenes = [], nats = {}) {
    const member = openKernel({
      threads: 0,
      nats: { servers: server.url, name, staleMs: NEVER_STALE, ...nats },
    })
    await member.kernel.ready
    members.push(member)
    for (const source of scenes) await member.kernel.load(source)
    await drain()
    return member.kernel
  }

  /** Steps until the promise settles. */
  async function stepped(promise) {
    let isSettled = false
    promise.finally(() => (isSettled = true)).catch(() => {})
    while (!isSettled) await step()
    return promise
  }

  async function call(scene, name, ...args) {
    const { world } = members.find((member) => member.world.scenes.has(scene))
    return stepped((await world.sceneNamed(scene).call(name, args)).returned)
  }

  /** Gives a function that returns the messages that the server has carried since it was last called. */
  async function tap() {
    const connection = await connect({ servers: server.url })
    onTestFinished(() => connection.close())
    const messages = []
    const callback = (_, { subject, data }) => messages.push({ subject, data: Buffer.from(data) })
    // Not the roll call, which would take this for a kernel that is about to answer.
    for (const subject of ['scenelink.*.all', 'scenelink.*.to.*']) connection.subscribe(subject, { callback })
    await connection.flush()
    return async () => {
      await connection.flush()
      return messages.splice(0)
    }
  }

  return { server, join, step, drain, stepped, call, tap, run: (scene, code) => call(scene, 'run', code) }
}
