import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { createServer } from 'node:tls'
import { nkeys } from '@nats-io/transport-node'
import { createKernel } from 'scenelink'
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { RunView } from '../../dist/cli/status/run-view.js'
import { openKernel } from '../../dist/kernel/kernel.js'
import { folderOf, folderWith, scenelink } from '../command.js'
import { eventually } from '../pulse/stage.js'
import { need } from '../shared-folder.js'
import { needNats, startNats } from './nats-server.js'

const EMPTY = { name: 'empty', source: 'export function main() {}' }

async function serverWith(config) {
  const server = await startNats(config)
  onTestFinished(() => server.close())
  return server
}

function kernelOn(nats) {
  const kernel = createKernel({ threads: 0, nats })
  onTestFinished(() => kernel.close())
  return kernel
}

/** Two kernels with these options are in one world if the second is refused the first one's scene name. */
async function expectToMeet(nats) {
  await kernelOn({ ...nats, name: 'first' }).load(EMPTY)
  await expect(kernelOn(nats).load(EMPTY)).rejects.toThrow('already runs on the kernel "first"')
}

/** A JWT as NATS signs them. */
function jwt(issuer, subject, nats) {
  const encode = (value) =>
    Buffer.from(value instanceof Uint8Array ? value : JSON.stringify(value)).toString('base64url')
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } }
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`
  return `${signed}.${encode(issuer.sign(Buffer.from(signed)))}`
}

describe('with a real server', { tags: 'external' }, () => {
  beforeEach((context) => needNats(context))

  test("a login needs the world's subjects and no others, and a wrong password is not repeated", async () => {
    const subjects = '"scenelink.main.>"'
    const permissions = `{ publish: ${subjects}, subscribe: ${subjects} }`
    const { port } = await serverWith(
      `authorization { users: [{ user: kernel, password: "p@ss,/word", permissions: ${permissions} }] }`,
    )
    const servers = `nats://kernel:${encodeURIComponent('p@ss,/word')}@127.0.0.1:${port}`
    await expectToMeet({ servers })
    await expect(kernelOn({ servers, world: 'other' }).ready).rejects.toThrow(
      'publish and subscribe to "scenelink.other.>"',
    )
    await expect(kernelOn({ servers: `nats://kernel:hunter2@127.0.0.1:${port}` }).load(EMPTY)).rejects.toThrow(
      new RegExp(`^Cannot join the world "main" through NATS at 127.0.0.1:${port}: Authorization Violation.$`),
    )
  })

  test('a token goes in the address', async () => {
    const { port } = await serverWith('authorization { token: "open-sesame" }')
    await expectToMeet({ servers: `open-sesame@127.0.0.1:${port}` })
  })

  test('an NKey seed or a .creds file is read, however it was saved', async () => {
    const [operator, account, user] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createUser()]
    const seed = Buffer.from(user.getSeed()).toString()
    const unlimited = { subs: -1, data: -1, payload: -1 }
    const creds = [
      [
        '-----BEGIN NATS USER JWT-----',
        jwt(account, user, { type: 'user', ...unlimited }),
        '------END NATS USER JWT------',
      ],
      ['', '-----BEGIN USER NKEY SEED-----', seed, '------END USER NKEY SEED------'],
    ].flat()
    const folder = folderWith({
      'user.nk': `${seed}\n`,
      'user.creds': `\ufeff${creds.join('\r\n')}`,
      'notes.txt': 'hello',
    })

    const byKey = await serverWith(`authorization { users: [{ nkey: ${user.getPublicKey()} }] }`)
    await expectToMeet({ servers: byKey.url, credentialsFile: join(folder, 'user.nk') })
    const accountJwt = jwt(operator, account, { type: 'account', limits: { ...unlimited, conn: -1 } })
    const byJwt = await serverWith(`
      operator: "${jwt(operator, operator, { type: 'operator' })}"
      resolver: MEMORY
      resolver_preload: { ${account.getPublicKey()}: "${accountJwt}" }`)
    await expectToMeet({ servers: byJwt.url, credentialsFile: join(folder, 'user.creds') })

    const readyWith = (file) => kernelOn({ servers: byJwt.url, credentialsFile: join(folder, file) }).ready
    await expect(readyWith('notes.txt')).rejects.toThrow('notes.txt is neither a .creds file nor an NKey seed')
    await expect(readyWith('absent')).rejects.toThrow('absent cannot be read (ENOENT)')
  })

  test('a kernel comes back with rotated credentials, and after a permission is given back', async () => {
    const [first, second] = [nkeys.createUser(), nkeys.createUser()]
    const configOf = (user, subjects) =>
      `authorization { users: [{ nkey: ${user.getPublicKey()}, permissions: { subscribe: "${subjects}" } }] }`
    const server = await serverWith(configOf(first, '>'))
    const credentialsFile = join(folderWith({ 'user.nk': first.getSeed() }), 'user.nk')
    const said = []
    await kernelOn({ servers: server.url, credentialsFile, name: 'first', onStatus: (text) => said.push(text) }).load(
      EMPTY,
    )

    await server.kill()
    writeFileSync(credentialsFile, second.getSeed())
    await server.start(configOf(second, 'nothing'))
    await eventually(() => said.join('\n')).toMatch(
      /connected again.*Let it publish and subscribe to "scenelink.main.>"/s,
    )
    await server.kill()
    await server.start(configOf(second, '>'))

    const other = kernelOn({ servers: server.url, credentialsFile, name: 'second' })
    await other.ready
    await eventually(() => said.at(-1)).toMatch('"second"')
    await expect(other.load(EMPTY)).rejects.toThrow('already runs on the kernel "first"')
  })

  test('the status marks a writable mirror of a scene on another kernel', async () => {
    const { url } = await serverWith('')
    const cwd = folderWith({
      'owner/scene.json': {
        main: 'index.ts',
        scenelink: { share: [{ components: ['core::Transform'], writable: ['core::Transform'] }] },
      },
      'owner/index.ts': '',
      'writer/scene.json': { main: 'index.ts' },
      'writer/index.ts': `import { requestEntities } from 'scenelink/scene'; requestEntities({ scene: 'owner', mode: 'write', timeoutMs: 1e6 })`,
    })
    const owner = kernelOn({ servers: url })
    await owner.load(join(cwd, 'owner'))
    owner.start()
    const { kernel, world, meter } = openKernel({ threads: 0, nats: { servers: url } })
    onTestFinished(() => kernel.close())
    const view = new RunView(world, meter, '', undefined)
    await kernel.load(join(cwd, 'writer'))
    kernel.start()
    await eventually(() => JSON.stringify(view.lines(120, 20))).toMatch('owner (rw)')
  })

  test('TLS checks both sides, and tls:// never falls back to plain text', async (context) => {
    need(context, !spawnSync('openssl', ['version']).error, 'openssl is not installed.')
    const folder = folderWith()
    const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')]
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
    execFileSync('openssl', [...request.split(' '), '-out', certFile, '-keyout', keyFile], { stdio: 'ignore' })
    const { port } = await serverWith(
      `tls { cert_file: "${certFile}", key_file: "${keyFile}", ca_file: "${certFile}", verify: true, timeout: 60 }`,
    )
    const servers = `tls://127.0.0.1:${port}`
    const caFile = join(folder, 'from-windows.pem')
    writeFileSync(caFile, `\ufeff${readFileSync(certFile, 'utf8').replaceAll('\n', '\r\n')}`)

    await expectToMeet({ servers, tls: { caFile, certFile, keyFile } })
    await expect(kernelOn({ servers, tls: { certFile, keyFile } }).ready).rejects.toThrow("the server's authority")
    const swapped = { caFile, certFile: keyFile, keyFile: certFile }
    await expect(kernelOn({ servers, tls: swapped }).ready).rejects.toThrow('have to be PEM files')
    await expect(
      kernelOn({ servers: `tls://localhost:${port}`, tls: { caFile, certFile, keyFile } }).ready,
    ).rejects.toThrow('does not match')
    const plain = await serverWith('')
    // Debian's server cannot begin with TLS, so a front does that for it, and amends its greeting.
    const front = createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, (socket) => {
      const back = connect(plain.port, '127.0.0.1').once('data', (greeting) => {
        socket.write(String(greeting).replace('{', '{"tls_required":true,'))
        pipeline(socket, back, socket, () => {})
      })
    })
    onTestFinished(() => void front.close())
    await once(front.listen(0, '127.0.0.1'), 'listening')
    await expectToMeet({ servers: `127.0.0.1:${front.address().port}`, tls: { caFile }, tlsFirst: true })
    await expect(kernelOn({ servers: `tls://127.0.0.1:${plain.port}` }).ready).rejects.toThrow(/tls/i)
  })

  test('the command fails where no server answers, and where its scene runs already', async () => {
    const server = await serverWith('')
    const scene = folderOf('empty', { 'scene.json': { main: 'index.ts' }, 'index.ts': EMPTY.source })
    const run = () =>
      scenelink(['run', scene, '--port', '0', '--world', 'town'], { env: { SCENELINK_NATS: server.url } }).ended()
    const first = kernelOn({ servers: server.url, world: 'town', name: 'first' })
    await first.load(EMPTY)
    expect(await run()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already runs on the kernel "first"'),
    })
    await first.close()
    await server.kill()
    expect(await run()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Cannot join the world "town".*refused/),
    })
  })
})

