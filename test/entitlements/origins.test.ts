import { exportJWK, generateKeyPair, importJWK, jwtVerify, SignJWT, UnsecuredJWT } from 'jose'
import { createPulseServer, createTicketSigner } from 'scenelink/pulse'
import { describe, expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { at, createStage } from '../pulse/stage.js'
import { bytesOf, KINDS, ownedBy, ticketStage } from './stage.js'

describe.each(KINDS)('a %s ticket', (kind) => {
  test("gives the player the lobby's entitlement", async () => {
    const { server, owner } = await ticketStage()
    const { address, refusal } = await owner(kind)

    expect(refusal).toBeUndefined()
    expect(server.getPlayerEntitlement(address)).toEqual(ownedBy(address))
    expect(server.getPlayerEntitlement(address.toUpperCase())).toEqual(ownedBy(address))
  })

  test("is refused when it is someone else's, and still admits its own wallet", async () => {
    const { server, lobby, enter, newIdentity } = await ticketStage()
    const [holder, other] = [newIdentity(), newIdentity()]
    const ticket = await lobby.getTicket(kind, holder.address)

    expect((await enter(other, ticket)).refusal).toMatch('The ticket is for another wallet')
    expect(server.getPlayerEntitlement(other.address)).toBeUndefined()
    expect((await enter(holder, ticket)).refusal).toBeUndefined()
  })

  test('is refused the second time, and the first connection stays', async () => {
    const { server, owner, enter } = await ticketStage()
    const { identity, ticket } = await owner(kind)

    expect((await enter(identity, ticket)).refusal).toMatch('The ticket was used before')
    expect(server.counters).toMatchObject({ activePeers: 1, ticketRefused: 1, entitlementsHeld: 1 })
  })

  test('is refused once it has expired', async () => {
    const { clock, lobby, enter, newIdentity } = await ticketStage()
    const identity = newIdentity()
    const ticket = await lobby.getTicket(kind, identity.address)
    clock.advance(61_000)

    expect((await enter(identity, ticket)).refusal).toMatch('The ticket has expired')
  })

  test('is refused when it was altered', async () => {
    const { lobby, enter, newIdentity } = await ticketStage()
    const identity = newIdentity()
    const ticket = await lobby.getTicket(kind, identity.address)
    const altered = ticket.slice(0, 25) + (ticket[25] === 'A' ? 'B' : 'A') + ticket.slice(26)

    expect((await enter(identity, altered)).refusal).toMatch(/not known to the lobby|not signed by a lobby/)
  })

  test('is not used up by a handshake that fails for another reason', async () => {
    const { server, lobby, enter, newIdentity } = await ticketStage()
    const identity = newIdentity()
    const ticket = await lobby.getTicket(kind, identity.address)
    server.setBanned([identity.address])
    expect((await enter(identity, ticket)).refusal).toMatch('banned')

    server.setBanned([])
    expect((await enter(identity, ticket)).refusal).toBeUndefined()
  })
})

describe('without a ticket', () => {
  test('a player is a guest, or is refused where tickets are required', async () => {
    const open = await ticketStage()
    const guest = await open.enter(open.newIdentity())
    expect([guest.refusal, open.server.getPlayerEntitlement(guest.address)]).toEqual([undefined, undefined])

    const closed = await ticketStage({ ticketRequired: true })
    expect((await closed.enter(closed.newIdentity())).refusal).toMatch('The ticket is missing')
    await closed.read().ready
  })

  test('a server without a lobby ignores tickets', async () => {
    const { server, join } = createStage()
    const player = join(at(8, 8), { ticket: 'anything' })

    await player.ready
    expect(server.getPlayerEntitlement(player.address)).toBeUndefined()
  })

  test.each([
    ['not JSON', true],
    ['null', true],
    ['{"entitlement":"AQ=="}', true],
    ['{"ticket":7}', false],
    ['{"ticket":""}', false],
  ])('the metadata %s gives no entitlement', async (metadata, success) => {
    const { server, clock, connectRaw, newIdentity } = await ticketStage()
    const raw = connectRaw()
    raw.send('handshake', { authChain: newIdentity().signHandshake({ metadata }) })
    clock.advance(100)

    expect(raw.all('handshake')).toMatchObject([{ success }])
    expect(server.counters.entitlementsHeld).toBe(0)
  })
})

describe('signed tickets are JSON Web Tokens', () => {
  async function joseLobby(settings = {}) {
    const { publicKey, privateKey } = await generateKeyPair('EdDSA')
    const key = Buffer.from((await exportJWK(publicKey)).x, 'base64url').toString('hex')
    const stage = await ticketStage({ lobbyUrl: '', lobbyKeys: [key], ...settings })
    const identity = stage.newIdentity()
    const now = stage.clock.now() / 1000
    const claims = { sub: identity.address, exp: now + 60, jti: 'one', ent: 'AQID' }
    const sign = (more = {}) =>
      new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg: 'EdDSA' }).sign(privateKey)
    return { ...stage, identity, now, claims, key, sign }
  }

  test('one that a JWT library signed admits', async () => {
    const { server, enter, identity, sign } = await joseLobby({ serverId: 'east' })
    await enter(identity, await sign({ aud: ['west', 'east'], iss: 'a lobby' }), { serverId: 'east' })

    expect(server.getPlayerEntitlement(identity.address)).toEqual(Uint8Array.of(1, 2, 3))
  })

  test('a JWT library verifies ours', async () => {
    const signer = createTicketSigner()
    const address = `0x${'ab'.repeat(20)}`
    const x = Buffer.from(signer.publicKey, 'hex').toString('base64url')
    const key = await importJWK({ kty: 'OKP', crv: 'Ed25519', x }, 'EdDSA')
    const ticket = signer.sign({ address, entitlement: Uint8Array.of(1, 2, 3), serverId: 'east' })

    expect((await jwtVerify(ticket, key, { audience: 'east', subject: address })).payload.ent).toBe('AQID')
  })

  test('each faulty one is refused with its reason', async () => {
    const { enter, identity, now, claims, key, clock, sign } = await joseLobby()
    const stranger = createTicketSigner({ clock })
    const faults = [
      [await sign({ aud: 'east' }), 'is for another server'],
      [await sign({ nbf: now + 30 }), 'is not valid yet'],
      [await sign({ exp: now + 3600 }), 'lasts longer than 900 s'],
      [await sign({ exp: undefined }), 'lacks one of the claims'],
      [await sign({ jti: undefined }), 'lacks one of the claims'],
      [new UnsecuredJWT(claims).encode(), 'is not signed by a lobby'],
      [await new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(bytesOf(key)), 'is not signed by a lobby'],
      [stranger.sign({ address: identity.address, entitlement: bytesOf('all') }), 'is not signed by a lobby'],
    ]
    for (const [ticket, reason] of faults) expect((await enter(identity, ticket)).refusal).toMatch(reason)
  })

  test('a nonce is remembered for as long as its ticket lasts', async () => {
    const { clock, enter, identity, now, sign } = await joseLobby()
    const ticket = await sign({ exp: now + 900 })
    ;(await enter(identity, ticket)).close()
    clock.advance(899_000)

    expect((await enter(identity, ticket)).refusal).toMatch('was used before')
  })

  test('the largest fits a handshake, and a handshake past the limit is refused by the client', async () => {
    const serverId = 'x'.repeat(64)
    const { server, signer, enter, newIdentity } = await ticketStage({ serverId })
    const identity = newIdentity()
    const entitlement = new Uint8Array(512).fill(255)
    const ticket = () => signer.sign({ address: identity.address, entitlement, serverId })

    await enter(identity, ticket(), { serverId, realm: 'r'.repeat(255) })
    expect(server.getPlayerEntitlement(identity.address)).toEqual(entitlement)
    expect((await enter(identity, ticket(), { serverId, realm: '界'.repeat(255) })).refusal).toMatch('past 4096 bytes')
    expect(() => signer.sign({ address: identity.address, entitlement: new Uint8Array(513) })).toThrow('512 bytes')
  })
})

