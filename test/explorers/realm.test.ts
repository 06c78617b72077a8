import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { WsSceneMessage } from '@dcl/protocol/out-js/decentraland/sdk/development/local_development.gen.js'
import { CID } from 'multiformats/cid'
import { describe, expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { folderOf, folderWith, scenelink } from '../command.js'
import { hosted, hosting } from './thin.js'

const BUNDLE = 'exports.onUpdate = () => {} // the secret rules'
const MANIFEST = { main: 'bin/game.js', scene: { base: '2,3', parcels: ['2,3', '3,3'] } }
const MODEL = '0123456789'

const hall = (files = {}, manifest = {}) =>
  folderOf('hall', {
    'scene.json': { ...MANIFEST, ...manifest },
    'bin/game.js': BUNDLE,
    'Art/Chair.glb': MODEL,
    ...files,
  })

/** Asks a realm as an explorer does. */
function clientOf(base: string) {
  const ask = (path: string, init?: RequestInit) => fetch(base + path, init)
  const post = (body: unknown) =>
    ask('/content/entities/active', { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) })
  const active = async (query: object) => (await post(query)).json()
  const entity = async (pointer = '2,3') => (await active({ pointers: [pointer] }))[0]
  const pathOf = async (name: string) =>
    `/content/contents/${(await entity()).content.find(({ file }) => file === name).hash}`
  const download = async (name: string, init?: RequestInit) => ask(await pathOf(name), init)
  return { base, ask, post, active, entity, pathOf, download, about: async () => (await ask('/about')).json() }
}

async function realmOf(scenes, options = {}, listening = {}) {
  const made = await hosting(scenes, options, { port: 0, ...listening })
  const base = `http://127.0.0.1:${made.port.port}`
  const warnings = []
  made.world.kernel.on('log', ({ text }) => warnings.push(text))
  return { ...made, ...clientOf(base), inWorld: clientOf(`${base}/world`), warnings }
}

async function reloadSocket(base: string) {
  const socket = new WebSocket(base.replace('http', 'ws'))
  onTestFinished(() => socket.terminate())
  const heard = []
  socket.on('message', (data, isBinary) =>
    heard.push(isBinary ? WsSceneMessage.decode(data).message : JSON.parse(data)),
  )
  await once(socket, 'open')
  return { socket, heard }
}

const updatesOf = (sceneId: string) => [
  { type: 'SCENE_UPDATE', payload: { sceneId, sceneType: 'scene' } },
  { $case: 'updateScene', updateScene: { sceneId } },
]
const answerOf = async (response: Response) => [response.status, await response.text()]
const filesOf = ({ content }) => content.map(({ file }) => file).sort()

describe('finding scenes', () => {
  test('in preview style an explorer finds each scene by its parcels, once', async () => {
    const { about, active, base } = await realmOf([hall(), hosted('yard')])
    expect(await about()).toMatchObject({
      acceptingUsers: true,
      content: { publicUrl: `${base}/content` },
      comms: { protocol: 'v3', fixedAdapter: 'offline:offline' },
      configurations: { realmName: 'scenelink', scenesUrn: [], localSceneParcels: ['2,3', '3,3', '0,0'] },
    })

    const found = await active({ pointers: ['2,3', '3,3', '9,9'] })
    expect(found).toMatchObject([{ type: 'scene', pointers: ['2,3', '3,3'], metadata: { scene: MANIFEST.scene } }])
    expect(await active({ ids: [found[0].id, 'unknown'] })).toEqual(found)
  })

  test('in world style it is given their addresses', async () => {
    const { inWorld } = await realmOf([hall()])
    const [urn] = (await inWorld.about()).configurations.scenesUrn
    const [, id, baseUrl] = /^urn:decentraland:entity:(\w+)\?=&baseUrl=(.+)$/.exec(urn)
    const entity = await (await fetch(baseUrl + id)).json()
    expect([entity.id, filesOf(entity)]).toEqual([id, ['art/chair.glb', 'bin/index.js', 'scene.json']])
    expect(await (await fetch(baseUrl + entity.content[0].hash)).text()).toBe(MODEL)
  })

  test('a portable scene is global, unless an explorer needs it to stand in', async () => {
    const portable = { name: 'hud', bundle: BUNDLE }
    const beside = (await (await realmOf([portable, hall()])).about()).configurations
    const alone = (await (await realmOf([portable])).about()).configurations
    expect([beside.globalScenesUrn.length, beside.localSceneParcels]).toEqual([1, ['2,3', '3,3']])
    expect([alone.globalScenesUrn.length, alone.localSceneParcels]).toEqual([0, ['0,0']])
  })

  test('of two scenes on a parcel the first is served, with one warning', async () => {
    const { entity, inWorld, world, warnings } = await realmOf([hall(), hosted('yard', '', '3,3')])
    const title = async () => (await entity('3,3')).metadata.display.title
    expect(await title()).toBe('hall')
    await world.scene('yard').reload()
    await inWorld.about()
    expect(warnings).toEqual([expect.stringContaining('"hall" has the parcel 3,3')])

    await world.kernel.unload('hall')
    expect(await title()).toBe('yard')
  })

  test('addresses come from --public-url, whose path a proxy may keep or strip, and never from Host', async () => {
    const { base, ask, download } = await realmOf([hall()], {}, { url: 'https://example.org/game/' })
    for (const path of ['/about', '/game/about'])
      expect((await (await ask(path)).json()).content.publicUrl).toBe('https://example.org/game/content')
    expect(await (await download('bin/index.js')).text()).toContain('"url":"wss://example.org/game"')
    await reloadSocket(`${base}/game`)

    const plain = await realmOf([hall()])
    const [response] = await once(get(`${plain.base}/about`, { headers: { host: 'example.org' } }), 'response')
    expect(JSON.parse(await text(response)).content.publicUrl).toBe(`${plain.base}/content`)
  })
})

