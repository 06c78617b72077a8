import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { connectPlayer, createIdentity, dialUrl, watchIsland } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { readSettingsFile } from '../../cli/options/settings-file.js'
import { folderWith, scenelink } from '../command.js'
import { at, eventually } from './stage.js'

const fileWith = (content) => join(folderWith({ 'pulse.json': content }), 'pulse.json')

async function pulse(args, env) {
  const run = scenelink(['pulse', ...args], { env })
  const [, udpUrl, url, port] = await run.printed(/(udp:\S+) and (ws:\S+:(\d+))\n/)
  return Object.assign(run, { udpUrl, url, port })
}

test('bots walk on a server that is set by a file, variables and flags, until it drains', async () => {
  const identity = createIdentity()
  const config = fileWith(
    JSON.stringify({ port: 0, listeners: [identity.address], serverId: 'file', drainMs: 3_600_000 }),
  )
  const env = { SCENELINK_PULSE_SERVER_ID: 'variable', SCENELINK_PULSE_DRAIN_MS: '3600000' }
  const server = await pulse(['--config', config, '--drain-ms', '100'], env)
  const status = []
  const island = watchIsland({
    dial: dialUrl(server.url),
    identity,
    serverId: 'variable',
    onStatus: (text) => status.push(text),
  })
  onTestFinished(() => island.close())

  const bots = scenelink(['bots', server.udpUrl, '--count', '3', '--from', '-10,5', '--server-id', 'variable'])
  await eventually(() => island.subjects.size).toBe(3)
  for (const { state } of island.subjects.values())
    expect([state.position.x >> 4, state.position.z >> 4]).toEqual([-10, 5])
  expect((await fetch(`http://127.0.0.1:${server.port}/health`)).status).toBe(200)

  bots.child.kill('SIGINT')
  await eventually(() => island.subjects.size).toBe(0)
  server.child.kill('SIGTERM')
  expect([await bots.exitCode, await server.exitCode]).toEqual([0, 0])
  await eventually(() => status[0]).toMatch(/shutting down/)
})

test('SIGHUP reads the ban list again, and a broken file leaves the server running', async () => {
  const config = fileWith('{ "port": 0 }')
  const server = await pulse(['--config', config])
  const status = []
  const player = connectPlayer({
    dial: dialUrl(server.udpUrl),
    position: at(1, 1),
    onStatus: (text) => status.push(text),
  })
  await player.ready

  writeFileSync(config, '{ "banned": ')
  server.child.kill('SIGHUP')
  await eventually(() => server.stderr).toMatch(/stays as it was/)
  writeFileSync(config, JSON.stringify({ banned: [player.address] }))
  server.child.kill('SIGHUP')

  await eventually(() => status).toEqual([expect.stringContaining('banned')])
})

test('a port in use and a refused bot are one line, and exit with 1', { tags: 'slow' }, async () => {
  const server = await pulse(['--port', '0', '--max-peers', '1'])
  const runs = [scenelink(['pulse', '--port', server.port]), scenelink(['bots', server.udpUrl, '--count', '2'])]

  expect(await Promise.all(runs.map(({ exitCode }) => exitCode))).toEqual([1, 1])
  expect(runs[0].stderr).toMatch(/^scenelink: .*the port is in use.*\n$/)
  expect(runs[1].stderr).toMatch(/^scenelink: .*the server is full.*\n$/)
})

test.each([
  [['pulse', '--port', '70000'], {}, '--port is 70000, but must be a whole number from 0 to 65535'],
  [['pulse', '--near-metres', '60'], {}, '--near-metres is 60, but must not exceed midMetres'],
  [
    ['pulse'],
    { SCENELINK_PULSE_SELF_MIRROR: 'maybe' },
    'SCENELINK_PULSE_SELF_MIRROR is "maybe", but must be true or false',
  ],
  [['pulse'], { SCENELINK_PULSE_PROT: '1' }, 'SCENELINK_PULSE_PROT is "1", but does not exist'],
  [['pulse', '--config', 'missing.json'], {}, 'missing.json cannot be read'],
  [['bots'], {}, 'URL'],
  [['bots', 'localhost'], {}, 'not a Pulse address'],
  [['bots', 'udp://127.0.0.1:1', '--to', '900,0'], {}, '--to is "900,0", but must be one parcel'],
])('%j with %j is one line, and exits with 2', { tags: 'slow' }, async (args, env, message) => {
  const run = scenelink(args, { env })

  expect(await run.exitCode).toBe(2)
  expect(run.stderr.trim().split('\n')).toEqual([expect.stringContaining(message)])
})

test.each([
  ['a byte order mark, comments and a trailing comma', '\ufeff{\r\n// the port\r\n"port": 1,\r\n}'],
  ['UTF-16', Buffer.from('\ufeff{ "port": 1 }', 'utf16le')],
])('a settings file may have %s', (_, content) => {
  expect([...readSettingsFile(fileWith(content))]).toEqual([['port', 1]])
})

test.each([
  ['{\n"port": 1\n"host": "a" }', /line 3, .*comma expected/],
  ['{ "banned": [],\n"banned": 1 }', /line 2, .*"banned" is given twice/],
  ['[]', /one JSON object/],
])('the settings file %j is refused', (content, error) => {
  expect(() => readSettingsFile(fileWith(content))).toThrow(error)
})
