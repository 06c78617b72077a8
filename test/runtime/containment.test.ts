// @module-tag slow
// What the process sandbox keeps from a scene, and what becomes of its process. runaways.test.ts has loops and memory.
import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { startEngine } from '../../dist/kernel/runtime/process/engine.js'
import { ANNOUNCE, ASK, DONE, encodeFrame, TELL } from '../../dist/kernel/runtime/process/frames.js'
import { SceneProcess } from '../../dist/kernel/runtime/process/process.js'
import { folderOf, folderWith, scenelink } from '../command.js'
import { HAS_PROC, isRunning, residentMb, scenesOf } from '../processes.js'
import { IN, worldOf } from '../worlds.js'
import { PROBE, probe } from './probe.js'

const MB = 2 ** 20
const PATIENTLY = { timeout: 60_000 }
const onLinux = test.runIf(HAS_PROC)

async function probeWithPid(options = {}) {
  const before = scenesOf(process.pid)
  const steered = await probe({ ...IN.process, allowErrors: true, ...options })
  return { ...steered, pid: scenesOf(process.pid).find((pid) => !before.includes(pid)) }
}

test("a scene has none of the engine's own APIs, and can import nothing", async () => {
  const { read, refusal } = await probe(IN.process)
  const names = ['Deno', 'process', 'Worker', 'localStorage', 'sessionStorage', 'caches', 'navigator', 'Temporal']
  expect(await read(`${JSON.stringify(names)}.filter((name) => name in globalThis)`)).toEqual([])
  const file = join(folderWith({ 'own.mjs': 'export default 1' }), 'own.mjs')
  for (const specifier of ['node:fs', 'data:text/javascript,1', `file://${file}`])
    expect(await refusal(`import(${JSON.stringify(specifier)})`)).toMatch(/import/)
})

test("all that reaches a scene belongs to its own realm, and so leads to nothing of the engine's", async () => {
  const { run } = await probe({ ...IN.process, limits: { pendingCalls: 2 } })
  const foreign = await run(`
    const found = [globalThis, ...Object.getOwnPropertyNames(globalThis).map((name) => globalThis[name])]
    found.push(await import('node:fs').catch((error) => error), (await system('EngineApi').crdtGetState({})).data[0].buffer)
    found.push(...(await Promise.all([1, 2, 3].map(() => system('EngineApi').isServer({}).catch((error) => error)))))
    Error.prepareStackTrace = (_error, frames) => found.push(frames, ...frames.flatMap((it) => [it, it.getThis]))
    new Error().stack
    const polls = []
    const down = () => { try { down() } catch { try { polls[polls.length] = system('EngineApi').sendBatch(); system('SceneCommunication').push([1]) } catch (error) { found.push(error); throw error } } }
    down()
    found.push(...(await Promise.all(polls.map((it) => it.catch((error) => error)))))
    return found.filter((it) => Object(it) === it && Object.getPrototypeOf(it) !== null && !(it instanceof Object)).length`)
  expect(foreign).toBe(0)
})

test('outside that realm, the process has no permission and no storage', async () => {
  const folder = folderWith({ secret: 'text' })
  const attempts = {
    read: `Deno.readTextFileSync(${JSON.stringify(join(folder, 'secret'))})`,
    write: `Deno.writeTextFileSync(${JSON.stringify(join(folder, 'made'))}, 'text')`,
    import: `import(${JSON.stringify(join(folderWith({ 'a.json': '1' }), 'a.json'))}.slice(), { with: { type: 'json' } })`,
    listen: `Deno.listen({ hostname: '127.0.0.1', port: 0 })`,
    environment: `Deno.env.get('HOME')`,
    program: `new Deno.Command(${JSON.stringify(process.execPath)}, { args: ['-v'] }).outputSync()`,
    localStorage: `localStorage.setItem('key', 'value')`,
    caches: `caches.open('name')`,
    eval: `eval('1')`,
  }
  const tries = Object.entries(attempts).map(([name, code]) => `try { await ${code}; done.push('${name}') } catch {}`)
  const program = `const done = []; ${tries.join('\n')}; console.log(JSON.stringify(done))`
  const child = startEngine(64 * MB, join(folderWith({ 'main.js': program }), 'main.js'))
  expect((await child.stdout.toArray()).join('')).toBe('[]\n')
  expect(existsSync(join(folder, 'made'))).toBe(false)
})