test.each([
  [{ servers: 'http://127.0.0.1:1' }, 'an address looks like nats://host:4222'],
  [{ servers: '' }, 'an address looks like'],
  [{ servers: [] }, '"servers" must'],
  [{ servers: 'nats://a:100%@127.0.0.1:1' }, 'written as %25'],
  [{ servers: ['a:b@127.0.0.1:1', 'c:d@127.0.0.1:1'] }, 'different logins'],
  [{ world: ' ' }, '"world" must have 1 to 64 characters'],
  [{ staleMs: 5 }, '"staleMs" must be a whole number from 500'],
  [{ tls: { certFile: 'cert.pem' } }, 'a certificate and its key go together'],
  [{ wrold: 'x' }, 'wrold'],
])('the options %j are refused at once', (nats, message) => {
  expect(() => createKernel({ nats: { servers: '127.0.0.1:1', ...nats } })).toThrow(message)
})

test.each([
  ['--world town', '--world needs --nats'],
  ['--nats 127.0.0.1:1 --ticks 1', 'cannot be used with --nats'],
  ['--nats 127.0.0.1:1 --stale-ms soon', '--stale-ms must be a whole number'],
  ['--nats ws://user:hunter2@127.0.0.1:1', 'an address looks like'],
])('run %s is wrong usage', { tags: 'slow' }, async (flags, message) => {
  const { code, stderr } = await scenelink(['run', ...flags.split(' ')]).ended()
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)])
  expect(stderr).not.toContain('hunter2')
})