describe('a lobby that fails', () => {
  async function stageWithLobby(handle, settings = {}) {
    const lobby = await serveHttp(handle)
    return { ...(await ticketStage({ lobbyUrl: lobby.url, ...settings })), http: lobby }
  }
  const grant = ({ body }, entitlement = 'AQ==') => [200, { address: JSON.parse(body).address, entitlement }]

  test('by being down refuses the join', async () => {
    const { http, enter, newIdentity, statuses, server } = await stageWithLobby(() => {})
    http.close()

    expect((await enter(newIdentity(), 'abc')).refusal).toMatch('could not be reached (ECONNREFUSED)')
    expect(statuses).toEqual(['The lobby redeemed no ticket, because it could not be reached (ECONNREFUSED).'])
    expect(server.counters).toMatchObject({ lobbyFailed: 1, redeemsInFlight: 0, preAuthInFlight: 0 })
  })

  test.each([
    ['saying nothing', () => {}],
    ['never ending its answer', (_, response) => void response.writeHead(200).write('{')],
  ])('by %s refuses at the deadline', async (_, handle) => {
    const { enter, newIdentity } = await stageWithLobby(handle, { lobbyTimeoutMs: 50 })

    expect((await enter(newIdentity(), 'abc')).refusal).toMatch('did not answer within 50 ms')
  })

  test.each([
    ['status 500', () => [500, 'oops']],
    ['status 403', () => [403, '<h1>Forbidden</h1>']],
    ['status 307', () => [307, '', { location: '/elsewhere' }]],
    ['is not JSON', () => [200, '<html>']],
    ['is not JSON', (request) => grant(request, 'not base64!')],
    ['larger than 4000 bytes', (request) => grant(request, Buffer.alloc(4001).toString('base64'))],
    ['larger than 16384 bytes', () => [200, ' '.repeat(1_000_000)]],
    ['for another wallet', () => [200, { address: `0x${'1'.repeat(40)}`, entitlement: 'AQ==' }]],
  ])('with a wrong answer refuses: %s', async (reason, handle) => {
    const { enter, newIdentity, http } = await stageWithLobby(handle)

    expect((await enter(newIdentity(), 'abc')).refusal).toMatch(reason)
    expect(http.requests).toHaveLength(1)
  })

  test('by being slow holds up neither the tick nor other logins', async () => {
    let answer: () => void
    const slowly = (request) => new Promise((resolve) => (answer = () => resolve(grant(request))))
    const { join, owner, until, http, clock } = await stageWithLobby(slowly, { lobbyTimeoutMs: 20_000 })
    const waiting = join(at(8, 8), { ticket: 'abc' })
    await until(() => http.requests.length > 0)

    const [first, second] = [await owner('signed'), join(at(9, 9))]
    second.emote('wave')
    clock.advance(200)
    expect(first.log).toEqual([
      ['join', second.address],
      ['emote', second.address, 'wave'],
    ])

    answer()
    await until(() => first.subjects.has(waiting.address))
  })

  test('is left alone by a player who gave up, and cannot admit one who was banned meanwhile', async () => {
    let answer: () => void
    const slowly = (request) => new Promise((resolve) => (answer = () => resolve(grant(request))))
    const { server, join, until, http, statuses } = await stageWithLobby(slowly, { lobbyTimeoutMs: 20_000 })
    const leaver = join(at(8, 8), { ticket: 'abc' })
    await until(() => http.requests.length === 1)
    leaver.close()
    await until(() => server.counters.redeemsInFlight === 0)
    await http.requests[0].closed

    const banned = join(at(8, 8), { ticket: 'def' })
    await until(() => http.requests.length === 2)
    server.setBanned([banned.address])
    answer()
    await until(() => server.counters.activePeers === 0)

    await expect(banned.ready).rejects.toThrow('banned')
    expect([server.counters.entitlementsHeld, statuses]).toEqual([0, []])
  })
})

test.each([
  [{ lobbyUrl: 'ftp://127.0.0.1' }, '"lobbyUrl" must be an http'],
  [{ lobbyUrl: 'http://me:secret@127.0.0.1' }, 'without a user name'],
  [{ lobbyKeys: ['0'.repeat(64)] }, 'Ed25519 public key'],
  [{ ticketRequired: true }, 'needs lobbyUrl, lobbyKeys or the hook redeemTicket'],
  [{ entitlementReaders: [`0x${'1'.repeat(40)}`] }, 'must be among the listeners'],
  [{ lobbyUrl: 'http://127.0.0.1:1', hooks: { redeemTicket() {} } }, 'cannot be set beside'],
  [{ hooks: { allowEmote: true } }, 'must be a function'],
])('a server refuses to start with %j', (settings, message) => {
  expect(() => createPulseServer(settings)).toThrow(message)
})
