import { createPulseServer, createVirtualClock } from 'scenelink/pulse'
import stringWidth from 'string-width'
import { expect, onTestFinished, test, vi } from 'vitest'
import { amount, bytesPerSecond, duration, percentiles } from '../../dist/cli/status/figures.js'
import { render } from '../../dist/cli/status/layout.js'
import { PulseView } from '../../dist/cli/status/pulse-view.js'
import { RunView } from '../../dist/cli/status/run-view.js'
import { showStatus } from '../../dist/cli/status/status.js'
import { openKernel } from '../../dist/kernel/kernel.js'
import { rawClient } from '../pulse/stage.js'
import { scene } from '../worlds.js'

const screenOf = (view, width = 120, height = 16) => view.lines(width, height).map((line) => render(line, width, false))

async function viewOf(scenes) {
  const { kernel, world, meter } = openKernel({ clock: createVirtualClock(), threads: 0 })
  onTestFinished(() => kernel.close())
  for (const source of scenes) await kernel.load(source)
  const view = new RunView(world, meter, 'http://127.0.0.1:7800', undefined)
  screenOf(view)
  await kernel.step(65)
  return { kernel, view }
}

const GATE = scene(
  'gate',
  `const door = engine.addEntity()
  Transform.create(door)
  shareEntities({ components: [Transform], writable: [Transform] })
  engine.addSystem(function swing() { Transform.getMutable(door).position.x++ })`,
)
const LEVER = scene(
  '门\u202e🎉',
  `export function main() {
    for (const scene of ['gate', '\\x1b[2J\\n门']) requestEntities({ scene, mode: 'write' })
    throw new Error('oops')
  }`,
)

test('the status tells rates, who mirrors whom, and what went wrong', async () => {
  const { kernel, view } = await viewOf([GATE, LEVER])

  const screen = screenOf(view, 140)

  expect(screen).toEqual([
    expect.stringMatching(/^── scenelink \(paused\) · http:\/\/127.0.0.1:7800 · 0 players · up .*─$/),
    expect.stringMatching(/^scene +ticks\/s +p50 +p99 +entities +in +out {2}mirrors$/),
    // 68 bytes in each of 30 ticks.
    expect.stringMatching(/^gate +30 .* m?s .* m?s +\d +0 B\/s +2.0 kB\/s +$/),
    expect.stringMatching(/^门\\u202e🎉 +30 .* kB\/s +0 B\/s {2}gate \(rw\), \\u001b\[2J\\u000a门 \(waiting\)$/),
    expect.stringMatching(/^slowest {2}[\d.]+ ms in /),
    'trouble  1 exception',
  ])
  await kernel.unload('gate')
  await kernel.step()
  expect(screenOf(view)[2]).toContain('gate (stale)')
})

test('no line is wider than the window, and the mirrors outlast the figures', async () => {
  const { view } = await viewOf([GATE, LEVER])

  for (let width = 0; width < 130; width++) {
    for (const line of screenOf(view, width)) expect(stringWidth(line), line).toBeLessThanOrEqual(width)
  }
  expect(screenOf(view, 32).slice(1, 4)).toEqual([
    'scene       mirrors',
    'gate        ',
    '门\\u202e🎉  gate (rw), \\u001b[2…',
  ])
})

test('in a low window a stopped scene keeps its row', async () => {
  const idle = Array.from({ length: 20 }, (_, at) => ({ name: `idle ${at}`, bundle: 'exports.onUpdate = () => {}' }))
  const { view } = await viewOf([...idle, { name: 'deep', bundle: 'exports.onUpdate = function f() { f() }' }])

  const screen = screenOf(view, 100, 8)

  expect(screen.length).toBeLessThanOrEqual(8)
  expect(screen.join('\n')).toMatch(/^deep .* stopped: it recursed.*\nand 1\d quieter scenes$/m)
})

test("Pulse's status names the hardening counters that have fired, and only those", () => {
  const clock = createVirtualClock()
  const server = createPulseServer({ clock, maxPeers: 1 })
  onTestFinished(() => server.close())
  const view = new PulseView(server.counters, 'udp://127.0.0.1:7777')
  expect(screenOf(view).at(-1)).toBe('refused  nothing')

  const [raw] = [rawClient(server.dial), rawClient(server.dial)]
  clock.advance(1)
  raw.sendBytes(Uint8Array.of(255))
  clock.advance(1)

  expect(screenOf(view)[1]).toBe('peers    1 · 1 over memory · 1 logging in')
  expect(screenOf(view).at(-1)).toBe('refused  server full refused 1 · corrupted packet 1')
})

test('without a terminal the status is a plain line every 30 seconds', async () => {
  const { view } = await viewOf([GATE, LEVER])
  const ending = new AbortController()
  vi.useFakeTimers()
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true)

  showStatus(view, ending.signal)
  vi.advanceTimersByTime(31_000)
  ending.abort()
  vi.advanceTimersByTime(60_000)

  const written = write.mock.calls.flat()
  write.mockRestore()
  vi.useRealTimers()
  expect(written).toEqual([
    expect.stringMatching(/^scenelink: 2 scenes, 0 players, 1 live mirror; busiest is .*; 1 exception\n$/),
  ])
})

test('figures have three digits at most', () => {
  expect([0, 999.4, 999.5, 9949, 9951, 1.5e6].map(amount)).toEqual(['0', '999', '1.0k', '9.9k', '10k', '1.5M'])
  expect([12, 123_456].map(bytesPerSecond)).toEqual(['12 B/s', '123 kB/s'])
  expect([undefined, 0.123, 0.996, 9.96, 999.6].map(duration)).toEqual(['-', '0.12 ms', '1.0 ms', '10 ms', '1.0 s'])
  expect(percentiles(Array.from({ length: 200 }, (_, at) => 200 - at))).toEqual({ p50Ms: 100, p99Ms: 198 })
})
