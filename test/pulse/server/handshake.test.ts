import { Authenticator } from '@dcl/crypto'
import { createUnsafeIdentity } from '@dcl/crypto/dist/crypto'
import { connectPlayer, createIdentity, createVirtualClock } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { at, CORNER, createStage, rawClient } from '../stage.js'

const HOUR_MS = 3_600_000

/** A chain made by Decentraland's own library. */
function officialChain(
  timestamp,
  { wallet = createUnsafeIdentity(), expiresAt = timestamp + HOUR_MS, path = '/' } = {},
) {
  const ephemeral = createUnsafeIdentity()
  const delegation = Authenticator.getEphemeralMessage(ephemeral.address, new Date(expiresAt))
  const authChain = [
    { type: 'SIGNER', payload: wallet.address, signature: '' },
    { type: 'ECDSA_EPHEMERAL', payload: delegation, signature: Authenticator.createSignature(wallet, delegation) },
  ]
  return Authenticator.signPayload({ ephemeralIdentity: ephemeral, authChain }, `connect:${path}:${timestamp}:{}`)
}

function headersOf(chain, timestamp) {
  const links = chain.map((link, index) => [`X-Identity-Auth-Chain-${index}`, JSON.stringify(link)])
  const headers = { ...Object.fromEntries(links), 'x-identity-timestamp': `${timestamp}`, 'x-identity-metadata': '{}' }
  return Buffer.from(JSON.stringify(headers))
}

function attempt({ connectRaw, clock }, authChain, initialState) {
  const raw = connectRaw()
  raw.send('handshake', { authChain, initialState })
  clock.advance(50)
  return { ...raw.all('handshake')[0], reason: raw.reason }
}

const ACCEPTED = { success: true }
const refused = (error, reason = 3) => ({ success: false, error: expect.stringMatching(error), reason })

test('chains made by @dcl/crypto are accepted, under their wallet in lower case', () => {
  const stage = createStage()
  const watcher = stage.join(at(1, 1))
  const now = stage.clock.now()
  const [delegating, direct] = [createUnsafeIdentity(), createUnsafeIdentity()]
  const text = `connect:/:${now}:{}`
  const chains = [
    officialChain(now, { wallet: delegating }),
    Authenticator.createSimpleAuthChain(text, direct.address, Authenticator.createSignature(direct, text)),
  ]

  for (const chain of chains)
    expect(attempt(stage, headersOf(chain, now), { state: CORNER, realm: 'main' })).toEqual(ACCEPTED)

  expect([...watcher.subjects.keys()]).toEqual([delegating, direct].map(({ address }) => address.toLowerCase()))
})

test('@dcl/crypto accepts our chains, and derives the same address from a key', async () => {
  const wallet = createUnsafeIdentity()
  const identity = createIdentity({ privateKey: wallet.privateKey })
  const headers = JSON.parse(Buffer.from(identity.signHandshake()).toString())
  const chain = [0, 1, 2].map((index) => JSON.parse(headers[`x-identity-auth-chain-${index}`]))

  const result = await Authenticator.validateSignature(`connect:/:${headers['x-identity-timestamp']}:{}`, chain, null)

  expect(result.ok).toBe(true)
  expect(identity.address).toBe(wallet.address.toLowerCase())
  expect(() => createIdentity({ privateKey: '0x12' })).toThrow(/64 hexadecimal digits/)
})

test.each([
  ["another's wallet", (chain, other) => [other[0], chain[1], chain[2]], /signature/],
  ["another's delegation", (chain, other) => [other[0], other[1], chain[2]], /signature/],
  ['no delegation', (chain) => [chain[0], chain[2]], /signature/],
  ['no signature', (chain) => [chain[0], chain[1], { ...chain[2], signature: '' }], /signature/],
  [
    'a signature of zeros',
    (chain) => [chain[0], { ...chain[1], signature: `0x${'0'.repeat(130)}` }, chain[2]],
    /signature/,
  ],
  [
    'a later expiry',
    (c) => [c[0], { ...c[1], payload: c[1].payload.replace('n: 2026', 'n: 2036') }, c[2]],
    /signature/,
  ],
  ['only a delegation', (chain) => chain.slice(0, 2), /last link/],
  ['only a signer', (chain) => chain.slice(0, 1), /2 to 4 links/],
  ['too many links', (chain) => [chain[0], chain[1], chain[1], chain[1], chain[2]], /2 to 4 links/],
  ['a contract wallet', (chain) => [chain[0], { ...chain[1], type: 'ECDSA_EIP_1654_EPHEMERAL' }, chain[2]], /contract/],
])('a chain with %s is refused', (_, forge, error) => {
  const stage = createStage()
  const now = stage.clock.now()

  expect(attempt(stage, headersOf(forge(officialChain(now), officialChain(now)), now))).toEqual(refused(error))
})

