// @module-tag slow
import { describe, expect, test } from 'vitest'
import { WINDOW_BYTES } from '../../../dist/kernel/cluster/network/reliable-stream.js'
import { kernelsInMemory, STALE_MS } from './kernels.js'

const STALE_TICKS = (STALE_MS * 30) / 1000
const sharing = (speed) => `
  Door.create(engine.addEntity(), { speed: ${speed} })
  my.share = shareEntities({ components: [Door], writable: [Door], channels: ['chat'] })
  my.share.onMessage('chat', (value) => seen.push(value))`
const MIRRORING = `requestEntities({ scene: 'gate', mode: 'write' }).then((mirror) => {
  my.mirror = mirror
  my.doors = mirror.getComponent(Door)
  mirror.onStatus((status) => seen.push(status))
})`

async function gateAndLever(optionsOf = undefined) {
  const all = await kernelsInMemory(['east', 'west', 'north'], optionsOf)
  const [gate, lever] = [await all.east.host('gate'), await all.west.host('lever')]
  await gate.run(sharing(1))
  await lever.run(MIRRORING)
  await all.step(5)
  return { ...all, gate, lever }
}

describe('when a kernel is cut off', () => {
  test('within the stale time its mirrors are stale and its holds have ended', async () => {
    const { gate, lever, step, cutOff } = await gateAndLever()
    await lever.run('my.mirror.takeOwnership(512)')
    await step(5)
    const view = async () => [await lever.read('my.mirror.status'), await gate.read('my.share.holderOf(512)')]

    cutOff('west')
    await step(STALE_TICKS * 0.7)
    expect(await view()).toEqual(['live', 'lever'])
    await step(STALE_TICKS * 0.3 + 1)
    expect(await view()).toEqual(['stale', null])
  })

  test('for a short while, writes and messages are late but not lost', async () => {
    const { gate, lever, step, cutOff, heal } = await gateAndLever()
    cutOff('west')
    await lever.run(`my.doors.getMutable(512).speed = 7; my.mirror.send('chat', 'hi').then((ok) => seen.push(ok))`)
    await step(STALE_TICKS / 2)
    heal()
    await step(15)
    expect([await gate.read('[seen, Door.get(512).speed]'), await lever.read('seen')]).toEqual([[['hi'], 7], [true]])
  })

  test('for longer, they are undone and reported as failed, and never arrive afterwards', async () => {
    const { east, west, gate, lever, step, cutOff, heal } = await gateAndLever()
    cutOff('west')
    await lever.run(`my.doors.getMutable(512).speed = 7; my.mirror.send('chat', 'hi').then((ok) => seen.push(ok))`)
    await step(STALE_TICKS + 1)
    expect(await lever.read('[seen.sort(), my.doors.get(512).speed]')).toEqual([[false, 'stale'], 1])

    await gate.run('Door.getMutable(512).speed = 2')
    heal()
    await step(15)
    expect(await gate.read('[seen, Door.get(512).speed]')).toEqual([[], 2])
    expect(await lever.read('[my.mirror.status, my.doors.get(512).speed]')).toEqual(['live', 2])
    await lever.run('my.mirror.close()')
    await step(3)
    for (const { kernel } of [east, west]) expect(new Set(Object.values(kernel.usage))).toEqual(new Set([0]))
  })

  test('its link fills one window, and what changes after that crosses as the latest state alone', async () => {
    const { network, gate, lever, step, cutOff, heal } = await gateAndLever()
    await gate.run('TextShape.create(512); shareEntities({ components: [TextShape] })')
    await step(5)
    cutOff('west')
    await gate.run(`let tick = 0
      engine.addSystem(() => { if (tick < 15) TextShape.getMutable(512).text = String(++tick).padEnd(${WINDOW_BYTES / 4}) })`)
    await step(15)
    const before = network.carriedBytes
    heal()
    await step(10)
    expect(await lever.read('[seen, my.mirror.getComponent(TextShape).get(512).text.trim()]')).toEqual([[], '15'])
    expect(Math.round((network.carriedBytes - before) / (WINDOW_BYTES / 4))).toBe(4 + 1)
  })

  test('a request times out by the clock of its own kernel', async () => {
    const { lever, step, cutOff } = await gateAndLever()
    cutOff('east')
    await lever.run(`requestEntities({ scene: 'gate', timeoutMs: 200 }).catch(({ code }) => seen.push(code))`)
    await step(8)
    expect(await lever.read('seen')).toEqual(['timeout'])
  })

  test('a writer that floods meanwhile loses its own writes, and its neighbour none', async () => {
    const { west, gate, lever, step, cutOff, heal } = await gateAndLever(() => ({ limits: { proposalBytes: 1000 } }))
    const calm = await west.host('calm')
    await calm.run(MIRRORING)
    await step(5)
    cutOff('east')
    await lever.run(
      `for (let n = 0; n < 50; n++) my.mirror.send('chat', n).then((ok) => seen.push(ok)); my.doors.getMutable(512).speed = 9`,
    )
    await calm.run(`my.mirror.send('chat', 'calm')`)
    await step(5)
    heal()
    await step(15)
    const [heard, receipts] = [await gate.read('seen'), await lever.read('seen')]
    expect(heard).toContain('calm')
    expect([receipts.length, receipts.filter(Boolean).length]).toEqual([50, heard.length - 1])
    expect(receipts).toContain(false)
    expect(await lever.read('my.doors.get(512).speed')).toBe(1)
  })
})

