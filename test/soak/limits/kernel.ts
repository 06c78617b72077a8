import { mkdtemp, truncate, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Limits } from 'scenelink'
import { connectPlayer, createIdentity, createPulseServer, type Identity } from 'scenelink/pulse'
import { components, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { encode } from '../../../crdt/codec.js'
import { MessageWriter } from '../../../crdt/framing.js'
import { PLAYERS } from './players.js'
import { REALM } from './realm.js'
import { TALK } from './talk.js'
import { IN_V8, type Provocation, type Trial } from './trial.js'

const IDLE = { bundle: 'exports.onUpdate = () => {}', scenelink: { tickRate: 0.1, players: false } }
const NEIGHBOUR = `const mirror = await requestEntities({ scene: 'neighbour', mode: 'write' });`

/** A scene runs this code, in which `N` is the amount. */
function inScene(code: string, more: Partial<Provocation> & { name?: string } = {}): Provocation {
  return { offer: ({ scene }, amount) => scene(`const N = ${amount}; ${code}`, more.name), ...more }
}

/** For what would take the sandbox longer to prepare than a tick may last. */
const inV8 = (code: string, more: Partial<Provocation> = {}): Provocation => inScene(code, { ...more, name: 'trusted' })

/** A scene shows a model of one mesh, whose positions are the first of these accessors. */
function withModel(fieldsOf: (amount: number) => object): Provocation {
  const source = `import { engine, GltfContainer } from '@dcl/sdk/ecs'
    GltfContainer.create(engine.addEntity(), { src: 'model.gltf' })`
  const meshes = [{ primitives: [{ attributes: { POSITION: 0 } }] }]
  const model = { asset: { version: '2.0' }, scenes: [{ nodes: [0] }], nodes: [{ mesh: 0 }], meshes }
  return {
    async offer({ kernel }, amount) {
      const folder = await mkdtemp('scene-')
      await writeFile(join(folder, 'scene.json'), '{ "main": "index.ts" }')
      await writeFile(join(folder, 'index.ts'), source)
      await writeFile(join(folder, 'model.gltf'), JSON.stringify({ ...model, ...fieldsOf(amount) }))
      await kernel.load(folder)
      await sleep(500)
      await createRendererStub(await connectRenderer(kernel)).update(0)
    },
  }
}

function appending(code: string): Provocation {
  return {
    expect: /missed events/,
    async offer({ kernel, scene, hear }, amount) {
      const waiting = `const N = ${amount}; await new Promise((go) => shareEntities({ components: [], channels: ['go'] }).onMessage('go', go));`
      await scene(waiting + code, 'trusted', { share: [{ components: ['core::PointerEventsResult'] }] })
      await sleep(500)
      const mirror = await kernel.requestEntities({ scene: 'trusted' })
      mirror.onMissedEvents(() => hear('the reader was told of missed events'))
      while (
        !(await Promise.resolve()
          .then(() => mirror.send('go'))
          .catch(() => false))
      )
        await sleep(100)
    },
  }
}

/** Some renderers take turns at appending large pointer events to a scene. */
function fillingAsRenderer(renderers: number): Provocation {
  const { componentId, schema } = components.PointerEventsResult
  const event = encode(schema, { ...schema.create(), hit: { meshName: 'x'.repeat(250_000), length: 1 } })
  return {
    async offer({ kernel, scene, hear }, amount) {
      await scene('', 'trusted')
      const all = await Promise.all(Array.from({ length: renderers }, () => connectRenderer(kernel)))
      for (let index = 0; index * event.length < amount; index++) {
        const bytes = new MessageWriter().append(index % 3, componentId, event).take()
        const [reason] = await all[index % renderers].push('trusted', bytes)
        if (reason) return hear(reason)
      }
    },
  }
}

async function joinPulse({ kernel }: Trial) {
  const identity = createIdentity()
  const { dial } = createPulseServer({ listeners: [identity.address] })
  await kernel.joinPulse({ server: dial, identity, area: 'island' })
  return async (identity?: Identity) => {
    const player = connectPlayer({ dial, identity, position: { x: 8, y: 0, z: 8 } })
    await player.ready
    return player
  }
}

/** One for each row of the table of limits. A `value` lowers a limit whose default would cost too much to pass. */
export const KERNEL: Record<keyof Limits, Provocation> = {
  ...PLAYERS,
  ...TALK,
  ...REALM,
  scenes: {
    value: 100,
    async offer(trial, amount) {
      const load = (index: number) => trial.kernel.load({ name: `s${index}`, ...IDLE })
      const loaded = () => (trial.offeredAt = performance.now())
      await Promise.all(Array.from({ length: amount }, (_, index) => load(index).then(loaded, trial.refused)))
    },
  },
  processes: {
    value: 3,
    async offer({ kernel }, amount) {
      for (let index = 0; index < amount; index++) await kernel.load({ name: `s${index}`, ...IDLE })
    },
  },
  fileBytes: {
    async offer({ kernel, refused }, amount) {
      const folder = await mkdtemp('scene-')
      await writeFile(join(folder, 'scene.json'), '{ "main": "index.js" }')
      await writeFile(join(folder, 'index.js'), IDLE.bundle)
      await truncate(join(folder, 'index.js'), amount)
      await kernel.load(folder).catch(refused)
    },
  },
  modelTriangles: withModel((amount) => ({ accessors: [{ count: 3 * amount, type: 'VEC3', componentType: 5126 }] })),
  // A mesh of zeros, in a file of a few bytes. Reading its million triangles takes some ten times the limit.
  assetMs: { ...withModel(() => ({ accessors: [{ count: 3e6, type: 'VEC3', componentType: 5126 }] })), value: 100 },
  memoryBytes: inScene('const kept = []; while (kept.length < N / MB) kept.push(new Uint8Array(MB).fill(1))'),
  threadHeapMb: inV8('const kept = []; while (kept.length < N) kept.push(new Array(MB / 8).fill(0.5))', { value: 256 }),
  startMs: {
    offer: ({ kernel, refused }, amount) =>
      kernel
        .load({ name: 'slow', bundle: `for (const end = Date.now() + ${amount}; Date.now() < end; );` })
        .catch(refused),
  },
  tickMs: inScene('for (const end = Date.now() + N; Date.now() < end; );'),
  debtMs: inScene('for (;;) await raw(PUT, 500_000, 4, (i) => [512 + (i % 50_000), 5000 + (i % 7)]), await tick()', {
    value: 5,
  }),
  pushBytes: inScene('await api.crdtSendToRenderer({ data: new Uint8Array(N) })'),
  stateBytes: inScene(
    'for (let n = 0; n < N / MB; n += 8) await raw(PUT, 8, MB, (i) => [512 + n + i, 5000]), await tick()',
  ),
  writerBytes: fillingAsRenderer(1),
  foreignBytes: fillingAsRenderer(8),
  decodedBytes: {
    async offer({ kernel, hear }, amount) {
      const { componentId, schema } = components.Animator
      const states = encode(schema, { states: Array(100_000).fill({ clip: '' }) })
      const renderer = await connectRenderer(kernel)
      // Each is about 16 MB when it is decoded.
      for (let index = 0; index * 2 ** 24 < amount; index++) {
        const bytes = new MessageWriter().write(512 + index, componentId, 1, states).take()
        const [reason] = await renderer.push('neighbour', bytes)
        if (reason) return hear(reason)
      }
    },
  },
  unknownKinds: {
    async offer({ kernel, hear }, amount) {
      const kinds = new MessageWriter()
      for (let index = 0; index < amount; index++) kinds.write(0, 2048 - index, 1, new Uint8Array(1))
      const renderer = await connectRenderer(kernel)
      for (const reason of await renderer.push('neighbour', kinds.take())) hear(reason)
    },
  },
  entities: inScene('await raw(PUT, N, 4, (i) => [512 + i, 5000])', { value: 6500 }),
  valueBytes: inScene('await raw(PUT, 1, N, () => [512, 5000])'),
  components: inScene('await raw(PUT, N, 4, (i) => [512, 5000 + i])'),
  appendLogEntries: appending('await raw(APPEND, N, 0, () => [512, 1063])'),
  appendLogBytes: appending(
    'for (let n = 0; n < N / MB; n += 5) await raw(APPEND, 5, MB, () => [512, 1063]), await tick()',
  ),
  shares: inScene('times(N, () => shareEntities({ components: [Transform] }))'),
  subscriptions: inScene(
    `for (let n = 0; n < N; n += 64) await Promise.all(times(64, () => requestEntities({ scene: 'neighbour' })))`,
  ),
  declarationBytes: inScene(
    `for (let n = 0; n < N / MB; n++) shareEntities({ components: [], channels: ['x'.repeat(MB)] }), await tick()`,
  ),
  deliveryBytes: {
    expect: /^the mirrors came over (9|10) ticks/,
    async offer({ scene }, amount) {
      const fill = `await raw(PUT, 8, MB, (i) => [512 + i, 1030])`
      const asking = `let ticks = 0; engine.addSystem(() => ticks++)
        const arrival = () => requestEntities({ scene: 'trusted', timeoutMs: Infinity }).then((it) => (it.close(), ticks))
        const at = await Promise.all(Array.from({ length: ${amount} / (8 * MB) }, arrival))
        console.log('the mirrors came over', new Set(at).size, 'ticks')`
      await scene(fill, 'trusted', { share: [{ components: ['core::TextShape'] }] })
      await sleep(1000)
      await scene(asking, 'reader')
    },
  },
  mirrorBytes: {
    value: 8 * 2 ** 20,
    async offer({ scene }, amount) {
      const fill = `for (let n = 0; n < ${amount} / MB; n += 8) await raw(PUT, 8, MB, (i) => [512 + n + i, 1030]), await tick()`
      await scene(`await requestEntities({ scene: 'trusted', timeoutMs: Infinity })`, 'reader')
      await scene(fill, 'trusted', { share: [{ components: ['core::TextShape'] }] })
    },
  },
  pendingRequests: inScene(`await Promise.all(times(N, () => requestEntities({ scene: 'nobody' })))`),
  proposalBytes: inV8(`${NEIGHBOUR} for (let n = 0; n < 4; n++) {
    times(100, (i) => mirror.getComponent(TextShape).createOrReplace(512 + i, { text: String(n).repeat(N / 400) }))
    await tick() }`),
  messageBytes: inScene(`${NEIGHBOUR} await mirror.send('chat', 'x'.repeat(N))`),
  messageDepth: inScene(`${NEIGHBOUR} await mirror.send('chat', JSON.parse('['.repeat(N) + ']'.repeat(N)))`),
  unheardBytes: {
    async offer({ scene }, amount) {
      await scene(`await requestEntities({ scene: 'trusted', timeoutMs: Infinity })`, 'reader')
      const talk = `for (let n = 0; n < ${amount} / MB; n++) times(32, () => share.send('chat', 'x'.repeat(32 * KB))), await tick()`
      const share = `const share = shareEntities({ components: [], channels: ['chat'], onRequest: (it) => (go(), it) })`
      await scene(`let go; ${share}; await new Promise((resolve) => (go = resolve)); await tick(); ${talk}`, 'trusted')
    },
  },
  pendingMessages: inScene(`${NEIGHBOUR} times(N, () => mirror.send('chat'))`),
  backlogBytes: {
    async offer({ scene }, amount) {
      await scene(`await requestEntities({ scene: 'trusted', timeoutMs: Infinity })`, 'reader', { tickRate: 0.2 })
      const talk = `for (let n = 0; n < ${amount} / (8 * MB); n++) times(256, () => share.send('chat', 'x'.repeat(32 * KB))), await tick()`
      const share = `const share = shareEntities({ components: [], channels: ['chat'], onRequest: (it) => (go(), it) })`
      await scene(`let go; ${share}; await new Promise((resolve) => (go = resolve)); await tick(); ${talk}`, 'trusted')
    },
  },
  eventsPerTick: inV8(`${NEIGHBOUR} times(N, () => mirror.releaseOwnership(512))`, {
    limits: { callValues: 2 ** 24 },
  }),
  pendingCalls: inV8('times(N, () => api.isServer({}))'),
  callBytes: inScene('const data = new Uint8Array(MB); times(N / MB, () => api.isServer({ data }))'),
  callValues: inScene('await api.isServer({ list: Array(N).fill(0) })', { value: 100_000 }),
  callDepth: inScene(
    `const json = '['.repeat(N) + ']'.repeat(N), { stringify } = JSON
    JSON.stringify = () => ((JSON.stringify = stringify), '{"type":"request","args":' + json + '}')
    await api.isServer({})`,
  ),
  callsInARow: inScene(
    `let ticks = 0; engine.addSystem(() => ticks++)
    for (let n = 0; n < N; n++) await api.isServer({})
    console.log('answered over', ticks, 'ticks')`,
    { expect: /answered over ([4-9]|\d\d+) ticks/ },
  ),
  connections: inScene(`times(N, () => fetch(web + '/slow/5000'))`),
  networkBytes: inScene(`await fetch(web + '/bytes/' + N)`),
  networkMs: inScene(`await fetch(web + '/slow/' + N)`),
  redirects: inScene(`await fetch(web + '/redirects/' + N)`),
  logLinesPerSecond: inScene('times(N, (index) => console.log(index))'),
  logBytesPerSecond: inScene(
    `for (let n = 0; n < N / MB; n += 10) times(640, () => console.log('x'.repeat(16 * KB))), await tick()`,
  ),
  logLineLength: inScene(`console.log('x'.repeat(N))`, { expect: /^x{16384}…$/ }),
  profileFetches: {
    expect: /^8 fetches at once/,
    async offer(trial, amount) {
      let [open, most, done] = [0, 0, 0]
      trial.provider.fetch = async () => {
        most = Math.max(most, ++open)
        await sleep(200)
        open--
        done++
        return {}
      }
      const join = await joinPulse(trial)
      const players = []
      while (players.length < amount) players.push(await join())
      trial.offeredAt = performance.now()
      for (const player of players) player.announceProfile(1)
      await trial.until(() => done >= amount)
      trial.hear(`${most} fetches at once, and all ${amount} in the end`)
    },
  },
  profileMs: {
    async offer(trial, amount) {
      trial.provider.fetch = () => sleep(amount, {})
      const player = await (await joinPulse(trial))()
      player.announceProfile(1)
    },
  },
  cachedProfiles: {
    value: 4,
    expect: /fetched again/,
    async offer(trial, amount) {
      const fetched: string[] = []
      trial.provider.fetch = ({ address }) => {
        if (fetched.includes(address)) trial.hear('the oldest was fetched again')
        fetched.push(address)
        return {}
      }
      const [join, first] = [await joinPulse(trial), createIdentity()]
      for (let count = 0; count < amount; count++) {
        const player = await join(count === 0 ? first : undefined)
        player.announceProfile(1)
        await trial.until(() => fetched.includes(player.address))
        player.close()
      }
      ;(await join(first)).announceProfile(1)
    },
  },
  renderers: {
    async offer({ kernel, refused }, amount) {
      const { url } = await kernel.listen({ port: 0 })
      for (let count = 0; count < amount; count++) await connectRenderer(url).catch(refused)
    },
  },
}

/** What else a kernel bounds. */
export const OTHERS: Record<string, Provocation> = {
  'writers at the limit': {
    value: 1,
    expect: /longest tick was 1?\d{1,3} ms/,
    async offer(trial) {
      const { kernel, scene, until, hear } = trial
      const share = `shareEntities({ components: [Transform], writable: [Transform], channels: ['done'] })`
      await scene(
        `times(7000, () => Transform.create(engine.addEntity())); await tick(); await tick(); ${share}`,
        'owner',
      )
      let [answered, longest] = [0, 0]
      kernel.on('log', ({ text }) => {
        if (text !== 'answered') return
        answered++
        // Taking turns is meant to be slow.
        trial.offeredAt = performance.now()
      })
      const write = `const mirror = await requestEntities({ scene: 'owner', mode: 'write', timeoutMs: Infinity })
        await requestEntities({ scene: 'starter', timeoutMs: Infinity })
        times(7000, (index) => mirror.getComponent(Transform).getMutable(512 + index).position.x = Math.random())
        await tick(); await mirror.send('done'); console.log('answered')`
      for (const name of IN_V8) await scene(write, name)
      await scene('shareEntities({ components: [Transform] })', 'starter')
      await until(() => {
        longest = Math.max(longest, kernel.scenes[2].tickMs)
        return answered === IN_V8.length
      })
      hear(`they took turns, and the owner's longest tick was ${longest.toFixed()} ms`)
    },
  },
  'metric series': {
    value: 100,
    expect: /^10[01] series of systems/,
    async offer({ kernel, scene, until, hear }, amount) {
      let isCapped = false
      kernel.on('log', ({ text }) => (isCapped ||= /series/.test(text)))
      await scene(`times(${amount}, (index) => engine.addSystem(() => {}, 1, 'system ' + index))`, 'trusted')
      setInterval(kernel.metrics, 500)
      await until(() => isCapped)
      hear(`${(await kernel.metrics()).match(/^scenelink_system_calls_total/gm)?.length} series of systems`)
    },
  },
}