describe('what is served', () => {
  test('media and the thin scene, and no code, data, hidden or ignored file', async () => {
    const outside = folderWith({ 'out.png': 'the secret outside' })
    const names = ['src/rules.ts', 'bin/game.js.map', 'answers.json', '.env', '.hidden/a.png', 'drafts/b.png']
    const secrets = Object.fromEntries([...names, 'node_modules/c.png'].map((name) => [name, `the secret ${name}`]))
    const scenelink = { roles: { 'the secret role': { players: [], can: [] } } }
    const folder = hall({ ...secrets, 'main.crdt': '', '.dclignore': 'drafts' }, { scenelink, key: 'the secret key' })
    symlinkSync(join(outside, 'out.png'), join(folder, 'out.png'))
    symlinkSync(outside, join(folder, 'outside'))
    symlinkSync(join(folder, '.env'), join(folder, 'env.png'))
    symlinkSync(join(folder, 'bin/game.js'), join(folder, 'code.png'))
    symlinkSync(folder, join(folder, 'Art/loop'))
    const { entity, ask, download, warnings } = await realmOf([folder])

    const files = filesOf(await entity())
    expect(files).toEqual(['art/chair.glb', 'bin/index.js', 'scene.json'])
    const answers = await Promise.all([ask('/scene.json'), ...files.map((file) => download(file))])
    for (const answer of answers) expect(await answer.text()).not.toContain('the secret')
    const named = warnings.map((warning) => /^Explorers do not get "(.*?)"/.exec(warning)[1])
    expect(named.sort()).toEqual(['code.png', 'env.png', 'out.png', 'outside/'])
  })

  test('an unknown hash or path gets 404, which any site may read', async () => {
    const { ask } = await realmOf([hall()])
    const ofBundle = CID.decode(Buffer.from(`01551220${createHash('sha256').update(BUNDLE).digest('hex')}`, 'hex'))
    const names = [ofBundle, '', 'Art%2FChair.glb', '..%2F..%2Fscene.json', '__proto__', '*']
    for (const path of [...names.map((it) => `/content/contents/${it}`), '/bin/game.js', '/lambdas/profiles']) {
      const { status, headers } = await ask(path)
      expect([path, status, headers.get('access-control-allow-origin')]).toEqual([path, 404, '*'])
    }
  })

  test('any site may ask, after a preflight too, and a wrong method is named', async () => {
    const { ask, post, download } = await realmOf([hall()])
    const preflight = await ask('/content/entities/active', { method: 'OPTIONS' })
    const others = [ask('/about', { method: 'HEAD' }), post({ pointers: [] }), download('art/chair.glb')]
    for (const { ok, headers } of [preflight, ...(await Promise.all(others))])
      expect([ok, headers.get('access-control-allow-origin')]).toEqual([true, '*'])
    expect(Object.fromEntries(preflight.headers)).toMatchObject({
      'access-control-allow-methods': 'POST',
      'access-control-allow-headers': '*',
    })
    expect(await answerOf(await ask('/content/entities/active'))).toEqual([405, 'Use POST.\n'])
  })

  test("a file's hash is its content's, and it is cached for good", async () => {
    const { ask, pathOf, download, entity } = await realmOf([hall()])
    const { digest } = CID.parse((await pathOf('art/chair.glb')).split('/').at(-1)).multihash
    expect(Buffer.from(digest)).toEqual(createHash('sha256').update(MODEL).digest())
    const { headers } = await download('art/chair.glb')
    expect(headers.get('cache-control')).toContain('immutable')
    const again = await download('art/chair.glb', { headers: { 'if-none-match': headers.get('etag') } })
    expect(await answerOf(again)).toEqual([304, ''])

    for (const path of ['/about', `/content/contents/${(await entity()).id}`])
      expect((await ask(path)).headers.get('cache-control')).toBe('no-store')
  })

  test.each([
    ['bytes=2-4', 206, '234'],
    ['bytes=-2', 206, '89'],
    ['bytes=8-99', 206, '89'],
    ['bytes=0-1,5-6', 200, MODEL],
    ['pages', 200, MODEL],
    ['bytes=10-', 416, 'The file has 10 bytes.\n'],
  ])('the range %s', async (range, status, body) => {
    const { download } = await realmOf([hall()])
    expect(await answerOf(await download('art/chair.glb', { headers: { range } }))).toEqual([status, body])
  })

  test('a file that has changed or gone is never served under its former hash', async () => {
    const folder = hall({ 'twin.glb': MODEL, 'empty.png': '' })
    const { ask, pathOf, download, entity } = await realmOf([folder])
    const former = await pathOf('twin.glb')
    writeFileSync(join(folder, 'twin.glb'), 'changed')
    expect(await answerOf(await ask(former))).toEqual([200, MODEL])
    expect(await answerOf(await download('twin.glb'))).toEqual([200, 'changed'])

    rmSync(join(folder, 'Art'), { recursive: true })
    expect((await ask(former)).status).toBe(404)
    expect(filesOf(await entity())).not.toContain('art/chair.glb')
    expect(await answerOf(await download('empty.png'))).toEqual([200, ''])
  })

  test('of two paths that differ in case alone, one is served and the other named', async () => {
    const { download, warnings } = await realmOf([hall({ 'art/chair.glb': 'other' })])
    expect(await (await download('art/chair.glb')).text()).toBe(MODEL)
    expect(warnings).toEqual([expect.stringContaining('"art/chair.glb", which they cannot tell from "Art/Chair.glb"')])
  })
})

