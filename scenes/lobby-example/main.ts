// `npm run example:lobby`: a lobby, a Pulse server and a kernel on loopback, and players who try the lounge's door.
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { components, createKernel, loadHooks } from 'scenelink'
import { connectPlayer, createIdentity, createPulseServer, dialUrl, type Identity } from 'scenelink/pulse'
import { startLobby } from './lobby.js'
import { FIREWORKS, Perk } from './perks.js'

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))
const OUTSIDE = { x: 8, y: 0, z: 2 }
const AT_THE_DOOR = { x: 8, y: 0, z: 7 }
const INSIDE = { x: 8, y: 0, z: 13 }
/** A door higher than this lets a player through. */
const HEADROOM = 4

const guest = createIdentity()
const owner = createIdentity()
const everything = Perk.Lounge | Perk.Crown | Perk.Fireworks
const lobby = await startLobby({
  entitlementOf: (address) => Uint8Array.of(address === owner.address ? everything : 0),
})
const hooks = await loadHooks(here('hooks.ts'))

const listener = createIdentity()
const pulse = createPulseServer({
  ...lobby.settings,
  hooks,
  listeners: [listener.address],
  entitlementReaders: [listener.address],
})
const { udpUrl } = await pulse.listen({ port: 0 })

const kernel = createKernel({ hooks, permissions: { lounge: { entitlements: true } } })
kernel.on('log', ({ scene, text }) => console.log(`  [${scene}] ${text}`))
await kernel.load(here('lounge'))
await kernel.joinPulse({ server: udpUrl, identity: listener, lobbyKeys: lobby.settings.lobbyKeys, trustRedeemed: true })
kernel.start()
const lounge = await kernel.requestEntities({ scene: 'lounge' })

/** Waits 12 of the lounge's ticks: enough for an action to arrive and be answered, however busy the machine is. */
async function moment(): Promise<void> {
  const ticks = (): number => kernel.scenes.at(-1)?.ticks ?? 0
  for (const until = ticks() + 12; ticks() < until && kernel.scenes.at(-1)?.loaded; ) await sleep(10)
}

async function visit(title: string, identity: Identity, ticket: string): Promise<void> {
  console.log(`\n${title}`)
  const player = connectPlayer({ dial: dialUrl(udpUrl), identity, ticket, position: OUTSIDE })
  try {
    await player.ready
    player.announceProfile(1)
    await moment()
    for (const emote of ['wave', FIREWORKS]) {
      player.emote(emote, { durationMs: 200 })
      await moment()
    }
    player.move({ position: AT_THE_DOOR })
    await moment()

    // Like a real client, this player does not walk through the closed door's collider.
    const isOpen = [...lounge.getEntitiesWith(components.Transform)].every(([, door]) => door.position.y > HEADROOM)
    if (isOpen) player.move({ position: INSIDE })
    console.log(isOpen ? '  Inside.' : '  Still outside.')
  } catch (error) {
    console.log(`  ${(error as Error).message}`)
  }
  player.close()
}

await visit('A guest, with a ticket that Pulse redeems', guest, await lobby.getTicket('redeemed', guest.address))
await visit('An owner, with a ticket that Pulse redeems', owner, await lobby.getTicket('redeemed', owner.address))
const signed = await lobby.getTicket('signed', owner.address)
await visit("The guest, with the owner's signed ticket", guest, signed)
await visit('The owner, with that ticket', owner, signed)
await visit('The owner, with that ticket again', owner, signed)

await kernel.close()
await pulse.close()
lobby.close()
