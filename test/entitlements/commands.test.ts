import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { loadHooks } from 'scenelink'
import { connectPlayer, createIdentity, dialUrl } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { serveHttp } from '../http.js'
import { at } from '../pulse/stage.js'
import { KINDS, lobbyOf } from './stage.js'

const example = (path) => fileURLToPath(new URL(`../../scenes/lobby-example/${path}`, import.meta.url))
const LOUNGE = ['run', example('lounge'), '--port', '0', '--threads', '0', '--allow-entitlements', 'lounge']

/** Sends an owner with each kind of ticket, and then a guest, to the door of the lounge that `run` hosts. */
async function tryTheDoor(run, url, lobby) {
  await run.printed(/lounge mirrors avatars/)
  for (const kind of [...KINDS, undefined]) {
    const identity = createIdentity()
    const ticket = kind && (await lobby.getTicket(kind, identity.address))
    const player = connectPlayer({ dial: dialUrl(url), identity, ticket, position: at(8, 2) })
    onTestFinished(() => player.close())
    const name = `${kind ? 'owner' : 'guest'} ${identity.address.slice(0, 6)}`
    await player.ready
    player.announceProfile(1)
    player.emote('urn:example:fireworks')
    await run.printed(new RegExp(`${name} wears urn:example:shirt${kind ? ', urn:example:crown' : ''}\n`))
    player.move({ position: at(8, 7) })
    await run.printed(new RegExp(`${name} ${kind ? 'passes' : 'is stopped at'} the door`))
    expect(run.stdout.includes(`${name} plays urn:example:fireworks`)).toBe(kind !== undefined)
    player.close()
  }
}

test('the example stops a guest where an owner passes', { tags: 'slow' }, async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', example('main.ts')])
  const visits = stdout.trim().split('\n\n')

  expect(visits).toHaveLength(5)
  expect(visits[0]).toMatch(
    /wears urn:example:shirt\n.*plays wave\n.*guest \w+ is stopped at the door\n +Still outside/,
  )
  for (const index of [1, 3]) expect(visits[index]).toMatch(/crown.*fireworks.*owner \w+ passes the door\n +Inside/s)
  expect(visits[2]).toMatch('The ticket is for another wallet')
  expect(visits[4]).toMatch('The ticket was used before')
})

test('run takes both origins, hooks and a Catalyst from its flags', async () => {
  const lobby = await lobbyOf({ entitlementOf: () => Uint8Array.of(7) })
  const { lobbyUrl, lobbySecret, lobbyKeys } = lobby.settings
  const avatar = { wearables: ['urn:example:shirt', 'urn:example:crown'] }
  const catalyst = await serveHttp(() => [200, { avatars: [{ version: 1, avatar }] }])
  const names = 'playerComponents, seedPlayer, clampWearables, allowEmote'
  const cwd = folderWith({ 'hooks.js': `export { ${names} } from ${JSON.stringify(example('hooks.ts'))}` })
  const flags = [
    '--lobby-url',
    lobbyUrl,
    '--lobby-keys',
    lobbyKeys[0],
    '--hooks',
    'hooks.js',
    '--catalyst',
    catalyst.url,
  ]
  const run = scenelink([...LOUNGE, ...flags], { cwd, env: { SCENELINK_LOBBY_SECRET: lobbySecret } })
  const [, url] = await run.printed(/Pulse listens on .*?(ws:\S+)/)

  await tryTheDoor(run, url, lobby)
  expect(catalyst.requests).toHaveLength(3)
})

test('pulse takes them from a file, and sends entitlements to a kernel in another process', {
  tags: 'slow',
}, async () => {
  const lobby = await lobbyOf({ entitlementOf: () => Uint8Array.of(7) })
  const privateKey = '22'.repeat(32)
  const kernels = [createIdentity({ privateKey }).address]
  const hooks = example('hooks.ts')
  const cwd = folderWith({
    'pulse.json': { ...lobby.settings, hooks, port: 0, listeners: kernels, entitlementReaders: kernels },
  })
  const [url] = await scenelink(['pulse', '--config', 'pulse.json'], { cwd }).printed(/udp:\S+/)
  const trust = ['--lobby-keys', lobby.settings.lobbyKeys[0], '--trust-redeemed']
  const run = scenelink([...LOUNGE, '--pulse', url, '--listener-key', privateKey, '--hooks', hooks, ...trust])

  await tryTheDoor(run, url, lobby)
})

test.each([
  [['run', '--lobby-keys', 'abc'], '--lobby-keys must be a list'],
  [['pulse', '--lobby-secret', 'two words'], /^error: --lobby-secret must be up to 512 visible ASCII characters.$/],
  [['pulse', '--ticket-required'], '--ticket-required needs'],
])('%j is one line, and exits with 2', { tags: 'slow' }, async (args, message) => {
  const { code, stderr } = await scenelink(args).ended()

  expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringMatching(message)]])
})

test.each([
  ['export const alowEmote = () => false', 'exports "alowEmote", which is no hook'],
  ['export default { allowEmote: () => false }', 'exports "default", which is no hook'],
  ['', 'exports nothing'],
  ['export const allowEmote = (', 'hooks.ts:1:28 does not compile'],
  ['import "./absent.js"', 'Could not resolve'],
  ['throw new Error("no database")', 'threw while loading: Error: no database'],
])('the hooks file %j is refused with the reason', async (source, message) => {
  await expect(loadHooks(join(folderWith({ 'hooks.ts': source }), 'hooks.ts'))).rejects.toThrow(message)
})

test('a hooks file must exist', async () => {
  await expect(loadHooks(folderWith())).rejects.toThrow('There is no file')
})

test('a hooks file can use Node, its own packages, its folder and scenelink', async () => {
  const folder = folderWith({
    'owned.txt': 'wave',
    'node_modules/shout/package.json': { name: 'shout', main: 'index.js' },
    'node_modules/shout/index.js': 'exports.shout = (text) => require("node:util").format("%s!", text)',
    'hooks.ts': `import { readFile } from 'node:fs/promises'
      import { catalystProfiles } from 'scenelink'
      import { shout } from 'shout'
      const owned: string = await readFile(new URL('owned.txt', import.meta.url), 'utf8')
      export const allowEmote = ({ emote }) => emote === shout(owned)
      export const fetchProfile = catalystProfiles('http://127.0.0.1:1')`,
  })
  const { allowEmote } = await loadHooks(join(folder, 'hooks.ts'))

  expect(['wave', 'wave!'].map((emote) => allowEmote({ emote }))).toEqual([false, true])
})
