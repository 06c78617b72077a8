import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createKernel } from 'scenelink'
import { createIdentity, createVirtualClock } from 'scenelink/pulse'
import { connectAsPlayer, connectRenderer } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { eventually } from '../pulse/stage.js'
import { inspectorOf } from '../viewer/kernels.js'

const SLOW = { tags: 'slow' }
const MANIFEST = { main: 'index.ts', scene: { base: '0,0' } }
const filesOf = (sources) =>
  Object.fromEntries(
    Object.entries(sources).flatMap(([name, source]) => [
      [`${name}/scene.json`, MANIFEST],
      [`${name}/index.ts`, source],
    ]),
  )

async function start(cwd, args) {
  const command = scenelink(['run', ...args, '--port', '0', '--public-port', '0'], { cwd })
  const [, players] = await command.printed(/players come in at (\S+)/)
  const [, viewer] = await command.printed(/the viewer is at (\S+\/)/)
  return { command, players, viewer }
}

test('a stopped scene starts again, later each time, and soon again once it has run for a minute', async () => {
  const clock = createVirtualClock()
  const kernel = createKernel({ clock, restart: 'on-failure', trusted: true, threads: 0, limits: { entities: 20 } })
  onTestFinished(() => kernel.close())
  const logs = []
  kernel.on('log', ({ text }) => logs.push(text))
  const source = `import { engine, Transform } from '@dcl/sdk/ecs'
    const burst = () => Array.from({ length: 30 }, () => Transform.create(engine.addEntity()))
    engine.addSystem(() => ((Date.now() - ${clock.now()}) % 80_000 < 5000) && burst())`
  await kernel.load({ name: 'frail', source, scenelink: { tickRate: 2, players: false } })
  await kernel.step(30 * 81)
  expect(logs).toEqual([1, 2, 4, 1].map((seconds) => `The scene starts again in ${seconds} s.`))
})

test('/ready follows the scenes, while /health stays', async () => {
  const kernel = createKernel({ threads: 0, limits: { entities: 20 } })
  onTestFinished(() => kernel.close())
  const { page } = await kernel.listenForPlayers({ port: 0 })
  const read = (path) => async () => (await fetch(page + path)).text()
  expect(await read('ready')()).toBe('not ready: the kernel is not ticking\n')
  kernel.start()
  await expect(kernel.load({ name: 'a', source: 'const = 1' })).rejects.toThrow()
  expect(await read('ready')()).toMatch('1 did not load')
  const flood = `import { engine, Transform } from '@dcl/sdk/ecs'; engine.addSystem(() => Transform.create(engine.addEntity()))`
  await kernel.load({ name: 'a', source: flood })
  await eventually(read('ready')).toMatch('1 scenes are stopped, and 0 did not load')
  expect([(await fetch(`${page}ready`)).status, await read('health')()]).toEqual([503, 'ok\n'])
  await kernel.reload('a', { name: 'a', source: '' })
  expect(await read('ready')()).toBe('ready\n')
})

test('the watch token sees all, and changes nothing', async () => {
  const kernel = createKernel({ threads: 0 })
  onTestFinished(() => kernel.close())
  await kernel.load({ name: 'a', source: '' })
  const endpoint = await kernel.listen({ port: 0, token: 'all', watchToken: 'eyes' })
  const inspector = await inspectorOf(endpoint, 'eyes')
  expect(await inspector.look()).toMatchObject({ onlyWatches: true, scenes: [{}, { name: 'a' }] })
  await expect(inspector.control({ action: 0 })).rejects.toThrow('may only watch')
  await expect(inspector.manage({ action: 0, target: 'a' })).rejects.toThrow('may only watch')
  await expect(connectAsPlayer(`${endpoint.url}?token=eyes`, { identity: createIdentity() })).rejects.toThrow('403')

  const renderer = await connectRenderer(endpoint.url, { token: 'eyes', player: createIdentity().address })
  onTestFinished(() => renderer.close())
  expect((await renderer.pull()).map(({ scene }) => scene)).toContain('a')
  expect([renderer.mayDrive('a'), await renderer.push('a', Uint8Array.of(1))]).toEqual([
    false,
    ['this renderer may only watch'],
  ])

  const operator = await inspectorOf(endpoint, 'all')
  expect(await operator.manage({ action: 0, target: 'a' })).toEqual({ scene: 'a' })
  await expect(operator.manage({ action: 1, target: '/' })).rejects.toThrow('decides which scenes it has')
})

