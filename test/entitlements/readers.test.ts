import { createTicketSigner } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { EntitlementFeed } from '../../proto/generated/scenelink/entitlements.js'
import { KINDS, ownedBy, tapped, ticketStage } from './stage.js'

test.each(KINDS)(
  'a reader that connects or reconnects after a %s ticket has expired has the entitlement by the join',
  async (kind) => {
    const { clock, dial, owner, read } = await ticketStage()
    const { address } = await owner(kind)
    clock.advance(120_000)

    const line = tapped(dial)
    const seen = []
    let onJoin = () => {}
    const island = read({ dial: line.dial, onJoin: () => onJoin() })
    expect(island.getPlayerEntitlement(address)).toEqual(ownedBy(address))

    onJoin = () => seen.push(island.getPlayerEntitlement(address))
    line.cut()
    expect(island.getPlayerEntitlement(address)).toBeUndefined()
    clock.advance(2000)

    expect(seen).toEqual([ownedBy(address)])
  },
)

test('a listener that is no reader gets nothing, and is told so if it expected something', async () => {
  const { owner, read, outsider } = await ticketStage()
  const statuses = []
  const island = read({ identity: outsider, onStatus: (text) => statuses.push(text) })
  const { address } = await owner('redeemed')

  expect([island.subjects.has(address), island.getPlayerEntitlement(address)]).toEqual([true, undefined])
  expect(statuses).toEqual([`No entitlements arrive. Add ${outsider.address} to the server's "entitlementReaders".`])
})

test.each([
  ['no keys', () => ({ lobbyKeys: undefined, trustRedeemed: undefined }), [true, false], 'no "lobbyKeys"'],
  ['the keys alone', () => ({ trustRedeemed: undefined }), [false, true], '"trustRedeemed" is not set'],
  ['another key', () => ({ lobbyKeys: [createTicketSigner().publicKey] }), [true, false], 'not signed by a lobby'],
])('a reader with %s takes only what it has reason to trust, and says so once', async (_, trust, taken, reason) => {
  const { owner, read } = await ticketStage()
  const statuses = []
  const island = read({ ...trust(), onStatus: (text) => statuses.push(text) })
  const players = []
  for (const kind of [...KINDS, ...KINDS]) players.push(await owner(kind))

  expect(players.map(({ address }) => island.getPlayerEntitlement(address) !== undefined)).toEqual([...taken, ...taken])
  expect(statuses).toEqual([expect.stringContaining(reason)])
})

test("a server can pass off neither an altered ticket nor another wallet's", async () => {
  const { dial, signer, owner, read } = await ticketStage()
  const entitlement = Uint8Array.of(255)
  const forgeries = [
    (ticket) => {
      const [header, payload, signature] = ticket.split('.')
      const claims = { ...JSON.parse(Buffer.from(payload, 'base64url')), ent: '_w' }
      return [header, Buffer.from(JSON.stringify(claims)).toString('base64url'), signature].join('.')
    },
    () => signer.sign({ address: `0x${'1'.repeat(40)}`, entitlement }),
    (ticket) => ticket,
  ]
  const line = tapped(dial, (bytes) => {
    const feed = EntitlementFeed.decode(bytes)
    const origin = feed.message?.held?.origin
    if (!origin) return bytes
    origin.signedTicket = forgeries.shift()(origin.signedTicket)
    return EntitlementFeed.encode(feed).finish()
  })
  const island = read({ dial: line.dial })
  const players = [await owner('signed'), await owner('signed'), await owner('signed')]

  const held = players.map(({ address }) => island.getPlayerEntitlement(address))
  expect(held).toEqual([undefined, undefined, ownedBy(players[2].address)])
})

test('to the official decoder, the messages for readers are empty', async () => {
  const { dial, owner, read } = await ticketStage()
  const line = tapped(dial)
  read({ dial: line.dial })
  await owner('signed')

  const kinds = line.received.map((bytes) => ServerMessage.decode(bytes).message?.$case)
  expect(kinds.slice(0, 4)).toEqual([undefined, 'handshake', undefined, 'playerJoined'])
})

test('neither whoever made the bytes nor whoever reads them can change them for another', async () => {
  const made = Buffer.of(1, 2, 3)
  const hooks = {
    redeemTicket: () => ({ entitlement: made }),
    allowEmote: ({ entitlement }) => entitlement.fill(7).length > 0,
  }
  const { server, clock, enter, read, newIdentity } = await ticketStage({ lobbyUrl: '', hooks })
  const island = read()
  const { address, emote } = await enter(newIdentity(), 'abc')

  made.fill(0)
  emote('wave')
  clock.advance(100)
  for (const holder of [server, island]) holder.getPlayerEntitlement(address).fill(0)

  expect(island.subjects.get(address).emote).toEqual({ id: 'wave' })
  for (const holder of [server, island]) expect(holder.getPlayerEntitlement(address)).toEqual(Uint8Array.of(1, 2, 3))
})
