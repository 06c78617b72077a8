// Every address here is that of a server which the test has started on loopback.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { createKernel } from 'scenelink'
import { describe, expect, onTestFinished, test } from 'vitest'
import { WebSocketServer } from 'ws'
import { worldOf } from '../worlds.js'
import { PROBE, probe, SANDBOXES, steered } from './probe.js'

async function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost')
  const { method, headers } = request
  const body = await text(request)
  const location = searchParams.get('to') ?? request.url
  if (pathname === '/redirect') response.writeHead(Number(searchParams.get('status') ?? 302), { location }).end()
  else if (pathname === '/packed')
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('x'.repeat(1e5)))
  else if (pathname === '/missing') response.writeHead(404).end('not here')
  else if (pathname !== '/silent') response.setHeader('X-Kind', 'echo').end(JSON.stringify({ method, headers, body }))
}

/** Echoes requests and WebSocket messages, and keeps the connections that it was given. */
async function startServer() {
  const server = createServer(answer).listen(0, '127.0.0.1')
  const sockets = new WebSocketServer({ noServer: true })
  const connections = []
  server.on('connection', (connection) => connections.push(connection))
  server.on('upgrade', (request, socket, head) => {
    const to = new URL(request.url, 'http://localhost').searchParams.get('to')
    if (to) return socket.end(`HTTP/1.1 302 Found\r\nLocation: ${to}\r\n\r\n`)
    sockets.handleUpgrade(request, socket, head, (peer) => {
      peer.on('error', () => {})
      peer.on('message', (data, binary) => {
        if (String(data) === 'bye') peer.close(4000, 'so long')
        else peer.send(String(data) === 'more' ? 'x'.repeat(2000) : data, { binary })
      })
    })
  })
  await once(server, 'listening')
  onTestFinished(() => {
    for (const connection of connections) connection.destroy()
    server.close()
  })
  const host = `127.0.0.1:${server.address().port}`
  return { host, http: `http://${host}`, ws: `ws://${host}`, connections }
}