test('`scenelink scenes` lists, loads, reloads and unloads', SLOW, async () => {
  const cwd = folderWith(filesOf({ a: '', b: `console.log('b starts')`, broken: 'const = 1', typo: 'const = 1' }))
  const { command, viewer } = await start(cwd, ['a', 'broken', '--token', 'a+b'])
  const scenes = (...args) =>
    scenelink(['scenes', ...args, '--kernel', viewer], { cwd, env: { SCENELINK_TOKEN: 'a+b' } }).ended()
  expect(await scenes('load', 'b')).toMatchObject({ code: 0, stdout: 'scenelink: loaded b\n' })
  expect(await scenes('load', 'typo')).toMatchObject({ code: 1, stderr: expect.stringContaining('index.ts:1') })
  await scenes('reload', 'b')
  await scenes('unload', 'a')
  expect((await scenes()).stdout).toMatch(/^avatars\trunning\nb\trunning\nbroken\tnot loaded: .*\n$/)
  expect((await scenes('--token', 'guess')).stderr).toMatch('the token is missing or wrong')
  expect(command.stdout.match(/b starts/g)).toHaveLength(2)
})

test('SIGHUP reloads what has changed, and follows the list in the settings file', SLOW, async () => {
  const sources = Object.fromEntries(
    ['same', 'edited', 'dropped', 'added'].map((name) => [name, `console.log('first')`]),
  )
  const folder = folderWith({ ...filesOf(sources), 'world.json': { scenes: ['same', 'edited', 'dropped'] } })
  const { command } = await start(folderWith(), ['--config', join(folder, 'world.json')])
  writeFileSync(join(folder, 'edited/index.ts'), `console.log('second')`)
  writeFileSync(join(folder, 'world.json'), JSON.stringify({ scenes: ['same', 'edited', 'added'] }))
  command.child.kill('SIGHUP')
  expect((await command.printed(/SIGHUP: (.*)\n/))[1]).toBe('reloaded edited, unloaded dropped, loaded added')
  await command.printed(/\[edited\] second/)
})

test('a settings file holds what the flags do, a flag outranks it, and a mistake in it is named', async () => {
  const source = `import { engine, Transform } from '@dcl/sdk/ecs'; [1, 2, 3].forEach(() => Transform.create(engine.addEntity()))`
  const folder = folderWith(filesOf({ a: source }))
  function run(settings, ...args) {
    writeFileSync(join(folder, 'world.json'), `\ufeff// mine\r\n${JSON.stringify({ scenes: ['a'], ...settings })}`)
    return scenelink(['run', '--config', join(folder, 'world.json'), '--ticks', '2', ...args]).ended()
  }
  expect(await run({ limit: { entities: 2 } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"entities" is 2'),
  })
  expect(await run({ limit: { entities: 2 } }, '--limit', 'entities=99')).toMatchObject({ code: 0 })
  expect(await run({ prot: 1 })).toMatchObject({ code: 2, stderr: expect.stringMatching(/"prot" in .* is no setting/) })
  expect(await run({ restart: 'often' })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/"restart" in .*never, on-failure/),
  })
})

test('on SIGTERM players are told to come back, and a save that their leaving starts is finished', SLOW, async () => {
  const source = `import { PlayerIdentityData } from '@dcl/sdk/ecs'
    import { requestEntities, storage } from 'scenelink/scene'
    export async function main() {
      await storage.get('left')
      const avatars = await requestEntities({ scene: 'avatars', components: [PlayerIdentityData] })
      avatars.onEnter(() => console.log('entered'))
      avatars.onLeave(() => storage.update('left', (count = 0) => count + 1))
    }`
  const cwd = folderWith(filesOf({ a: source }))
  const { command, players } = await start(cwd, ['a'])
  const player = await connectAsPlayer(players, { identity: createIdentity() })
  onTestFinished(player.close)
  await command.printed(/entered/)
  command.child.kill('SIGTERM')

  await eventually(() => player.pull().catch(({ message }) => message)).toMatch('Come back in a moment')
  expect([await command.exitCode, player.error]).toEqual([0, undefined])
  expect((await scenelink(['data', 'get', 'a', 'left'], { cwd }).ended()).stdout).toBe('1\n')
})

test('under --watch, a folder that was deleted is followed when it is back', SLOW, async () => {
  const cwd = folderWith(filesOf({ a: '' }))
  const { command } = await start(cwd, ['a', '--watch'])
  rmSync(join(cwd, 'a'), { recursive: true })
  await eventually(() => command.stderr).not.toBe('')
  mkdirSync(join(cwd, 'a'))
  writeFileSync(join(cwd, 'a/scene.json'), JSON.stringify(MANIFEST))
  for (const word of ['back', 'saved']) {
    writeFileSync(join(cwd, 'a/index.ts'), `console.log('${word}')`)
    await command.printed(new RegExp(`\\[a\\] ${word}`))
  }
})

test('a name in `with` that no scene has is warned of by the end of a short run', async () => {
  const gate = `import { shareEntities } from 'scenelink/scene'; shareEntities({ components: [], channels: ['x'], with: ['levre', 'lever', '@host'] })`
  const { stdout } = await scenelink(['run', 'gate', 'lever', '--ticks', '2'], {
    cwd: folderWith(filesOf({ gate, lever: '' })),
  }).ended()
  expect(stdout).toBe(
    'scenelink: gate shares with "levre", but no scene of that name has been loaded. Is it misspelt?\n',
  )
})