test.each([
  [
    'WebAssembly memory',
    'const memory = new WebAssembly.Memory({ initial: 4096 }); new Uint8Array(memory.buffer).fill(1)',
  ],
  ['a SharedArrayBuffer', `my.kept = new Uint8Array(new SharedArrayBuffer(${256 * MB})).fill(1)`],
])('%s counts as memory', async (_name, code) => {
  const { world, scene, run } = await probe({ ...IN.process, allowErrors: true, limits: { memoryBytes: 32 * MB } })
  await run(`my.update = () => { my.update = undefined; ${code}; my.memory = globalThis.memory }`)
  await world.until(() => scene.status.reason, { maxTicks: 100_000 })
  expect(scene.status.reason).toMatch('"memoryBytes"')
})

test('a scene that sleeps in its tick is stopped', async () => {
  const { world, scene, run } = await probe({ ...IN.process, allowErrors: true, limits: { startMs: 1500 } })
  await run('my.update = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)')
  await world.step()
  expect(scene.status.reason).toBe('its process neither ran nor answered: the limit "startMs" is 1500')
})

test('a scene that logs in an endless loop is stopped, and its first lines are shown', async () => {
  const { world, scene, run } = await probe({ ...IN.process, allowErrors: true, limits: { tickMs: 300 } })
  await world.step()
  await run(`my.update = () => { for (let n = 0; ; n++) console.log(n) }`)
  await world.step()
  expect([scene.status.reason, scene.logs[0]]).toEqual([expect.stringContaining('"tickMs"'), '0'])
})

onLinux('rejections that a scene leaves unhandled are freed', async () => {
  const { world, run, pid } = await probeWithPid()
  await run('my.update = () => void Promise.reject(new Array(20_000).fill(0.5))')
  await world.step(1500)
  // Kept, they would take 240 MB.
  expect(residentMb(pid)).toBeLessThan(150)
})

onLinux('a scene whose process dies is stopped, and gets a new one when it is reloaded', async () => {
  const { world, scene, pid, read } = await probeWithPid()
  process.kill(pid, 'SIGKILL')
  await world.step()
  expect(scene.status.reason).toBe('its process ended with SIGKILL')
  await scene.reload()
  expect(await read('1 + 1')).toBe(2)
})

onLinux('unloading a scene ends its process, and so does closing the kernel', async () => {
  const [first, second] = [await probeWithPid(), await probeWithPid()]
  await first.world.kernel.unload('probe')
  await second.world.close()
  await expect.poll(() => [first.pid, second.pid].filter(isRunning), PATIENTLY).toEqual([])
})

onLinux('no process outlives a kernel that is killed, whether it waits or is stuck', async () => {
  const sceneOf = (name, code) => folderOf(name, { 'scene.json': { main: 'index.js' }, 'index.js': code })
  const stuck = sceneOf('stuck', `console.log('in'); exports.onUpdate = () => [].indexOf.call({ length: 2 ** 52 }, 1)`)
  const idle = sceneOf('idle', `let ticks = 0; exports.onUpdate = () => ++ticks === 5 && console.log('ticking')`)
  const run = scenelink(['run', stuck, idle, '--port', '0'])
  await run.printed(/ticking/)
  const pids = scenesOf(run.child.pid)
  onTestFinished(() => void pids.filter(isRunning).map((pid) => process.kill(pid, 'SIGKILL')))
  expect(pids).toHaveLength(2)
  run.child.kill('SIGKILL')
  await expect.poll(() => pids.filter(isRunning), PATIENTLY).toEqual([])
})