test("a request past the limits of the owner's kernel is refused, and other mirrors go on", async () => {
  const { west, lever, step } = await gateAndLever((name) => ({ limits: { components: name === 'east' ? 20 : 512 } }))
  await lever.run(
    `link.requestEntitiesUpdates({ sceneName: 'gate', componentIds: Array.from({ length: 21 }, (_, id) => id + 1) })`,
  )
  const refusals = []
  west.kernel.on('pairing', ({ error }) => refusals.push(error?.message))
  await step(5)
  expect(refusals).toEqual(['The kernel of "gate" refused the request: it names over 20 components.'])
  expect(await lever.read('[seen, my.mirror.status]')).toEqual([[], 'live'])
})

test("a renderer's pushes to a kernel that does not answer are bounded, and all fail when it is given up", async () => {
  const { west, step, cutOff } = await gateAndLever(() => ({ limits: { pushBytes: 100_000 } }))
  const session = west.renderers.widen({ token: '', player: '', standby: false })
  await step()
  session.pull()
  cutOff('east')
  const pushes = [1, 2, 3].map(() => session.push({ scene: 'gate', data: new Uint8Array(60_000) }))
  expect(await pushes[2]).toEqual([expect.stringContaining('"pushBytes" is 100000')])
  await step(STALE_TICKS + 1)
  expect(await pushes[0]).toEqual(['The kernel "east" is out of reach, because it has gone silent.'])
  expect(session.pull().scenes.map(({ name }) => name)).toEqual(['avatars', 'lever'])
})

describe('two claims on one name', () => {
  test('the later load fails, and names the kernel that has it', async () => {
    const { north } = await gateAndLever()
    await expect(north.host('gate')).rejects.toThrow('A scene named "gate" already runs on the kernel "east"')
  })

  test('a scene can move the moment that it is unloaded', async () => {
    const { east, north, lever, step } = await gateAndLever()
    await east.kernel.unload('gate')
    await (await north.host('gate')).run(sharing(2))
    await step(5)
    expect(await lever.read('[seen, my.doors.get(512).speed]')).toEqual([['stale', 'live'], 2])
  })

  test('of two that load unaware of each other, the later is stopped, and its mirrors drop its state', async () => {
    const { east, west, network, step, heal } = await kernelsInMemory(['east', 'west'])
    network.loses = (from, to) => from !== to
    const first = await east.host('gate')
    await step()
    const [second, lever] = [await west.host('gate'), await west.host('lever')]
    await first.run(sharing(1))
    await second.run(`${sharing(2)}; Door.create(engine.addEntity())`)
    await lever.run(MIRRORING)
    await step(5)
    expect(await lever.read('my.doors.get(512).speed')).toBe(2)

    heal()
    await step(15)
    expect(first.status().status).toBe('running')
    expect(second.status().reason).toMatch('a scene of the same name runs on the kernel "east"')
    expect(await lever.read('[seen, [...my.mirror.getEntitiesWith(Door)]]')).toEqual([
      ['stale', 'live'],
      [[512, { open: false, speed: 1 }]],
    ])
  })

  test('a kernel that comes back yields to the one that took over', async () => {
    const { north, gate, lever, step, cutOff, heal } = await gateAndLever()
    cutOff('east')
    await step(STALE_TICKS + 1)
    const successor = await north.host('gate')
    await successor.run(sharing(2))
    await step(5)
    heal()
    await step(15)
    expect([gate.status().status, successor.status().status]).toEqual(['stopped', 'running'])
    expect(await lever.read('[seen, my.doors.get(512).speed]')).toEqual([['stale', 'live'], 2])
  })
})
