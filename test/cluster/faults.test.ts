// Three real `scenelink run` processes trade through a real NATS server, and things are done to them.
// @module-tag external
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { connect } from '@nats-io/transport-node'
import { createKernel } from 'scenelink'
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { NEVER_STALE } from './drain.js'
import { needNats, startNats } from './nats-server.js'

const TRADER = readFileSync(new URL('trader.ts', import.meta.url), 'utf8')
const NAMES = ['a', 'b', 'c']
/** Short, yet long enough for a busy machine. A link that ends too early must break no rule either. */
const STALE_MS = 2000

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 25 })

beforeEach((context) => needNats(context))

async function market({ staleMs, config = '' }) {
  const server = await startNats(config)
  const lives = []
  const latest = {}
  onTestFinished(() => server.close())

  function start(name) {
    const source = `${TRADER}\nexport const main = () => trade('${name}')`
    const scene = folderOf(name, { 'scene.json': { main: 'index.ts' }, 'index.ts': source })
    const flags = `--nats ${server.url} --stale-ms ${staleMs} --port 0 --threads 0 --limit tickMs=600000`
    const { child, exitCode } = scenelink(['run', scene, ...flags.split(' ')])
    const notes = []
    createInterface(child.stdout).on('line', (line) => {
      if (line.startsWith(`[${name}] {`)) notes.push(JSON.parse(line.slice(4)))
    })
    const all = (type, fields = {}) =>
      notes.filter((it) => it.type === type && Object.entries(fields).every(([key, value]) => it[key] === value))
    const kill = () => child.kill('SIGKILL') && exitCode
    latest[name] = { name, child, all, kill, last: (type, fields) => all(type, fields).at(-1) }
    lives.push(latest[name])
  }

  /** Waits until each of these has had ten more messages confirmed by each of the others. */
  async function trading(names = NAMES) {
    const pairs = names.flatMap((name) => names.filter((other) => other !== name).map((owner) => [name, owner]))
    const counts = () => pairs.map(([name, owner]) => latest[name].all('receipt', { owner, ok: true }).length)
    const before = counts()
    await eventually(() => expect(Math.min(...counts().map((count, at) => count - before[at]))).toBeGreaterThan(10))
  }

  async function expectGuarantees() {
    await trading()
    const kernel = createKernel({ threads: 0, nats: { servers: server.url, staleMs } })
    onTestFinished(() => kernel.close())
    await kernel.load({ name: 'hush', source: 'export function main() {}' })
    const appliedIds = () => lives.flatMap(({ all }) => all('applied').map(({ id }) => id))

    await eventually(() => {
      for (const name of NAMES) {
        const owners = NAMES.filter((other) => other !== name).map((owner) => [owner, latest[owner].last('state').own])
        expect(latest[name].last('state')).toMatchObject({ mirrors: Object.fromEntries(owners), unanswered: 0 })
      }
    })
    const applied = new Set(appliedIds())
    expect(appliedIds()).toHaveLength(applied.size)
    for (const { all } of lives) {
      expect(all('receipt', { ok: true }).filter(({ id }) => !applied.has(id))).toEqual([])
      const knocks = all('knock').map(({ owner, life, n }) => `${owner} ${life} ${n}`)
      expect(knocks.length).toBeGreaterThan(10)
      expect(knocks).toHaveLength(new Set(knocks).size)
      expect(all('torn')).toEqual([])
    }
  }

  /** No mirror went stale, no message failed once trade had begun, and no event is missing. */
  function expectNothingLost() {
    for (const { name, all } of lives) {
      expect(all('status', { status: 'stale' })).toEqual([])
      expect(all('receipt', { ok: false })).toEqual([])
      for (const owner of NAMES.filter((other) => other !== name)) {
        const numbers = all('knock', { owner }).map(({ n }) => n)
        expect(numbers).toEqual(numbers.map((_, index) => numbers[0] + index))
      }
    }
  }

  for (const name of NAMES) start(name)
  await trading()
  return { server, latest, start, trading, expectGuarantees, expectNothingLost }
}

test('when a kernel is killed, its mirrors go stale and its holds end, and they resume when the scene returns', async () => {
  const { latest, start, trading, expectGuarantees } = await market({ staleMs: STALE_MS })
  await eventually(() => expect(latest.b.last('holder', { slot: 'a' }).holder).toBe('a'))

  await latest.a.kill()
  await eventually(() => {
    for (const survivor of [latest.b, latest.c]) {
      expect(survivor.last('status', { owner: 'a' }).status).toBe('stale')
      expect(survivor.last('holder', { slot: 'a' }).holder).toBeNull()
      expect(survivor.last('receipt', { owner: 'a' }).ok).toBe(false)
    }
  })
  await trading(['b', 'c'])

  start('a')
  await expectGuarantees()
})

test('a restart of the server, and a stall for which it drops a slow consumer, lose nothing within the stale time', async () => {
  const settings = { staleMs: NEVER_STALE, config: 'write_deadline: "250ms"' }
  const { server, latest, trading, expectGuarantees, expectNothingLost } = await market(settings)
  await server.kill()
  await server.start()
  await trading()

  latest.c.child.kill('SIGSTOP')
  await trading(['a', 'b'])
  // Kernels send a stalled one so little that the sockets can hold it all. This fills them.
  const filler = await connect({ servers: server.url })
  onTestFinished(() => filler.close())
  for (let megabytes = 0; megabytes < 16; megabytes++) filler.publish('scenelink.main.all', new Uint8Array(1_000_000))
  await eventually(() => expect(server.log).toMatch(/Slow Consumer/))
  await trading(['a', 'b'])

  latest.c.child.kill('SIGCONT')
  await expectGuarantees()
  expectNothingLost()
})

test('an outage of the server, and a stall of a kernel, that outlast the stale time leave mirrors stale, then whole again', async () => {
  const { server, latest, trading, expectGuarantees } = await market({ staleMs: STALE_MS })
  const expectStale = (requesters, owner) =>
    eventually(() => {
      for (const name of requesters) expect(latest[name].last('status', { owner }).status).toBe('stale')
    })
  await server.kill()
  await Promise.all([expectStale(['b', 'c'], 'a'), expectStale(['a'], 'b')])
  await server.start()
  await trading()

  latest.c.child.kill('SIGSTOP')
  await expectStale(['a', 'b'], 'c')
  latest.c.child.kill('SIGCONT')
  await expectGuarantees()
})
