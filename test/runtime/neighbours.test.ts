// @module-tag slow
// What one scene does costs that scene, and not another. The rates are in `npm run bench -- sandbox`.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { components, createKernel } from 'scenelink'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { scene, worldOf } from '../worlds.js'
import { PROBE, SANDBOXES, steered } from './probe.js'

const CLOSED = SANDBOXES.filter(({ sandbox }) => sandbox !== 'trusted')
const PATIENTLY = { timeout: 100_000 }
const bundleIn = (name, code) => folderOf(name, { 'scene.json': { main: 'index.js' }, 'index.js': code })

const { Billboard, Material, MeshRenderer, NftShape, TextShape } = components
const FIVE = [Billboard, Material, MeshRenderer, NftShape, TextShape]

/** An owner without an engine, which `grow(entities)` gives five values of four bytes on each entity. */
const CROWD = {
  name: 'crowd',
  scenelink: { share: [{ components: FIVE.map(({ componentName }) => componentName) }] },
  bundle: `let first = 512
  exports.grow = (entities) => {
    const words = new Uint32Array(entities * 5 * 7)
    for (let n = 0; n < entities * 5; n++) words.set([28, 1, first + Math.floor(n / 5), [${FIVE.map(({ componentId }) => componentId)}][n % 5], 1, 4], n * 7)
    first += entities
    require('~system/SceneCommunication').push(new Uint8Array(words.buffer))
  }`,
}
const READER = scene(
  'reader',
  `let mirror, entered = 0
  export const ask = () => requestEntities({ scene: 'crowd' }).then((it) => (mirror = it).onEnter(() => entered++) && 'live', ({ code }) => code)
  export const report = () => ({ entered, status: mirror.status, code: mirror.error?.code })`,
)

function realTime(options) {
  const kernel = createKernel(options)
  const logs = []
  kernel.on('log', ({ scene, text }) => logs.push(`[${scene}] ${text}`))
  onTestFinished(() => kernel.close())
  const statusOf = (name) => kernel.scenes.find((it) => it.name === name)
  return { kernel, logs, statusOf, hears: (pattern) => expect.poll(() => logs.join('\n'), PATIENTLY).toMatch(pattern) }
}