describe('logging in', () => {
  const SOURCE = `
    import { engine, TextShape } from '@dcl/sdk/ecs'
    TextShape.create(engine.addEntity(), { text: 'hello' })`

  test.each(['preview', 'world'])(
    'the script that is served in %s style gets in, also once its files change',
    async (style) => {
      const folder = hall({ 'index.ts': SOURCE }, { main: 'index.ts' })
      const realm = await realmOf([folder])
      const { entity, download } = style === 'world' ? realm.inWorld : realm
      const [{ id }, script] = [await entity(), await (await download('bin/index.js')).text()]
      writeFileSync(join(folder, 'new.png'), '')
      await realm.world.scene('hall').reload()
      expect((await entity()).id === id).toBe(style === 'preview')

      expect((await realm.enter('hall', { script, sceneId: id })).texts()).toEqual(['hello'])
    },
  )

  test.each(['preview', 'world'])("another scene's id in %s style is refused", async (style) => {
    const realm = await realmOf([hosted('hall'), hosted('yard', '', '1,0')])
    const { id } = await (style === 'world' ? realm.inWorld : realm).entity('1,0')
    const ada = await realm.start('hall', { sceneId: id })
    await realm.until(ada.notice).toContain('The proof is from another scene')
    expect(realm.players()).toEqual([])
  })
})

