import { describe, expect, test } from 'vitest'
import { KINDS, ownedBy, tapped, ticketStage } from './stage.js'

describe.each(KINDS)('the entitlement of a %s ticket', (kind) => {
  test('outlives a disconnect for the grace period, and is then released everywhere', async () => {
    const { server, clock, owner, read } = await ticketStage()
    const island = read()
    const { address, close } = await owner(kind)
    const copies = () => [server, island].map((holder) => holder.getPlayerEntitlement(address))

    close()
    clock.advance(29_900)
    expect(copies()).toEqual([ownedBy(address), ownedBy(address)])
    clock.advance(200)
    expect(copies()).toEqual([undefined, undefined])
    expect(server.counters.entitlementsHeld).toBe(0)
  })

  test('comes back with a player who reconnects, even while the lobby is down', async () => {
    const { server, dial, clock, lobby, owner } = await ticketStage({ ticketRequired: true })
    const line = tapped(dial)
    const { address } = await owner(kind, { dial: line.dial })

    lobby.close()
    line.cut()
    clock.advance(120_000)

    expect(server.counters.activePeers).toBe(1)
    expect(server.getPlayerEntitlement(address)).toEqual(ownedBy(address))
  })
})

test('a client that knows nothing of resuming gets its entitlement back within the grace period only', async () => {
  const { server, clock, owner, enter } = await ticketStage()
  const { identity, address, close } = await owner('signed')
  close()
  clock.advance(20_000)

  const again = await enter(identity)
  clock.advance(20_000)
  expect(server.getPlayerEntitlement(address)).toEqual(ownedBy(address))

  again.close()
  clock.advance(31_000)
  await enter(identity)
  expect(server.getPlayerEntitlement(address)).toBeUndefined()
})

test('past the grace period a player gives up rather than come back as a guest, unless it can get a ticket', async () => {
  const { server, dial, clock, lobby, owner, enter, until, newIdentity } = await ticketStage({
    entitlementGraceMs: 100,
  })
  const lines = [tapped(dial), tapped(dial)]
  const statuses = []
  await owner('signed', { dial: lines[0].dial, onStatus: (text) => statuses.push(text) })
  const { address } = await enter(newIdentity(), (wallet) => lobby.getTicket('redeemed', wallet), {
    dial: lines[1].dial,
  })

  for (const line of lines) line.cut()
  clock.advance(200)
  expect(server.counters.entitlementsHeld).toBe(0)
  await until(() => server.counters.entitlementsHeld > 0)

  expect(statuses.at(-1)).toMatch(/last login is no longer held.* Giving up/)
  expect(server.getPlayerEntitlement(address)).toEqual(ownedBy(address))
  expect(server.counters.activePeers).toBe(1)
})

test('a function that gets no ticket fails the first connection with its reason', async () => {
  const { enter, newIdentity } = await ticketStage()

  expect((await enter(newIdentity(), () => Promise.reject(new Error('Sold out.')))).refusal).toBe(
    'No ticket: Sold out.',
  )
  expect((await enter(newIdentity(), () => 'two words')).refusal).toMatch('A ticket must be 1 to 1300')
})

test('a new ticket replaces the entitlement, before anybody sees the player again', async () => {
  const { signer, owner, enter, read } = await ticketStage()
  const seen = []
  const island = read({ onJoin: ({ address }) => seen.push(island.getPlayerEntitlement(address)) })
  const { identity, address } = await owner('redeemed')
  await enter(identity, signer.sign({ address, entitlement: Uint8Array.of(9) }))

  expect(seen).toEqual([ownedBy(address), Uint8Array.of(9)])
})

test('a ban releases it at once, also in the grace period, and so does closing the server', async () => {
  const { server, clock, owner } = await ticketStage()
  const [present, absent, last] = [await owner('signed'), await owner('signed'), await owner('signed')]
  absent.close()
  clock.advance(100)

  server.setBanned([present.address, absent.address])
  expect([present, absent].map(({ address }) => server.getPlayerEntitlement(address))).toEqual([undefined, undefined])
  expect(server.getPlayerEntitlement(last.address)).toBeDefined()
  await server.close()
  expect(server.getPlayerEntitlement(last.address)).toBeUndefined()
})

test("a slot's next player inherits nothing, and no more are kept for the absent than there are slots", async () => {
  const { server, clock, owner, enter, newIdentity } = await ticketStage({ maxPeers: 1, slotGraceMs: 0 })
  for (let count = 0; count < 3; count++) {
    ;(await owner('signed')).close()
    clock.advance(100)
  }
  const guest = await enter(newIdentity())

  expect([guest.refusal, server.getPlayerEntitlement(guest.address)]).toEqual([undefined, undefined])
  expect(server.counters.entitlementsHeld).toBe(1)
})
