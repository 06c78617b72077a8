// @module-tag external
// The settings, the proxy and the unit of docs/deploying.md, with only their paths, names and ports replaced.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, MAIN, scenelink, watched } from '../command.js'
import { blocksOf } from '../manual.js'
import { eventually } from '../pulse/stage.js'
import { need } from '../shared-folder.js'

const NGINX = '/usr/sbin/nginx'
const savedBy = (page) => blocksOf(new URL(`../../docs/${page}`, import.meta.url)).filter(({ path }) => path)
const [settings, unit, proxy] = savedBy('deploying.md').map(({ text }) => text)

/** Logs in twice from one address, and says what came of it. It claims to be forwarded for others. */
const CLIENT = `
  import { createIdentity } from 'scenelink/pulse'
  import { connectAsPlayer } from 'scenelink/renderer'
  import { WebSocket } from 'ws'
  const page = process.argv[1]
  const about = await (await fetch(page + 'about')).text()
  const player = await connectAsPlayer(page, { identity: createIdentity() })
  await player.pull()
  const second = new WebSocket(page + 'play', { headers: { 'x-forwarded-for': '192.0.2.1' } })
  const goodbye = await new Promise((resolve) => second.on('message', resolve))
  console.log(JSON.stringify({ about, scenes: player.scenes.map(({ name }) => name), goodbye: String(goodbye) }))`

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Two hosts: this one, and a network namespace. Without the right to make one, they are both this one's loopback. */
function hosts() {
  const name = `scenelink${process.pid % 10_000}`
  const ip = (words) => spawnSync('ip', words.split(' ')).status === 0
  if (!ip(`netns add ${name}`)) return { server: '127.0.0.1', clients: [[]] }
  onTestFinished(() => void ip(`netns delete ${name}`))
  const net = `198.18.${process.pid % 256}`
  const steps = [
    `link add ${name}a type veth peer name far netns ${name}`,
    `addr add ${net}.1/24 dev ${name}a`,
    `link set ${name}a up`,
    `-n ${name} addr add ${net}.2/24 dev far`,
    `-n ${name} link set far up`,
  ]
  expect(steps.filter((step) => !ip(step))).toEqual([])
  return { server: `${net}.1`, clients: [['ip', 'netns', 'exec', name], []] }
}

test('players of two addresses come in through nginx, over TLS and under a path', async (context) => {
  need(context, existsSync(NGINX), 'nginx is not installed (Debian: apt-get install nginx-light).')
  const { server, clients } = hosts()
  const [outer, inner] = [await freePort(), await freePort()]
  const folder = folderWith(Object.fromEntries(savedBy('tutorial.md').map(({ path, text }) => [path, text])))
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:${server}`
  execFileSync('openssl', [...request.split(' '), '-out', 'fullchain.pem', '-keyout', 'privkey.pem'], {
    cwd: folder,
    stdio: 'ignore',
  })
  const local = (text) =>
    text
      .replace(/\/etc\/letsencrypt\/live\/play.example.org|\/var\/lib\/scenelink/g, folder)
      .replace('listen 443', `listen ${server}:${outer}`)
      .replace('https://play.example.org', `https://${server}:${outer}`)
      .replace('7801', inner)
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${folder};`)
    .join('')
  writeFileSync(join(folder, 'world.json'), local(settings))
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {} http { access_log off; ${temporary} ${local(proxy)} }`,
  )

  const kernel = scenelink([
    'run',
    '--config',
    join(folder, 'world.json'),
    '--port',
    '0',
    '--limit',
    'playersPerAddress=1',
  ])
  const nginx = spawn(NGINX, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: 'inherit' })
  onTestFinished(() => void nginx.kill())
  const [, page] = await kernel.printed(/players come in at (\S+)/)
  await eventually(() => existsSync(join(folder, 'pid'))).toBe(true)

  // Each client stays, so the second gets in only if the kernel tells their addresses apart.
  for (const prefix of clients) {
    const [program, ...args] = [...prefix, process.execPath, '--input-type=module', '-e', CLIENT, page]
    const client = watched(
      spawn(program, args, { env: { ...process.env, NODE_EXTRA_CA_CERTS: join(folder, 'fullchain.pem') } }),
    )
    onTestFinished(() => void client.child.kill())
    const { about, scenes, goodbye } = JSON.parse((await client.printed(/^\{.*\}\n/))[0])
    expect([about, scenes, goodbye]).toEqual([
      expect.stringContaining(page),
      ['avatars', 'duel'],
      expect.stringContaining('playersPerAddress'),
    ])
  }
  expect(kernel.stdout).not.toMatch('X-Forwarded-For')
})

test('a forwarded address from anybody but a named proxy is ignored, with one warning', async () => {
  const scene = folderWith({ 'scene.json': { main: 'index.ts' }, 'index.ts': '' })
  const kernel = scenelink(['run', scene, '--port', '0', '--public-port', '0', '--proxy', '10.0.0.0/8'])
  const [, page] = await kernel.printed(/players come in at (\S+)/)
  for (const path of ['health', 'ready']) await fetch(page + path, { headers: { 'x-forwarded-for': '192.0.2.1' } })
  kernel.child.kill()
  expect((await kernel.ended()).stdout.match(/X-Forwarded-For from 127.0.0.1 is ignored/g)).toHaveLength(1)
})

test('systemd accepts the unit', (context) => {
  if (spawnSync('systemd-analyze', ['--version']).error) context.skip('systemd-analyze is not installed.')
  const folder = folderWith({ 'scenelink.service': unit.replace('/srv/world/node_modules/.bin/scenelink', MAIN) })
  const { status, stderr } = spawnSync('systemd-analyze', ['verify', join(folder, 'scenelink.service')], {
    encoding: 'utf8',
  })
  expect([status, stderr.includes('scenelink.service')]).toEqual([0, false])
})
