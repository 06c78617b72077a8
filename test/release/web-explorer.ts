// Decentraland's web explorer (Unity WebGL) in Chromium, with no GPU. No name but this machine's resolves.
import { once } from 'node:events'
import { createReadStream, existsSync } from 'node:fs'
import { createServer, request as forward } from 'node:http'
import { connect } from 'node:net'
import { extname, join } from 'node:path'
import { Authenticator } from '@dcl/crypto'
import { createUnsafeIdentity } from '@dcl/crypto/dist/crypto.js'
import { chromium } from 'playwright-core'
import { onTestFailed, onTestFinished } from 'vitest'
import { executablePath } from '../viewer/browser.js'

export const EXPLORER = '@dcl/explorer@1.0.164509-20240802172549.commit-fb95b9b'

const FRAME_MS = 110
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.wasm': 'application/wasm' }
const SERVICES = ['BUILDER_SERVER_URL', 'QUESTS_SERVER_URL', 'SOCIAL_SERVER_URL', 'ASSET_BUNDLES_DOMAIN']
const CHROMIUM_FLAGS = [
  ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--mute-audio', '--disable-quic', '--no-proxy-server'],
  ['--disable-background-networking', '--disable-component-update', '--disable-sync'],
  ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1'],
].flat()

const settingsAt = (origin: string) => ({
  // Without this flag the renderer crashes on the first CRDT call.
  '/feature-flags/explorer.json': { flags: { 'explorer-ecs7': true }, variants: {} },
  '/meta.json': {
    explorer: { minBuildNumber: 0, assetBundlesFetchUrl: origin },
    servers: { added: [], denied: [], contentWhitelist: [] },
    bannedUsers: {},
    synapseUrl: origin,
    socialServerUrl: origin,
    world: { pois: [] },
  },
})