describe('hot reload', () => {
  test('names a scene whose files have changed or that has gone, and not one with only new code', async () => {
    const folder = hall()
    const { base, entity, world, download } = await realmOf([folder, hosted('yard')])
    const { heard } = await reloadSocket(base)
    const ids = [(await entity()).id, (await entity('0,0')).id]

    await world.kernel.reload('yard', hosted('yard', `write(first, 'new code')`))
    writeFileSync(join(folder, 'Art/Chair.glb'), 'a new chair')
    await world.scene('hall').reload()
    await expect.poll(() => heard, { timeout: 20_000 }).toEqual(updatesOf(ids[0]))
    expect(await (await download('art/chair.glb')).text()).toBe('a new chair')

    await world.kernel.unload('yard')
    await expect.poll(() => heard, { timeout: 20_000 }).toEqual(ids.flatMap(updatesOf))
  })

  test('the command prints a way in for each explorer, and with --watch announces a new image', async () => {
    const folder = hall()
    const run = scenelink([
      'run',
      folder,
      '--watch',
      '--trusted',
      '--threads',
      '0',
      '--port',
      '0',
      '--public-port',
      '0',
    ])
    const [, base] = await run.printed(/headless client: +--realm=(\S+)/)
    for (const way of [
      `decentraland://realm=${base}&position=2,3&local-scene=true`,
      `--server ${base} --location 2,3 --preview`,
      `decentraland://open?preview=${base}&position=2,3`,
    ])
      expect(run.stdout + run.stderr).toContain(way)

    const { heard } = await reloadSocket(base)
    const { entity } = clientOf(base)
    const { id } = await entity()
    writeFileSync(join(folder, 'new.png'), '')
    await expect.poll(() => heard, { timeout: 60_000 }).toEqual(updatesOf(id))
    expect(filesOf(await entity())).toContain('new.png')
  })
})

describe('limits', () => {
  test.each([
    ['not JSON', '{', 400, 'Send { "pointers"'],
    ['neither key', {}, 400, 'Send { "pointers"'],
    ['both keys', { pointers: [], ids: [] }, 400, 'Send { "pointers"'],
    ['numbers', { pointers: [1] }, 400, 'Send { "pointers"'],
    ['too many parcels', { pointers: Array(16_385).fill('0,0') }, 400, '"realmPointers"'],
    ['too many bytes', ' '.repeat(300_000), 413, '"realmRequestBytes"'],
  ])('a request for entities with %s is refused', async (_, body, status, reason) => {
    const { post } = await realmOf([hall()])
    expect(await answerOf(await post(body))).toEqual([status, expect.stringContaining(reason)])
  })

  test.each([
    ['realmRequests', 503],
    ['realmRequestsPerAddress', 429],
  ])('past %s a request gets %i, until one ends', async (limit, status) => {
    const { ask, port } = await realmOf([hall()], { limits: { [limit]: 1 } })
    const unfinished = connect(port.port, '127.0.0.1')
    onTestFinished(() => void unfinished.destroy())
    unfinished.write(
      'POST /content/entities/active HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\nexpect: 100-continue\r\n\r\n',
    )
    await once(unfinished, 'data')
    expect(await answerOf(await ask('/about'))).toEqual([status, expect.stringContaining(`"${limit}"`)])
    expect((await ask('/health')).status).toBe(200)

    unfinished.destroy()
    await expect.poll(async () => (await ask('/about')).status, { timeout: 20_000 }).toBe(200)
  })

  test('a download that stands still is cut, and frees its place', async () => {
    const limits = { realmRequests: 1, silenceMs: 300 }
    const { ask, base, pathOf } = await realmOf([hall({ 'film.mp4': new Uint8Array(24e6) })], { limits })
    const [response] = await once(get(base + (await pathOf('film.mp4'))), 'response')
    await expect.poll(async () => (await ask('/about')).status, { timeout: 20_000 }).toBe(200)
    await expect(text(response)).rejects.toThrow('aborted')
  })

  test('files past realmFiles or fileBytes are left out, with a warning', async () => {
    const folder = hall({ 'a.png': 'x'.repeat(2000), 'y.png': '', 'z.png': '' })
    const { entity, warnings } = await realmOf([folder], { limits: { realmFiles: 6, fileBytes: 1000 } })
    expect(filesOf(await entity())).toEqual(['art/chair.glb', 'bin/index.js', 'scene.json', 'y.png'])
    expect(warnings).toEqual([expect.stringContaining('"realmFiles"'), expect.stringContaining('"fileBytes"')])
  })

  test('a hot reload socket past reloadSockets is told so', async () => {
    const { base } = await realmOf([hall()], { limits: { reloadSockets: 1 } })
    await reloadSocket(base)
    const [code, reason] = await once(new WebSocket(base.replace('http', 'ws')), 'close')
    expect([code, String(reason)]).toEqual([1013, expect.stringContaining('"reloadSockets"')])
  })
})