describe.each(CLOSED)('in $sandbox', ({ chosen, sandbox }) => {
  test('a log line stays short, however long the names in its source map are', async () => {
    const map = { version: 3, sources: ['x'.repeat(700_000)], names: [], mappings: 'AAAA' }
    const inline = `//# sourceMappingURL=data:application/json;base64,${btoa(JSON.stringify(map))}`
    const bundle = `console.log(new Error().stack.match(/[\\w.-]+:\\d+:\\d+/)[0].concat(' ').repeat(900))\n${inline}`
    const [line] = (await worldOf([{ name: 'long', bundle }], chosen)).scene('long').logs
    expect([line.length, line.slice(0, 3), line.at(-1)]).toEqual([16 * 1024 + 1, '…xx', '…'])
  })

  test("a message that is nested too deeply is refused, and the others' arrive once", async () => {
    const owner = `export const got = []
      shareEntities({ components: [], channels: ['chat'] }).onMessage('chat', (value) => got.push(value))
      export const report = () => got`
    const asking = `let mirror; export const main = () => requestEntities({ scene: 'owner' }).then((it) => (mirror = it))`
    const deep = `${asking}
      const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth)
      const message = { pairingId: 1, channel: 'chat', json: nested(32_000) }
      engine.addSystem(() => mirror && require('~system/SceneCommunication').pushEvents({ events: [{ event: { $case: 'message', message } }] }))
      export const send = async (depth) => { try { return await mirror.send('chat', JSON.parse(nested(depth))) } catch (error) { return error.message } }`
    const numbers = `${asking}; export const send = () => Promise.all([1, 2, 3].map((n) => mirror.send('chat', n)))`
    const world = await worldOf([scene('owner', owner), scene('deep', deep), scene('numbers', numbers)], chosen)
    await world.step(5)
    expect(await world.scene('numbers').call('send')).toEqual([true, true, true])
    expect(await world.scene('owner').call('report')).toEqual([1, 2, 3])
    expect(await world.scene('deep').call('send', 128)).toBe(true)
    expect(await world.scene('deep').call('send', 129)).toMatch('the limit "messageDepth" is 128')
  })

  test('messages that a reader does not listen to take a bounded part of its memory', async () => {
    const owner = `const share = shareEntities({ components: [], channels: ['news'] }), list = Array(21_000).fill([])
      engine.addSystem(() => [1, 2, 3, 4].map(() => share.send('news', list)))`
    const reader = `let mirror; export const main = () => requestEntities({ scene: 'owner' }).then((it) => (mirror = it))
      export const listen = () => new Promise((resolve) => mirror.onMessage('news', (list) => resolve(list.length)))`
    const limits = { memoryBytes: 32 * 2 ** 20 }
    const permissions = { owner: { trusted: true } }
    const world = await worldOf([scene('owner', owner), scene('reader', reader)], { ...chosen, limits, permissions })
    await world.step(30)
    expect(world.scene('reader').logs).toEqual([expect.stringContaining('"unheardBytes"')])
    expect(await world.scene('reader').call('listen')).toBe(21_000)
  })

  test('a reader takes a snapshot of 60,000 entities with 5 components', { tags: ['slow'] }, async () => {
    const world = await worldOf([CROWD, READER], chosen)
    await world.scene('crowd').call('grow', 60_000)
    expect(await world.scene('reader').call('ask')).toBe('live')
    await world.step(3)
    expect(await world.scene('reader').call('report')).toEqual({ entered: 60_000, status: 'live' })
  })

  test('a mirror that grows too large is closed, and a request for it fails', async () => {
    const world = await worldOf([CROWD, READER], { ...chosen, limits: { mirrorBytes: 100_000 } })
    const [crowd, reader] = [world.scene('crowd'), world.scene('reader')]
    await crowd.call('grow', 100)
    expect(await reader.call('ask')).toBe('live')
    await crowd.call('grow', 100)
    await world.settle()
    expect(await reader.call('report')).toEqual({ entered: 200, status: 'closed', code: 'limit' })
    await crowd.call('grow', 100)
    await world.settle()
    expect((await reader.call('report')).entered).toBe(200)
    expect(await reader.call('ask')).toBe('limit')
    expect(world.kernel.usage.subscriptions).toBe(0)
  })

  test('a call with too many values is refused before it is parsed', async () => {
    const { refusal } = steered(
      await worldOf([{ name: 'probe', bundle: PROBE }], { ...chosen, limits: { callValues: 1000 } }),
    )
    const calling = (args) => refusal(`system('EngineApi').isServer({ args: ${args} })`)
    expect(await calling('Array(600).fill([])')).toMatch('the limit "callValues" is 1000')
    expect(await calling(`'[\\\\",'.repeat(2000)`)).toBeUndefined()
  })

  test('a call or a result that is nested too deeply is refused, and the scene runs on', async () => {
    const { refusal, read } = steered(await worldOf([{ name: 'probe', bundle: PROBE }], chosen))
    const deep = `JSON.parse('['.repeat(600) + ']'.repeat(600))`
    expect(await refusal(`system('EngineApi').isServer(${deep})`)).toMatch('the limit "callDepth" is 512')
    await expect(read(deep)).rejects.toThrow('"callDepth"')
    expect(await read('1 + 1')).toBe(2)
  })

  test('many large mirrors of one scene take turns, and each gets everything', async () => {
    const reader = `let ticks = 0, mirrors
      engine.addSystem(() => ticks++)
      export async function ask() {
        const arrive = (mirror) => { const got = { tick: ticks, entered: 0 }; mirror.onEnter(() => got.entered++); return got }
        mirrors = await Promise.all([1, 2, 3, 4, 5].map(() => requestEntities({ scene: 'crowd' }).then(arrive)))
        return mirrors.map(({ tick }) => tick - mirrors[0].tick)
      }
      export const entered = () => mirrors.map((it) => it.entered)`
    const world = await worldOf([CROWD, scene('reader', reader)], { ...chosen, limits: { deliveryBytes: 20_000 } })
    await world.scene('crowd').call('grow', 100)
    expect(await world.scene('reader').call('ask')).toEqual([0, 0, 1, 1, 2])
    await world.scene('crowd').call('grow', 200)
    await world.settle()
    expect(await world.scene('reader').call('entered')).toEqual([300, 300, 300, 300, 300])
  })

  test('two scenes that loop while they load hold up no other, nor SIGTERM', async () => {
    const loops = ['first', 'second'].map((name) => bundleIn(name, 'exports.onStart = () => { for (;;); }'))
    const good = bundleIn('good', `let ticks = 0; exports.onUpdate = () => ++ticks === 10 && console.log('ticking')`)
    const limits = ['--limit', 'startMs=600000', '--limit', 'tickMs=300']
    const run = scenelink(['run', ...loops, good, '--port', '0', '--threads', '2', '--sandbox', sandbox, ...limits])
    await run.printed(/\[good\] ticking/)
    run.child.kill('SIGTERM')
    expect(await run.ended()).toMatchObject({ code: 0, stderr: '' })
  })

  test('a kernel that is suspended in a tick stops no scene', { tags: ['slow'] }, async () => {
    const busy = `let ticks = 0
      exports.onUpdate = () => { for (const end = Date.now() + 100; Date.now() < end; ); console.log('tick', ++ticks) }`
    const run = scenelink(['run', bundleIn('busy', busy), '--port', '0', '--sandbox', sandbox])
    await run.printed(/tick 3/)
    await sleep(60)
    run.child.kill('SIGSTOP')
    await sleep(2500)
    run.child.kill('SIGCONT')
    await run.printed(/tick 12|stopped/)
    expect(run.stderr + run.stdout).not.toMatch(/stopped|again/)
  })
})

