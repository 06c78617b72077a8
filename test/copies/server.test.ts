import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { worldOf } from '../worlds.js'
import { game, SERVER, served } from './scenes.js'

const WALLET = `0x${'Ab'.repeat(20)}`

async function serverOf(source = served(), options = {}) {
  const world = await worldOf([source], options)
  const server = world.scene('game')
  return { world, server, route: (...args) => server.call('route', ...args) }
}

function folderWith(dotenv: string | Uint8Array): string {
  const root = mkdtempSync(join(tmpdir(), 'scenelink-copies-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const folder = join(root, 'game')
  const settings = { main: 'index.ts', authoritativeMultiplayer: true, scenelink: { runs: 'per-player' } }
  mkdirSync(folder)
  writeFileSync(join(folder, 'scene.json'), JSON.stringify(settings))
  writeFileSync(join(folder, 'index.ts'), served().source)
  writeFileSync(join(folder, '.env'), dotenv)
  return folder
}

test('the server is nobody, sees the players, and is a new guest at each start', async () => {
  const { world, server } = await serverOf()
  const ada = await world.join()
  await world.playAs(ada)
  const first = await server.call('who')
  await ada.scene('game').call('run', 'globalThis.mark = 1')
  await server.restartServer()
  await world.step(2)

  expect(first).toEqual({ user: expect.stringMatching(/^0x[0-9a-f]{40}$/), isServer: true })
  expect((await server.call('who')).user).not.toBe(first.user)
  expect([server.has(1, 'core::Transform'), server.has(1, 'core::PlayerIdentityData')]).toEqual([true, false])
  expect(await server.call('run', `require('~system/Players').getConnectedPlayers({})`)).toEqual({
    players: [{ userId: ada.address }],
  })
  expect(await ada.scene('game').call('run', 'globalThis.mark')).toBe(1)
})

test('players who come while there is no server reach it once it has started', async () => {
  const { world, server } = await serverOf(served('handlers.push((from, n) => isServer && emit([n + 1], from))'))
  server.stopServer()
  const copies = [(await world.join()).scene('game'), (await world.join()).scene('game')]
  for (const copy of copies) await copy.call('emit', [1])
  await world.step(3)
  await server.restartServer()
  for (const copy of copies) await copy.call('emit', [5])
  await world.settle()

  for (const copy of copies) expect(await copy.call('hear')).toEqual([[SERVER, 6]])
})

test("a correction by the server replaces a player's refused value, although its timestamp is lower", async () => {
  const { world } = await serverOf()
  const ada = await world.join()
  const [PUT, CORRECTION, VISIBILITY] = [1, 8, 1081]
  const seen = []
  for (const [type, timestamp, isVisible] of [
    [PUT, 5, 1],
    [CORRECTION, 2, 0],
    [PUT, 3, 1],
    [PUT, 2, 0],
  ]) {
    const message = Buffer.concat([
      new Uint8Array(Uint32Array.of(26, type, 600, VISIBILITY, timestamp, 2).buffer),
      Uint8Array.of(8, isVisible),
    ])
    await ada.scene('game').call('run', `void api.crdtSendToRenderer({ data: Uint8Array.of(${[...message]}) })`)
    await world.step()
    seen.push(world.renderer.scene(`@${ada.address}/game`).get(600, 'core::VisibilityComponent').visible)
  }
  expect([seen, world.logs]).toEqual([[true, false, true, true], []])
})

test('a scene without a server has none to restart', async () => {
  const world = await worldOf([game()])
  await expect(world.scene('game').restartServer()).rejects.toThrow('"game" has no server')
})

test.each(['', `/players/${WALLET}`, 'https://storage.decentraland.org'])('values under "%s"', async (base) => {
  const { route, server } = await serverOf()
  const key = `${base}/values/${encodeURIComponent('a/ü?')}`

  expect(await route('GET', key)).toEqual([404])
  expect(await route('PUT', key, { best: [1] })).toEqual([200, { value: { best: [1] } }])
  for (const name of ['b2', 'b1', 'b3']) await route('PUT', `${base}/values/${name}`, null)
  await server.reload()
  expect(await route('GET', key)).toEqual([200, { value: { best: [1] } }])
  expect(await route('GET', `${base}/values?prefix=b&limit=1&offset=1`)).toEqual([
    200,
    { data: [{ key: 'b2', value: null }], pagination: { limit: 1, offset: 1, total: 3 } },
  ])
  expect([await route('DELETE', key), await route('DELETE', key), await route('GET', key)]).toEqual([
    [204, ''],
    [204, ''],
    [404],
  ])
  expect(server.logs).toEqual([])
})

test("the routes read and write the scene's own storage", async () => {
  const { world, route } = await serverOf(served(), { data: { game: { values: { record: 12 } } } })
  await route('PUT', `/players/${WALLET}/values/score`, 3)

  expect(await route('GET', '/values/record')).toEqual([200, { value: 12 }])
  expect((await world.storage.export()).game.players).toEqual({ [WALLET.toLowerCase()]: { score: 3 } })
})

test('a bad request gets the status that the service gives, and its cause is logged', async () => {
  const { route, server } = await serverOf()
  const mine = `/players/${WALLET}/values/k`
  const requests = [
    [400, 'PUT', mine, 'x'.repeat(100 * 1024)],
    [413, 'PUT', mine, 'x'.repeat(102 * 1024)],
    [400, 'PUT', '/values/k', 'a\0b'],
    [200, 'PUT', '/values/k', 'a\\u0000b'],
    [400, 'PUT', '/values/k'],
    [400, 'GET', `/values/${'k'.repeat(256)}`],
    [400, 'GET', '/values/%ff'],
    [400, 'GET', '/players/bob/values/k'],
    [403, 'DELETE', '/values'],
    [403, 'PUT', '/env/KEY', 'x'],
    [404, 'GET', '/env/constructor'],
  ]
  for (const [status, ...request] of requests)
    expect((await route(...request))[0], request[1].slice(0, 30)).toBe(status)
  expect(server.logs).toContainEqual(expect.stringContaining('A value may hold no NUL'))
})

test('slow and failing storage show in the routes', async () => {
  const { world, route } = await serverOf()
  world.storage.slow(1000)
  const before = world.now()
  expect(await route('GET', '/values/k')).toEqual([404])
  expect(world.now() - before).toBeGreaterThanOrEqual(1000)

  world.storage.fail('The disk is full.')
  expect(await route('PUT', '/values/k', 1)).toEqual([500])
})

test("a player's copy gets no data and no variable, by any way", async () => {
  const folder = folderWith('TOKEN=very-secret-token')
  symlinkSync('.env', join(folder, 'notes.txt'))
  const { world, server, route } = await serverOf(folder)
  await route('PUT', '/values/k', 1)
  const copy = (await world.join()).scene('game')
  const read = (fileName) => copy.call('run', `require('~system/Runtime').readFile({ fileName: '${fileName}' })`)

  for (const path of ['/values/k', '/values', '/env/TOKEN'])
    expect(await copy.call('route', 'GET', path)).toEqual([403])
  for (const file of ['.env', './.ENV', 'notes.txt']) await expect(read(file)).rejects.toThrow('is not served')
  await server.reload(served(`import { storage } from 'scenelink/scene'; export const get = () => storage.get('k')`))
  await world.step()
  await expect(copy.call('get')).rejects.toThrow("A player's copy cannot use storage")
})

const DOTENV = '# Keys\nTOKEN="very \\ secret"\nexport MODE=hard # comment\n  \nNAME=Zoë\n'

test.each([
  ['UTF-8', DOTENV],
  ['Windows line ends and a byte order mark', `\ufeff${DOTENV.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${DOTENV}`, 'utf16le')],
])('variables come from a .env in %s, below those of the operator, and stay out of the log', async (_, dotenv) => {
  const { route, server } = await serverOf(folderWith(dotenv), { variables: { MODE: 'easy' } })
  const read = async (name) => (await route('GET', `/env/${name}`))[1].value
  expect([await read('TOKEN'), await read('MODE'), await read('NAME')]).toEqual(['very \\ secret', 'easy', 'Zoë'])

  await server.call('run', `route('GET', '/env/TOKEN').then(([, it]) => console.log(it.value, it, 'easy'))`)
  expect(server.logs).toEqual(['[TOKEN] {"value":"[TOKEN]"} easy'])
})

test('a variable that is too large is refused by its name', async () => {
  await expect(worldOf([folderWith(`BIG=${'x'.repeat(10_241)}`)])).rejects.toThrow(/\.env: the variable "BIG" has over/)
  await expect(worldOf([], { variables: { PORT: 80 } })).rejects.toThrow('the variable "PORT" must be text')
})