test('an expired key is refused', () => {
  const stage = createStage()
  const now = stage.clock.now()

  expect(attempt(stage, headersOf(officialChain(now, { expiresAt: now - 1 }), now))).toEqual(refused(/expired/))
})

test.each([
  [-60_001, refused(/within 60 s/)],
  [-60_000, ACCEPTED],
  [60_000, ACCEPTED],
  [60_001, refused(/within 60 s/)],
])('a timestamp that is off by %i ms', (offset, outcome) => {
  const stage = createStage()
  const timestamp = stage.clock.now() + offset

  expect(attempt(stage, headersOf(officialChain(timestamp), timestamp))).toEqual(outcome)
})

test('an old signature under a fresh timestamp is refused', () => {
  const stage = createStage()
  const now = stage.clock.now()

  expect(attempt(stage, headersOf(officialChain(now - 100_000), now))).toEqual(refused(/last link/))
})

test('a handshake never passes twice, even one signed a whole window ahead', () => {
  const stage = createStage()
  const authChain = createIdentity({ clock: createVirtualClock(stage.clock.now() + 60_000) }).signHandshake()
  expect(attempt(stage, authChain)).toEqual(ACCEPTED)

  stage.clock.advance(119_900)
  expect(attempt(stage, authChain)).toEqual(refused(/used before/, 14))
  stage.clock.advance(100)
  expect(attempt(stage, authChain)).toEqual(refused(/within 60 s/))
})

test('a full replay cache refuses until its entries expire', () => {
  const stage = createStage({ replayCacheSize: 1 })
  const logIn = () => attempt(stage, stage.newIdentity().signHandshake())

  expect([logIn(), logIn()]).toEqual([ACCEPTED, refused(/too many logins/, 6)])
  stage.clock.advance(120_000)
  expect(logIn()).toEqual(ACCEPTED)
})

test('a server with an id takes only handshakes signed for it', async () => {
  const stage = createStage({ serverId: 'pulse-1' })
  const now = stage.clock.now()

  expect(attempt(stage, headersOf(officialChain(now, { path: '/pulse-1' }), now))).toEqual(ACCEPTED)
  await stage.join(at(1, 1), { serverId: 'pulse-1' }).ready
  await expect(stage.join(at(1, 1), { serverId: 'pulse-2' }).ready).rejects.toThrow('connect:/pulse-1:')
  await expect(stage.join(at(1, 1)).ready).rejects.toThrow('connect:/pulse-1:')
})

test("a refused login does not end its wallet's connection", () => {
  const stage = createStage()
  const identity = stage.newIdentity()
  const first = stage.joinRaw(identity)

  expect(attempt(stage, identity.signHandshake(), { state: CORNER, realm: '' })).toEqual(refused(/realm/, 15))
  expect(first.reason).toBeUndefined()
})

test('what a client sends right behind its handshake counts', () => {
  const { join, connectRaw, newIdentity, clock } = createStage()
  const watcher = join(at(1, 1))
  const raw = connectRaw()

  raw.send('handshake', { authChain: newIdentity().signHandshake() })
  raw.send('teleport', { ...CORNER, realm: 'main' })
  clock.advance(50)

  expect(watcher.subjects.size).toBe(1)
})

test('ticks run between the handshakes of a burst', () => {
  // Here, as on a real clock, other timers that are due get their turn before a new one of no delay.
  const virtual = createVirtualClock()
  const clock = { ...virtual, after: (ms, callback) => virtual.after(Math.max(ms, 10), callback) }
  const { server, newIdentity } = createStage({ clock })
  const burst = Array.from({ length: 20 }, () => rawClient(server.dial))
  clock.advance(10)
  for (const raw of burst) raw.send('handshake', { authChain: newIdentity().signHandshake() })

  clock.advance(100)
  expect(server.counters).toMatchObject({ ticks: 2, preAuthInFlight: 11 })
  clock.advance(200)
  expect(server.counters).toMatchObject({ activePeers: 20, preAuthInFlight: 0 })
})

test('a client that finds the server busy with logins tries again', async () => {
  const { server, clock, random, newIdentity } = createStage({ preAuthBudget: 2 })
  const join = () => connectPlayer({ dial: server.dial, clock, random, identity: newIdentity(), position: at(1, 1) })
  const players = Array.from({ length: 5 }, join)

  clock.advance(2000)

  await Promise.all(players.map(({ ready }) => ready))
  expect(server.counters).toMatchObject({ activePeers: 5, preAuthRefused: 3 })
})
