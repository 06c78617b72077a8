// A test world whose scenes are dealt over three kernels. They step together, and the network is drained between steps.
import { randomUUID } from 'node:crypto'
import { createTestWorld, type TestWorld, type TestWorldOptions } from 'scenelink/testing'
import { openKernel } from '../../dist/kernel/kernel.js'
import { testWorldOn } from '../../dist/test-kit/test-world.js'
import { drainerOf, NEVER_STALE } from './drain.js'

/** One kernel, or three if SCENELINK_TEST_NATS has the address of a NATS server for them. */
export function createWorld(options: TestWorldOptions): Promise<TestWorld> {
  const servers = process.env.SCENELINK_TEST_NATS
  return servers ? testWorldOn((settings) => openTrio(servers, settings), options) : createTestWorld(options)
}

async function openTrio(servers, { clock, ...settings }) {
  const world = randomUUID()
  const members = []
  for (const name of ['one', 'two', 'three']) {
    const nats = { servers, world, name, staleMs: NEVER_STALE }
    // The first kernel moves the clock for all.
    members.push(openKernel({ ...settings, nats, clock: name === 'one' ? clock : { ...clock, advance() {} } }))
    await members.at(-1).kernel.ready
  }
  const drain = drainerOf(members)
  await drain()
  shareThePlayers(members.map((member) => member.world.avatarScene))
  return { ...members[0], kernel: asOneKernel(members, drain), world: asOneWorld(members) }
}

/** The kit's Pulse server lets one wallet listen, so the first kernel listens for all. */
function shareThePlayers([first, ...others]) {
  for (const name of Object.keys(first).filter((key) => /^on[A-Z]/.test(key))) {
    const callbacks = [first, ...others].map((avatars) => avatars[name])
    first[name] = (...args) => callbacks.map((callback) => callback(...args))
  }
}

const homeOf = (members, name) => members.find(({ world }) => world.scenes.has(name.normalize())) ?? members[0]

/** The owner's kernel reports a pairing too. The requester's is the one that knows when the mirror has it. */
function listen(members, emitterOf, type, listener) {
  return members.map((member) =>
    emitterOf(member).on(type, (event) => {
      if (type !== 'pairing' || homeOf(members, event.requester) === member) listener(event)
    }),
  )
}

/** The host and the renderer are on the first kernel. */
function asOneKernel(members, drain) {
  const kernels = members.map(({ kernel }) => kernel)
  let dealt = 0
  return {
    ...kernels[0],
    get scenes() {
      return kernels.flatMap(({ scenes }, index) => scenes.slice(index === 0 ? 0 : 1))
    },
    get usage() {
      const sum = (key) => kernels.reduce((total, { usage }) => total + usage[key], 0)
      return Object.fromEntries(Object.keys(kernels[0].usage).map((key) => [key, sum(key)]))
    },
    load: (...args) => kernels[dealt++ % kernels.length].load(...args).finally(drain),
    reload: (name, source) => homeOf(members, name).kernel.reload(name, source),
    unload: (name) => homeOf(members, name).kernel.unload(name),
    async step(ticks = 1) {
      for (let tick = 0; tick < ticks; tick++) {
        await drain()
        await Promise.all(kernels.map((kernel) => kernel.step()))
        await drain()
      }
    },
    on(type, listener) {
      const stops = listen(members, ({ kernel }) => kernel, type, listener)
      return () => stops.map((stop) => stop())
    },
    close: () => Promise.all(kernels.map((kernel) => kernel.close())),
  }
}

/** As much of a kernel's inside as the test kit uses. */
function asOneWorld(members) {
  const worlds = members.map(({ world }) => world)
  return {
    avatars: worlds[0].avatars,
    storage: worlds[0].storage,
    events: { on: (type, listener) => listen(members, ({ world }) => world.events, type, listener) },
    get scenes() {
      return new Map(worlds.toReversed().flatMap(({ scenes }) => [...scenes]))
    },
    get everyScene() {
      return [...this.scenes.values()]
    },
    copies: worlds[0].copies,
    networks: worlds[0].networks,
    find: (name) => homeOf(members, name).world.find(name),
    get isActive() {
      return worlds.some(({ isActive }) => isActive)
    },
    sceneNamed: (name) => homeOf(members, name).world.sceneNamed(name),
    reload: (name, source) => homeOf(members, name).world.reload(name, source),
    unload: (name) => homeOf(members, name).world.unload(name),
    inTurn: (task) => worlds[0].inTurn(task),
    onLog: (event) => worlds[0].onLog(event),
  }
}