/** The network takes real time, so this steps for as long as it has to. */
function online({ world, run, read, ...rest }) {
  const until = (expression) => world.until(() => nextTurn().then(() => read(expression)), { maxTicks: 1e6 })
  async function outcome(expression) {
    await run(`
      my.outcome = undefined
      void (async () => ${expression})().catch(({ message }) => message).then((value) => (my.outcome = [value]))`)
    return (await until('my.outcome'))[0]
  }
  /** Everything that a socket tells its scene, up to its close. */
  const talk = (url, onOpen = '', onMessage = '') =>
    outcome(`new Promise((resolve) => {
      const socket = new WebSocket('${url}', ['chat'])
      const events = []
      socket.onopen = () => { events.push('open ' + socket.protocol); ${onOpen} }
      socket.onerror = ({ message }) => events.push('error ' + message)
      socket.addEventListener('message', ({ data }) => {
        events.push(data instanceof ArrayBuffer ? [...new Uint8Array(data)] : data)
        ${onMessage}
      })
      socket.onclose = ({ code, reason }) => resolve([...events, ['close', code, reason].join(' ').trim()])
    })`)
  return { world, run, until, outcome, talk, ...rest }
}

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  /** Two servers, of which the scene may reach the first. */
  async function setUp(limits = {}) {
    const [listed, unlisted] = await Promise.all([startServer(), startServer()])
    return { listed, unlisted, ...online(await probe({ ...chosen, limits, allowedHosts: [listed.host] })) }
  }

  test('the network is off by default, and the refusal says how to turn it on', async () => {
    const server = await startServer()
    const { scene, outcome, talk } = online(await probe(chosen))
    const refusal = `This scene may not reach ${server.host}. The operator can allow it with --allow-host ${server.host}, or "allowedHosts".`
    expect(await outcome(`fetch('${server.http}')`)).toBe(refusal)
    expect(await talk(server.ws)).toEqual([`error ${refusal}`, 'close 1006'])
    expect([server.connections.length, scene.logs]).toEqual([0, [refusal]])
  })

  test("one scene's list is not another's", async () => {
    const { host, http } = await startServer()
    const scenes = ['listed', 'other'].map((name) => ({ name, bundle: PROBE }))
    const world = await worldOf(scenes, { ...chosen, permissions: { listed: { allowedHosts: [host] } } })
    const status = (name) => online(steered(world, name)).outcome(`(await fetch('${http}')).status`)
    expect([await status('listed'), await status('other')]).toEqual([200, expect.stringContaining('may not reach')])
  })

  test('fetch sends a request and reads the response', async () => {
    const { listed, outcome } = await setUp()
    const options = `{ method: 'post', body: 'é', headers: { 'X-Mine': 'yes', Host: 'other.invalid' } }`
    expect(
      await outcome(
        `fetch('${listed.http}/echo', ${options}).then(async (it) => [it.ok, it.headers.get('X-Kind'), await it.json()])`,
      ),
    ).toMatchObject([true, 'echo', { method: 'POST', body: 'é', headers: { 'x-mine': 'yes', host: listed.host } }])
    expect(
      await outcome(
        `fetch('${listed.http}/missing').then(async (it) => [it.ok, it.status, it.headers.get('no'), await it.text()])`,
      ),
    ).toEqual([false, 404, null, 'not here'])
  })

  test('an unlisted host is not reached, whether by its spelling or by a redirect', async () => {
    const { listed, unlisted, outcome, talk } = await setUp()
    const redirects = [unlisted.http, `//${unlisted.host}`, `/redirect?to=${unlisted.http}`]
    const urls = [
      `http://${listed.host}@${unlisted.host}`,
      `${unlisted.http}#@${listed.host}`,
      ...redirects.map((to) => `${listed.http}/redirect?to=${to}`),
    ]
    for (const url of urls) expect(await outcome(`fetch('${url}')`)).toContain(`may not reach ${unlisted.host}`)
    for (const url of ['data:,text', '/echo', listed.ws, `${listed.http}/redirect?to=data:,text`])
      expect(await outcome(`fetch('${url}')`)).toContain('is not a full http:// or https:// address')
    expect(await talk(`${listed.ws}/?to=${unlisted.ws}`)).toEqual([expect.stringMatching(/^error .*302/), 'close 1006'])
    expect(unlisted.connections).toEqual([])
  })

  test('redirects between listed hosts go as in a browser, and credentials stay with their host', async () => {
    const [first, second] = await Promise.all([startServer(), startServer()])
    const { outcome } = online(
      await probe({ ...chosen, allowedHosts: [first.host, second.host], limits: { redirects: 3 } }),
    )
    const post = (query, more = '') =>
      `fetch('${first.http}/redirect?${query}', { method: 'POST', body: 'b', headers: { Authorization: 'key' }, ${more} })`
    const echo = async (query) => {
      const { method, body, headers } = await outcome(`(await ${post(query)}).json()`)
      return [method, body, headers.authorization]
    }
    expect(await echo('status=307&to=/echo')).toEqual(['POST', 'b', 'key'])
    expect(await echo(`status=302&to=${second.http}`)).toEqual(['GET', '', undefined])
    expect(await outcome(post(`to=${second.http}/echo`))).toMatchObject({
      redirected: true,
      url: `${second.http}/echo`,
    })
    expect(await outcome(post('to=/echo', `redirect: 'manual'`))).toMatchObject({ redirected: false, status: 302 })
    expect(await outcome(post('to=/echo', `redirect: 'error'`))).toContain('the request forbids that')
    expect(await outcome(post('status=307'))).toContain('"redirects" is 3')
  })

  test('fetch is bounded in size, time and number', async () => {
    const { listed, outcome } = await setUp({ networkBytes: 1000, connections: 2 })
    expect(await outcome(`fetch('${listed.http}/packed')`)).toContain('"networkBytes" is 1000')
    expect(await outcome(`fetch('${listed.http}/silent', { timeout: 20 })`)).toContain('its timeout is 20 ms')
    expect(await outcome(`Promise.all([1, 2, 3].map(() => fetch('${listed.http}/silent')))`)).toContain(
      '"connections" is 2',
    )
    const hasty = await setUp({ networkMs: 20 })
    expect(await hasty.outcome(`fetch('${hasty.listed.http}/silent')`)).toContain('"networkMs" is 20')
  })

  test('a WebSocket carries text and bytes in order, and either side can close it', async () => {
    const { listed, talk } = await setUp({ networkBytes: 1000, connections: 1 })
    const send = `socket.send('é'); socket.send(Uint8Array.of(1, 2, 3).subarray(1)); socket.send('bye')`
    expect(await talk(listed.ws, send)).toEqual(['open chat', 'é', [2, 3], 'close 4000 so long'])
    expect(await talk(listed.ws, `socket.send('a')`, `socket.close(4001, 'done')`)).toEqual([
      'open chat',
      'a',
      'close 4001 done',
    ])
    for (const tooLarge of [`socket.send('more')`, `socket.send('x'.repeat(2000))`])
      expect((await talk(listed.ws, tooLarge))[1]).toMatch(/^error .*"networkBytes" is 1000/)
  })

  test('connections end with their scene', async () => {
    const { listed, world, scene, run, until } = await setUp()
    await run(`fetch('${listed.http}/silent'); my.socket = new WebSocket('${listed.ws}')`)
    await until('my.socket.readyState === WebSocket.OPEN')
    await world.until(() => listed.connections.filter(({ bytesRead }) => bytesRead > 0).length === 2, { maxTicks: 1e6 })
    const closes = listed.connections.map((it) => new Promise((resolve) => it.once('close', resolve)))
    await scene.unload()
    expect(await Promise.all(closes)).toHaveLength(2)
  })
})

test('a host without a port allows any', async () => {
  const { http } = await startServer()
  const { outcome } = online(await probe({ allowedHosts: ['127.0.0.1'] }))
  expect(await outcome(`(await fetch('${http}')).status`)).toBe(200)
})

test.each(['', '*', 'https://host.invalid', 'host.invalid/path', 'host.invalid:70000'])(
  '%j is refused as an entry of the list',
  (entry) => expect(() => createKernel({ allowedHosts: [entry] })).toThrow(`${JSON.stringify(entry)} is not a host.`),
)