describe('the kernel ends a process that sends', () => {
  const frame = (type, text, ...parts) => encodeFrame(type, text, parts, (length) => new Uint8Array(length))
  const words = (...values) => new Uint8Array(Uint32Array.from(values).buffer)

  /** A stand-in that writes these bytes when it is called, as often as `times`, and reads no more. */
  function writing(bytes, times = 1) {
    const code = `process.stdin.once('data', async () => {
      process.stdin.pause()
      const bytes = Buffer.concat(Array(Math.min(${times}, 1000)).fill(Buffer.from(${JSON.stringify([...bytes])})))
      for (let n = 0; n < ${times}; n += 1000) await new Promise((done) => process.stdout.write(bytes, done))
    }); setTimeout(() => {}, 60_000)`
    const child = spawn(process.execPath, ['-e', code])
    onTestFinished(() => void child.kill('SIGKILL'))
    function admit(size) {
      if (size > MB) throw new Error('Too large.')
    }
    const options = { memoryBytes: 256 * MB, silenceMs: 60_000, admit, onPost: JSON.parse, onRun() {}, onWork() {} }
    return { child, sandbox: new SceneProcess(child, options) }
  }

  test.each([
    ['text', Buffer.from('Hello, kernel!\n'), 'A frame cannot have'],
    ['a frame of no length', words(0, 0, 0), 'A frame cannot have 0 bytes'],
    ['a huge frame that was refused', [...frame(ANNOUNCE, String(2 ** 30)), ...words(2 ** 30)], 'A frame cannot have'],
    ['a part that is longer than its frame', words(12, TELL, 100), 'The parts do not fit'],
    ['a frame of an unknown type', frame(99, ''), 'no frame of type 99'],
    ['a message that is not JSON', frame(TELL, '{'), 'JSON'],
    ['a time that is no number', frame(DONE, 'soon'), 'not a number'],
    ['requests without reading the verdicts', frame(ASK, '{'), 'does not read', 1e6],
  ])('%s', async (_name, bytes, reason, times = 1) => {
    const { child, sandbox } = writing(bytes, times)
    await expect(sandbox.post(['{}'], 60_000)).rejects.toThrow(reason)
    await vi.waitUntil(() => child.signalCode, PATIENTLY)
  })

  test('two answers to one call', async () => {
    const { sandbox } = writing(frame(DONE, '1'), 2)
    await sandbox.post(['{}'], 60_000)
    await expect(sandbox.post(['{}'], 60_000)).rejects.toThrow('asked for nothing')
  })
})

describe('past the limit of processes', () => {
  const scenes = ['a', 'b', 'c', 'd'].map((name) => ({ name, bundle: PROBE }))
  const sandboxesIn = ({ kernel }) => kernel.scenes.slice(1).map(({ sandbox }) => sandbox)

  test('scenes run in wasm, which is said once, until a process is free', async () => {
    const world = await worldOf(scenes, { sandbox: undefined, trusted: false, limits: { processes: 2 } })
    expect(sandboxesIn(world)).toEqual(['process', 'process', 'wasm', 'wasm'])
    expect(world.logs).toEqual([expect.stringMatching(/^\[c\] .*"wasm".*the limit "processes" is 2/)])
    await world.kernel.unload('a')
    await world.kernel.reload('d')
    expect(sandboxesIn(world)).toEqual(['process', 'wasm', 'process'])
  })

  test('each still gets one if that sandbox was asked for', async () => {
    const world = await worldOf(scenes.slice(2), { ...IN.process, limits: { processes: 1 } })
    expect(sandboxesIn(world)).toEqual(['process', 'process'])
  })
})

test('a sandbox that does not exist is refused', () =>
  expect(worldOf([], { sandbox: 'vm' } as object)).rejects.toThrow(`"sandbox" must be 'process' or 'wasm', not "vm"`))
