import { describe, expect, test } from 'vitest'
import { IN, scene, worldOf } from '../worlds.js'
import { PROBE, probe, SANDBOXES, steered } from './probe.js'

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test('a scene has the globals of ADR-133, and none of Node or of a browser', async () => {
    const { read, refusal } = await probe(chosen)
    const present = [
      'module',
      'exports',
      'require',
      'console',
      'fetch',
      'WebSocket',
      'setImmediate',
      'performance',
      'global',
    ]
    const absent = ['process', 'Buffer', 'window', 'document', 'setTimeout', 'setInterval', '__scenelinkPost']
    expect(await read(`${JSON.stringify([...present, ...absent])}.filter((name) => name in globalThis)`)).toEqual(
      present,
    )
    for (const name of ['fs', 'node:fs', 'buffer', 'long', '~system/Network', '~system/constructor'])
      expect(await refusal(`require('${name}')`)).toContain(`There is no module "${name}"`)
  })

  test('TextEncoder, TextDecoder and global are as in explorers', async () => {
    const bundle = `exports.onStart = () => console.log(
      global === globalThis,
      [...new TextEncoder().encode('é🙂')],
      new TextDecoder().decode(new Uint8Array([0xef, 0xbb, 0xbf, 0xc3, 0xa9, 0xff])),
      new TextDecoder('utf-16le').decode(new Uint8Array([0x41, 0]).buffer))`
    const world = await worldOf([{ name: 'text', bundle }], chosen)
    expect(world.scene('text').logs).toEqual(['true [195,169,240,159,153,130] é\ufffd A'])
  })

  test('onStart comes once, then onUpdate with the seconds since the last, from a replaced module.exports', async () => {
    const bundle = `module.exports = {
      onStart: async () => console.log('start'),
      onUpdate: (dt) => console.log(dt.toFixed(4)),
    } // and a comment without a newline`
    const world = await worldOf([{ name: 'plain', bundle }], chosen)
    await world.step(3)
    expect(world.scene('plain').logs).toEqual(['start', '0.0000', '0.0333', '0.0333'])
  })

  test('an onUpdate that is still waiting is not called again', async () => {
    const { world, run, read } = await probe(chosen)
    await run('my.update = () => new Promise((resolve) => seen.push(resolve))')
    await world.step(5)
    expect(await read('seen.length')).toBe(1)
    await run('seen[0]()')
    await world.step(5)
    expect(await read('seen.length')).toBe(2)
  })

  test('setImmediate runs before the next onUpdate, in order, and one that throws holds up no other', async () => {
    const { world, scene, run, read } = await probe({ ...chosen, allowErrors: true })
    await run(`
      my.update = () => seen.push('update')
      setImmediate((word) => { seen.push(word); setImmediate(() => seen.push('nested')) }, 'first')
      setImmediate(() => { throw new Error('second') })
      setImmediate(() => seen.push('third'))`)
    await world.step(2)
    expect(await read('seen')).toEqual(['first', 'third', 'update', 'nested', 'update'])
    expect(scene.logs).toEqual([expect.stringMatching(/^Error: second/)])
  })

  test('Date and performance follow the virtual clock', async () => {
    const { world, read } = await probe(chosen)
    const times = () => read('[Date.now(), new Date().getTime(), performance.now()]')
    const before = await times()
    await world.step(30)
    for (const [index, time] of (await times()).entries()) expect(time - before[index]).toBeCloseTo(1000, -0.5)
    expect(await read('[new Date(0).toISOString(), new Date() instanceof Date, Date.UTC(1970, 0, 2)]')).toEqual([
      '1970-01-01T00:00:00.000Z',
      true,
      86_400_000,
    ])
  })

  test('the console prints any value, at its level', async () => {
    const { world, run } = await probe(chosen)
    const lines = []
    world.kernel.on('log', ({ level, text }) => lines.push([level, text]))
    await run(`
      const loop = {}
      loop.self = loop
      console.log('é 🙂', 1, null, undefined, 2n, { a: [new Set([1])] })
      console.warn(loop)
      console.error(Symbol('s'))`)
    expect(lines).toEqual([
      ['log', 'é 🙂 1 null undefined 2 {"a":[[1]]}'],
      ['error', '[a value that cannot be printed]'],
      ['error', 'Symbol(s)'],
    ])
  })

  test('text crosses in both directions unchanged', async () => {
    const { world } = await probe(chosen, { bundle: `${PROBE}; exports.echo = (value) => value` })
    const text = 'a\u0000b \ud800 \u2028 é 🙂 "\\'
    expect(await world.scene('probe').call('echo', text)).toBe(text)
  })

  test('scenes share neither globals nor prototypes, with each other or the host', async () => {
    const world = await worldOf(
      ['one', 'two'].map((name) => ({ name, bundle: PROBE })),
      chosen,
    )
    await steered(world, 'one').run('globalThis.mark = Array.prototype.mark = 1')
    expect(await steered(world, 'two').read('[typeof mark, typeof [].mark]')).toEqual(['undefined', 'undefined'])
    expect('mark' in []).toBe(false)
  })

  test("the SDK's timers run on the scene's own time", async () => {
    const source = `export function main() { setTimeout(() => console.log('rang'), 500) }`
    const world = await worldOf([scene('alarm', source)], chosen)
    await world.step(14)
    expect(world.logs).toEqual([])
    await world.step(4)
    expect(world.logs).toEqual(['[alarm] rang'])
  })
})

test('a seed gives each scene its own Math.random, and the same in every sandbox', async () => {
  const draw = async (options, name = 'probe') =>
    steered(await worldOf([{ name, bundle: PROBE }], options), name).read('[Math.random(), Math.random()]')
  const drawn = await draw({ trusted: true, seed: 7 })
  for (const { chosen } of SANDBOXES) expect(await draw({ ...chosen, seed: 7 })).toEqual(drawn)
  expect(await draw({ trusted: true, seed: 8 })).not.toEqual(drawn)
  expect(await draw({ trusted: true, seed: 7 }, 'other')).not.toEqual(drawn)
})

test('the operator chooses the sandbox for each scene, and a scene cannot choose for itself', async () => {
  const scenes = ['chosen', 'other'].map((name) => ({ name, bundle: PROBE, scenelink: { trusted: true } }))
  const world = await worldOf(scenes, { ...IN.process, permissions: { chosen: { trusted: true } } })
  expect(world.kernel.scenes.map(({ sandbox }) => sandbox)).toEqual([undefined, 'trusted', 'process'])
})

test('a scene can recurse 2,000 deep in the default sandbox', async () => {
  const { read } = await probe(IN.process)
  expect(await read('(function down(n) { return n && down(n - 1) + 1 })(2000)')).toBe(2000)
})
