import { createKernel } from 'scenelink'
import { connectPlayer, createIdentity, createPulseServer, createVirtualClock } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { at } from '../pulse/stage.js'

test('a player who changes island has the entitlement of the new one, and is seeded again if that differs', async () => {
  const clock = createVirtualClock()
  const seeded = []
  const kernel = createKernel({
    clock,
    threads: 0,
    hooks: { seedPlayer: ({ entitlement }) => seeded.push(entitlement?.[0]) },
  })
  onTestFinished(() => kernel.close())
  const [reader, identity] = [createIdentity({ clock }), createIdentity({ clock })]
  const allowed = { listeners: [reader.address], entitlementReaders: [reader.address] }
  const hooks = { redeemTicket: ({ ticket }) => ({ entitlement: Uint8Array.of(Number(ticket)) }) }
  const read = () => kernel.getPlayerEntitlement(identity.address)?.[0]

  async function joinAnotherIsland(ticket) {
    const server = createPulseServer({ clock, hooks, ...allowed })
    onTestFinished(() => server.close())
    const linked = kernel.joinPulse({ server: server.dial, identity: reader })
    const player = connectPlayer({ dial: server.dial, clock, identity, ticket, position: at(8, 8) })
    await kernel.step(10)
    await Promise.all([linked, player.ready])
    return player
  }

  await joinAnotherIsland('1')
  await joinAnotherIsland('1')
  expect([seeded, read()]).toEqual([[1], 1])

  const asGuest = await joinAnotherIsland(undefined)
  expect([seeded, read()]).toEqual([[1, undefined], undefined])

  asGuest.close()
  await kernel.step(10)
  expect([seeded, read()]).toEqual([[1, undefined, 1], 1])
})
