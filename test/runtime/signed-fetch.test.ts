// Every address that is reached here is that of a server which the test has started on loopback.
import { createHash } from 'node:crypto'
import { Authenticator } from '@dcl/crypto'
import { createKernel } from 'scenelink'
import { createIdentity } from 'scenelink/pulse'
import { describe, expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { probe, SANDBOXES } from './probe.js'

const KEY = '11'.repeat(32)
const SIGNER = createIdentity({ privateKey: KEY }).address

/** Checks the headers as a server does, with Decentraland's own library. */
async function verified(method, path, headers) {
  const chain = [0, 1, 2].map((index) => JSON.parse(headers[`x-identity-auth-chain-${index}`]))
  const metadata = headers['x-identity-metadata']
  const payload = [method, path, headers['x-identity-timestamp'], metadata].join(':').toLowerCase()
  expect(await Authenticator.validateSignature(payload, chain, null)).toMatchObject({ ok: true })
  return { wallet: chain[0].payload, ...JSON.parse(metadata) }
}

async function signing(options, more = {}) {
  const { world, run, read, scene } = await probe(options, more)
  async function call(name, request) {
    await run(`system('SignedFetch').${name}(${JSON.stringify(request)}).catch(String).then((it) => (my.outcome = it))`)
    await world.settle()
    return read('my.outcome')
  }
  return { world, scene, call }
}

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test("a request is signed by the operator's key, for its scene and body, whatever headers the scene gives", async () => {
    const server = await serveHttp(() => [201, 'saved', { 'X-Rank': '4' }])
    const options = { ...chosen, signingKey: KEY, allowedHosts: [new URL(server.url).host] }
    const { world, call } = await signing(options, { base: '10,-5', parcels: ['10,-5'] })
    await world.playAs(await world.join())
    const headers = { 'X-Own': 'kept', 'X-Identity-Metadata': '{}', 'x-identity-auth-chain-3': '{}' }

    const response = await call('signedFetch', {
      url: `${server.url}/Scores?a=1`,
      init: { method: 'POST', body: '7', headers },
    })

    expect(response).toMatchObject({ ok: true, status: 201, body: 'saved', headers: { 'x-rank': '4' } })
    const [request] = server.requests
    expect([request.body, request.headers['x-own'], request.headers['x-identity-auth-chain-3']]).toEqual([
      '7',
      'kept',
      undefined,
    ])
    expect(world.kernel.signer).toBe(SIGNER)
    expect(await verified('POST', '/Scores', request.headers)).toMatchObject({
      wallet: SIGNER,
      signer: 'decentraland-kernel-scene',
      sceneId: 'urn:scenelink:scene:probe',
      parcel: '10,-5',
      hashPayload: createHash('sha256').update('7').digest('hex'),
    })
  })
})

test('getHeaders signs for an allowed host alone, and never a login to Pulse', async () => {
  const { world, call } = await signing({ allowedHosts: ['game.test'] })

  const { headers } = await call('getHeaders', { url: 'wss://game.test/room' })

  expect((await verified('GET', '/room', headers)).wallet).toBe(world.kernel.signer)
  expect(await call('getHeaders', { url: 'https://other.test/' })).toContain('--allow-host other.test')
  expect(await call('getHeaders', { url: 'https://game.test/', init: { method: 'connect' } })).toContain(
    '"method" must be',
  )
})

test('a signature does not follow a redirect to another origin', async () => {
  const other = await serveHttp(() => [200, 'ok'])
  const first = await serveHttp(() => [302, '', { location: other.url }])
  const { call } = await signing({ allowedHosts: [first, other].map(({ url }) => new URL(url).host) })

  expect(await call('signedFetch', { url: first.url })).toMatchObject({ body: 'ok' })
  expect(Object.keys(other.requests[0].headers).filter((name) => name.startsWith('x-identity'))).toEqual([])
})

test('a bad key is refused without being quoted', () => {
  expect(() => createKernel({ signingKey: 'secret' })).toThrow(/^The signing key is not a wallet key\.(?!.*secret)/)
})