test.each([
  ['a core component', 'ecs.Animator', `{ states: Array(1000).fill({ clip: '' }) }`],
  ['a custom one', 'List', '{ items: Array(2000).fill({ flag: true }) }'],
])('what writes of %s grow to in their owner is bounded, and refunded', async (_name, component, value) => {
  const list = `const List = engine.defineComponent('list', { items: Schemas.Array(Schemas.Map({ flag: Schemas.Boolean })) });`
  const owner = `${list} for (let n = 0; n < 4; n++) Transform.create(engine.addEntity())
    shareEntities({ components: [Transform, ${component}], writable: [${component}] })
    export const holders = () => [...engine.getEntitiesWith(${component})].map(([entity]) => entity)
    export const clear = () => holders().map((entity) => ${component}.deleteFrom(entity))`
  const writer = `${list} let mirror
    export const main = () => requestEntities({ scene: 'owner', mode: 'write' }).then((it) => (mirror = it))
    export const write = (...entities) => entities.map((it) => void mirror.getComponent(${component}).createOrReplace(it, ${value}))`
  const world = await worldOf([scene('owner', owner), scene('writer', writer)], { limits: { decodedBytes: 500_000 } })
  const reasons = []
  world.kernel.on('refusedWrite', ({ reason }) => reasons.push(reason))
  async function write(...entities) {
    await world.settle()
    await world.scene('writer').call('write', ...entities)
    await world.settle()
    return world.scene('owner').call('holders')
  }

  expect(await write(512, 513, 514)).toEqual([512, 513])
  expect(reasons).toEqual([expect.stringContaining('"decodedBytes"')])
  await world.scene('owner').call('clear')
  expect(await write(514, 515)).toEqual([514, 515])
})

test("a share with huge names is ignored, and so does not reach its reader's memory", async () => {
  const owner = `for (const letter of 'abc') shareEntities({ components: [], channels: [letter.repeat(900_000)] })`
  const reader = `export async function ask() {
    const mirror = await requestEntities({ scene: 'owner' })
    return [...'abc'].filter((letter) => { try { return mirror.send(letter.repeat(900_000)) } catch {} })
  }`
  const world = await worldOf([scene('owner', owner), scene('reader', reader)])
  expect(await world.scene('reader').call('ask')).toEqual(['a', 'b'])
  expect(world.scene('owner').logs).toEqual([expect.stringContaining('the limit "declarationBytes" is')])
})

