import { get } from 'node:http'
import { connectPlayer, createIdentity, dialUrl } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { statusOfUpgrade } from '../renderer/kernels.js'
import { scene } from '../worlds.js'
import { hosting, playing, running } from './kernels.js'

/** Unlike `fetch`, it can set Host. */
function statusOfGet(url: string, headers: Record<string, string> = {}): Promise<number> {
  return new Promise((resolve, reject) => {
    get(url, { headers }, (response) => resolve(response.resume().statusCode)).on('error', reject)
  })
}

async function statuses({ page, url }, query: string, headers: Record<string, string> = {}) {
  return {
    page: await statusOfGet(page + query, headers),
    inspector: await statusOfUpgrade(`${url}/inspector${query}`, headers),
    pulse: await statusOfUpgrade(`${url}/pulse${query}`, headers),
    health: await statusOfGet(`${page}health${query}`, headers),
  }
}

const OPEN = { page: 200, inspector: 101, pulse: 101, health: 200 }
const refused = (status: number) => ({ page: status, inspector: status, pulse: status, health: 200 })

test('another site gets nothing but /health, by its Origin or its Host', async () => {
  const host = await running([])
  expect(await statuses(host, '', { origin: `http://127.0.0.1:${host.port}` })).toEqual(OPEN)
  expect(await statuses(host, '', { origin: 'https://site.example' })).toEqual(refused(403))
  expect(await statuses(host, '', { host: `site.example:${host.port}` })).toEqual(refused(403))
})

test('with a token, everything but /health needs it', async () => {
  const token = 'open sesame&+'
  const host = await running([], { token })
  expect(await statuses(host, '')).toEqual(refused(401))
  expect(await statuses(host, '?token=open')).toEqual(refused(401))
  expect(await statuses(host, `?token=${encodeURIComponent(token)}`)).toEqual(OPEN)
  expect(await statuses(host, '', { authorization: `Bearer ${token}`, host: 'kernel.example' })).toEqual(OPEN)
})

test('the page may load nothing and cannot be framed, and other paths and methods are refused', async () => {
  const { page, url } = await hosting([])
  const policy = (await fetch(page)).headers.get('content-security-policy')
  expect(policy.split('; ')).toEqual(expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'"]))
  expect(policy).not.toMatch(/'unsafe|\*|https?:/)
  expect((await fetch(page, { method: 'POST' })).status).toBe(405)
  expect(await statusOfGet(`${page}main.js`)).toBe(404)
  expect(await statusOfUpgrade(`${url}/nothing`)).toBe(404)
})

test('there is no room for a guest without a Pulse, nor for anybody past the limit', async () => {
  expect(await statusOfUpgrade(`${(await hosting([])).url}/pulse`)).toBe(503)
  const host = await running([], { limits: { renderers: 1 } })
  expect(await statuses(host, '')).toEqual(OPEN)
  expect(await statuses(host, '')).toMatchObject({ inspector: 503, pulse: 503 })
})

test("a guest is Pulse's to refuse, with Pulse's reason", async () => {
  const { url, pulse } = await running([])
  const identity = createIdentity()
  pulse.setBanned([identity.address])
  const player = connectPlayer({ dial: dialUrl(`${url}/pulse`), identity, position: { x: 8, y: 0, z: 8 } })
  onTestFinished(() => player.close())
  await expect(player.ready).rejects.toThrow('banned')
})

test("the play page has the viewer's policy, and nothing of the inspector", async () => {
  const { page, viewer } = await playing([])
  const [play, operators] = await Promise.all([fetch(page), fetch(viewer)])
  const policyOf = ({ headers }: Response) => headers.get('content-security-policy').replace(/'sha256-.*?'/g, '')
  const partsIn = async (response: Response) =>
    new Set((await response.text()).match(/InspectorService|Needs attention/g))

  expect(policyOf(play)).toBe(policyOf(operators))
  expect((await partsIn(operators)).size).toBe(2)
  expect((await partsIn(play)).size).toBe(0)
})

test('a player who gives no position starts in the first scene', async () => {
  const { players } = await playing([scene('far', '', { base: '50,-2', parcels: ['50,-2'] })])
  const player = await connectAsPlayer(players.url, { identity: createIdentity() })
  onTestFinished(() => player.close())

  expect(player.position).toEqual({ x: 808, y: 0, z: -24 })
  expect(player.scenes.map(({ name }) => name)).toContain('far')
})