/** The explorer takes its page's origin for the realm, so what is not the explorer's own is passed on to `realm`. */
async function servePage(packageFolder: string, realm: URL): Promise<string> {
  const server = createServer((request, response) => {
    const { method, headers, url } = request
    const { pathname, origin } = new URL(url, `http://${headers.host}`)
    const settings = settingsAt(origin)[pathname]
    if (settings) return response.setHeader('content-type', 'application/json').end(JSON.stringify(settings))

    const name = pathname === '/' ? 'preview.html' : /^\/@\/explorer\/(.+)/.exec(pathname)?.[1]
    if (name && existsSync(join(packageFolder, name))) {
      response.setHeader('content-type', TYPES[extname(name)] ?? 'application/octet-stream')
      return createReadStream(join(packageFolder, name)).pipe(response)
    }
    const forwarded = forward(realm.href.replace(/\/$/, '') + url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    request.pipe(forwarded.on('error', () => response.destroy()))
  })
  server.on('upgrade', ({ url, headers }, near) => {
    const far = connect(Number(realm.port), realm.hostname).on('error', () => near.destroy())
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    far.write(`GET ${url} HTTP/1.1\r\n${lines.join('')}\r\n`)
    near.on('error', () => far.destroy())
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://localhost:${server.address().port}`
}

/** Runs in the page. An EIP-1193 provider, with the two older calls that the explorer's libraries still make. */
function provideWallet() {
  class Provider {
    request = (call) => askWallet(call)
    sendAsync = async (call, reply) => reply(null, { jsonrpc: '2.0', id: call.id, result: await askWallet(call) })
    send = this.sendAsync
  }
  window.ethereum = new Provider()
}

/** Runs in the page. WebGL in software takes seconds for a frame, so the page skips all drawing until `picture` is called. */
function drawOnDemand(frameMs: number) {
  const waiting: ((png: string) => void)[] = []
  let drawnOn: HTMLCanvasElement | undefined
  const calls = WebGL2RenderingContext.prototype
  const apply = (draw, gl, args) => {
    if (waiting.length === 0) return
    drawnOn = gl.canvas
    Reflect.apply(draw, gl, args)
  }
  for (const name in calls)
    if (/^(draw(?!Buffers|ing)|clear$|blitFramebuffer)/.test(name)) calls[name] = new Proxy(calls[name], { apply })

  const schedule = window.requestAnimationFrame
  window.requestAnimationFrame = (callback) =>
    setTimeout(schedule, frameMs, (time) => {
      callback(time)
      // A canvas can be read only in the task that drew on it.
      if (drawnOn) for (const resolve of waiting.splice(0)) resolve(drawnOn.toDataURL())
      drawnOn = undefined
    })
  window.picture = () => new Promise((resolve) => waiting.push(resolve))
  window.passFrames = async (count) => {
    for (let done = 0; done < count; done++) await new Promise(requestAnimationFrame)
  }
}

/** Runs in the page. The primary colour of most of the picture's upper middle, which is above the player's head. */
async function colourAhead() {
  const image = await createImageBitmap(await (await fetch(await picture())).blob())
  const pen = new OffscreenCanvas(image.width, image.height).getContext('2d')
  pen.drawImage(image, 0, 0)
  const { data } = pen.getImageData(image.width * 0.4, image.height * 0.25, image.width * 0.2, image.height * 0.15)
  const isMostly = (channel) => {
    let count = 0
    for (let at = 0; at < data.length; at += 4)
      if ([0, 1, 2].every((other) => other === channel || data[at + channel] > 1.6 * data[at + other] + 20)) count++
    return count > data.length / 8
  }
  return ['red', 'green', 'blue'].find((_, channel) => isMostly(channel)) ?? 'another'
}

/** Opens the explorer at a realm, with a new wallet. It closes with the test, and prints its console if that fails. */
export async function openWebExplorer(packageFolder: string, realm: string, options = {}) {
  const { position = '0,0', viewport = { width: 480, height: 270 } } = options
  const wallet = createUnsafeIdentity()
  const address = wallet.address.toLowerCase()
  const origin = await servePage(packageFolder, new URL(realm))
  const browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS })
  onTestFinished(() => browser.close())
  const page = await browser.newPage({ viewport })
  const logs: string[] = []
  page.on('console', (message) => logs.push(message.text().slice(0, 300)))
  onTestFailed(() => console.log([...new Set(logs)].slice(-60).join('\n')))
  const traffic = { sent: 0, received: 0 }
  page.on('websocket', (socket) => {
    socket.on('framesent', ({ payload }) => (traffic.sent += payload.length))
    socket.on('framereceived', ({ payload }) => (traffic.received += payload.length))
  })

  const sign = (text: string) =>
    Authenticator.createSignature(
      wallet,
      text.replace(/^0x(.*)/, (_, hex) => Buffer.from(hex, 'hex').toString()),
    )
  const methods = {
    personal_sign: sign,
    eth_accounts: () => [address],
    eth_requestAccounts: () => [address],
    eth_chainId: () => '0x1',
    eth_getBalance: () => '0x0',
    net_version: () => '1',
  }
  await page.exposeFunction('askWallet', ({ method, params = [] }) => methods[method]?.(...params) ?? '0x')
  await page.addInitScript(provideWallet)
  await page.addInitScript(drawOnDemand, FRAME_MS)
  const flags = ['ENABLE_WEB3', 'ALLOW_SWIFT_SHADER', 'DISABLE_EMPTY_SCENES', `META_CONFIG_URL=${origin}/meta.json`]
  const query = [`position=${position}`, ...flags, ...SERVICES.map((name) => `${name}=${origin}`)]
  await page.goto(`${origin}/?${query.join('&')}`, { timeout: 0 })

  const frames = (count: number) => page.evaluate((count) => passFrames(count), count)
  let hasPointed = false
  return {
    address,
    page,
    logs,
    traffic,
    frames,
    colour: () => page.evaluate(colourAhead),
    png: async () => Buffer.from((await page.evaluate(() => picture())).split(',')[1], 'base64'),
    /** Clicks on what is straight ahead. The first click only locks the pointer. */
    async click() {
      // Once the pointer is locked, a move turns the camera.
      if (!hasPointed) await page.mouse.move(viewport.width / 2, viewport.height / 2)
      hasPointed = true
      await frames(3)
      await page.mouse.down()
      await frames(3)
      await page.mouse.up()
      await frames(3)
    },
  }
}