test('the kernel keeps only the latest of the events that a scene does not pull', async () => {
  const owner = `const share = shareEntities({ components: [], channels: ['news'] })
    let count = 0
    engine.addSystem(() => share.send('news', String(++count).padEnd(30_000)))
    export const sent = () => count`
  const world = await worldOf([scene('owner', owner), { name: 'probe', bundle: PROBE }], {
    limits: { callBytes: 100_000 },
  })
  const { run, read } = steered(world)
  await run(`await system('SceneCommunication').requestEntitiesUpdates({ sceneName: 'owner', messagesOnly: true })`)
  await world.step(20)
  const pulled = `(await system('SceneCommunication').pullEvents()).events`
  const numbers = await read(`${pulled}.map(({ event }) => Number(JSON.parse(event.message.json)))`)
  const sent = await world.scene('owner').call('sent')
  expect(numbers).toEqual([sent - 4, sent - 3, sent - 2, sent - 1])
})

describe('in real time', () => {
  const PUSHER = {
    name: 'pusher',
    bundle: `const words = new Uint32Array(7 * 590_000)
      for (let n = 0; n < 590_000; n++) words.set([28, 1, 512 + (n % 59_000), 5000 + Math.floor(n / 59_000), 1, 4], n * 7)
      exports.onUpdate = () => require('~system/SceneCommunication').push(new Uint8Array(words.buffer))`,
  }

  test("a scene that takes too much of the kernel's thread is slowed, and told so", async () => {
    const { kernel, statusOf, hears } = realTime({})
    await Promise.all([kernel.load(PUSHER), kernel.load({ name: 'quiet', bundle: '' })])
    kernel.start()
    await hears(/\[pusher\] The scene is slowed/)
    await expect.poll(() => statusOf('quiet').ticks / statusOf('pusher').ticks, PATIENTLY).toBeGreaterThan(4)
    expect(statusOf('pusher').status).toBe('running')
  })

  test('past debtMs it is stopped', async () => {
    const { kernel, statusOf } = realTime({ limits: { debtMs: 1 } })
    await Promise.all([kernel.load(PUSHER), kernel.load({ name: 'quiet', bundle: '' })])
    kernel.start()
    await expect.poll(() => statusOf('pusher').reason, PATIENTLY).toMatch('the limit "debtMs" is 1')
  })

  test('a scene that runs alone is neither slowed nor stopped', async () => {
    const { kernel, logs, statusOf } = realTime({ limits: { debtMs: 1 } })
    await kernel.load(PUSHER)
    kernel.start()
    await vi.waitUntil(() => statusOf('pusher').ticks > 8 || statusOf('pusher').reason, PATIENTLY)
    expect([statusOf('pusher').status, logs]).toEqual(['running', []])
  })

  test('sending its changes to players slows a scene, and does not stop it', async () => {
    const source = `const entities = Array.from({ length: 10 }, () => engine.addEntity())
      let ticks = 0
      engine.addSystem(() => ecs.TextShape.createOrReplace(entities[++ticks % 10], { text: String(ticks).padEnd(500_000) }))`
    const { kernel, logs, statusOf } = realTime({})
    await Promise.all([kernel.load(scene('board', source)), kernel.load({ name: 'quiet', bundle: '' })])
    kernel.start()
    const joining = Array.from({ length: 60 }, () => connectAsPlayer(kernel, { identity: createIdentity() }))
    const players = await Promise.all(joining)
    onTestFinished(() => void players.map((player) => player.close()))
    while (!logs.some((line) => line.startsWith('[board] The scene is slowed')) && !statusOf('board').reason)
      await Promise.all([...players.map((player) => player.pull()), nextTurn()])
    expect(statusOf('board').status).toBe('running')
  })

  test('a writer that costs its owner too much waits, and its last values arrive', async () => {
    const owner = `for (let n = 0; n < 1500; n++) Transform.create(engine.addEntity())
      let batches = 0
      function guard({ entity, value }) {
        if (entity === 512) for (const end = (batches++, Date.now() + 150); Date.now() < end; );
        if (entity === 2011 && value.position.x === 90) console.log('the last came in batch', batches)
        return value
      }
      shareEntities({ components: [Transform], writable: [Transform], guard })`
    const writer = `export async function main() {
      const transforms = (await requestEntities({ scene: 'owner', mode: 'write', timeoutMs: Infinity })).getComponent(Transform)
      let x = 0
      engine.addSystem(() => { if (++x <= 90) for (let n = 0; n < 1500; n++) transforms.getMutable(512 + n).position.x = x })
    }`
    const { kernel, logs, hears } = realTime({})
    const refused = []
    kernel.on('refusedWrite', (event) => refused.push(event))
    await Promise.all([kernel.load(scene('owner', owner)), kernel.load(scene('writer', writer))])
    kernel.start()
    await hears(/the last came/)
    expect(Number(/batch (\d+)/.exec(logs.join())[1])).toBeLessThan(45)
    expect(refused).toEqual([])
  })

  test("the stub's tweens count against their scene", async () => {
    const source = `import { engine, Transform, Tween } from '@dcl/sdk/ecs'
      const mode = Tween.Mode.Move({ start: { x: 0, y: 0, z: 0 }, end: { x: 9, y: 0, z: 0 } })
      for (let n = 0; n < 6000; n++) {
        const entity = engine.addEntity()
        Transform.create(entity), Tween.create(entity, { duration: 1e6, easingFunction: 0, mode })
      }`
    const folder = folderOf('tweens', { 'scene.json': { main: 'index.ts' }, 'index.ts': source })
    const quiet = bundleIn('quiet', 'exports.onUpdate = () => {}')
    const [line] = await scenelink(['run', folder, quiet, '--port', '0']).printed(/\[tweens\] .*/)
    expect(line).toMatch('The scene is slowed')
  })
})

describe('the command', () => {
  test('drops and counts the lines that nobody reads', async () => {
    const code = `exports.onUpdate = () => { for (let n = 0; n < 4; n++) console.log('x'.repeat(16_000)) }`
    const folder = bundleIn('loud', code)
    // Stopping it writes to stderr, which shows that its ticks are over.
    const last = bundleIn(
      'last',
      `let ticks = 0; exports.onUpdate = () => { const down = () => down() + 1; if (++ticks === 200) down() }`,
    )
    const run = scenelink(['run', folder, last, '--ticks', '200'])
    run.child.stdout.pause()
    await run.printed(/was stopped/)
    run.child.stdout.resume()
    const { stdout } = await run.ended()
    const dropped = Number(/(\d+) lines were dropped, because nothing read/.exec(stdout)[1])
    expect(stdout.length).toBeLessThan(5 * 2 ** 20)
    expect(dropped + stdout.match(/^\[loud\]/gm).length).toBeGreaterThanOrEqual(800)
  })

  test('runs on when stderr is closed', async () => {
    const bad = bundleIn('bad', `exports.onUpdate = () => { const down = () => down() + 1; down() }`)
    const good = bundleIn('good', `let ticks = 0; exports.onUpdate = () => ++ticks === 30 && console.log('still here')`)
    const run = scenelink(['run', bad, good, '--ticks', '30'])
    run.child.stderr.destroy()
    expect((await run.ended()).stdout).toMatch('[good] still here')
  })

  test('limits its own lines about a scene that opens and closes mirrors', async () => {
    const source = `import { engine } from '@dcl/sdk/ecs'
      import { requestEntities } from 'scenelink/scene'
      engine.addSystem(() => { for (let n = 0; n < 10; n++) requestEntities({ scene: 'avatars' }).then((it) => it.close()) })`
    const folder = folderOf('fickle', { 'scene.json': { main: 'index.ts' }, 'index.ts': source })
    const { stdout } = await scenelink(['run', folder, '--ticks', '60']).ended()
    expect(stdout.split('\n').length).toBeLessThan(50)
    expect(stdout).toMatch(/\d{3} more lines about the mirrors of fickle were dropped/)
  })
})
