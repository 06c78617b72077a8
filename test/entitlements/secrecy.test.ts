import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { connectPlayer, createIdentity, createPulseServer, dialUrl, watchIsland } from 'scenelink/pulse'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { components } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { EVERYTHING } from '../../dist/crdt/store/filter.js'
import { Subscription } from '../../dist/crdt/store/subscription.js'
import { openKernel } from '../../dist/kernel/kernel.js'
import { at, eventually } from '../pulse/stage.js'
import { scene } from '../worlds.js'
import { KINDS, lobbyOf, tapped } from './stage.js'

/** A leak of this many bytes in a row is found, so also one that is cut short or encoded at another alignment. */
const WINDOW = 12

const entitlementOf = (address) => createHash('sha512').update(address).digest()

function holds(haystack: Buffer, secret: Buffer) {
  const encoded = [0, 1, 2].flatMap((skip) => ['base64', 'base64url'].map((as) => secret.subarray(skip).toString(as)))
  const forms = [secret, secret.toString('hex'), secret.join(), secret.join(', '), secret.toString(), ...encoded]
  return forms
    .map((form) => Buffer.from(form))
    .some((form) =>
      [...form.subarray(WINDOW - 1).keys()].some((at) => haystack.includes(form.subarray(at, at + WINDOW))),
    )
}

/** A TCP relay that keeps all that the server sends through it. */
async function relayTo(url) {
  const sent = []
  const relay = createServer((client) => {
    const server = connect(Number(new URL(url).port), '127.0.0.1')
    for (const socket of [client, server]) socket.on('error', () => {})
    client
      .pipe(server)
      .on('data', (bytes) => sent.push(bytes))
      .pipe(client)
  })
  await once(relay.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void relay.close())
  return { url: `ws://127.0.0.1:${relay.address().port}`, sent }
}

const DOOR = `import { getPlayerEntitlement } from 'scenelink/scene'
export async function main() {
  const players = await requestEntities({ scene: 'avatars' })
  players.onEnter(async (player) => {
    const entitlement = await getPlayerEntitlement(players.getComponent(ecs.PlayerIdentityData).get(player).address)
    console.log('bytes:', entitlement?.length ?? 0)
  })
}`

test('no byte of an entitlement or a ticket reaches a player, a mere listener, a renderer, a store, a log or a metric', async () => {
  const lobby = await lobbyOf({ entitlementOf })
  const logs = []
  const onStatus = (text) => logs.push(text)
  const hooks = {
    playerComponents: [components.Billboard],
    seedPlayer: ({ entitlement, set }) => entitlement && set(components.Billboard, {}),
    fetchProfile: () => ({ name: 'Dressed', wearables: ['crown'] }),
    clampWearables: ({ entitlement, wearables }) => (entitlement ? wearables : []),
    allowEmote({ entitlement, emote }) {
      if (emote === 'wave') return true
      throw new Error(`Not in ${Buffer.from(entitlement).toString('hex')}\n    at ${entitlement.join()}:1:1`)
    },
  }
  const [reader, outsider] = [createIdentity(), createIdentity()]
  const allowed = { listeners: [reader.address, outsider.address], entitlementReaders: [reader.address] }
  const server = createPulseServer({ ...lobby.settings, ...allowed, hooks, onStatus })
  onTestFinished(() => server.close())
  const { url, udpUrl } = await server.listen({ port: 0 })

  const { kernel, world } = openKernel({ hooks, threads: 0, entitlements: true })
  onTestFinished(() => kernel.close())
  kernel.on('log', ({ text }) => logs.push(text))
  await kernel.load(scene('door', DOOR))
  const toKernel = tapped(dialUrl(udpUrl))
  const { lobbyKeys } = lobby.settings
  await kernel.joinPulse({ server: toKernel.dial, identity: reader, lobbyKeys, trustRedeemed: true, onStatus })
  const toRenderer = await relayTo((await kernel.listen({ port: 0 })).url)
  const connection = await connectRenderer(toRenderer.url)
  onTestFinished(() => connection.close())
  const renderer = createRendererStub(connection)
  kernel.start()

  function start(client) {
    onTestFinished(() => client.close())
    return client
  }
  const join = (dial, options) => start(connectPlayer({ dial, position: at(8, 8), onStatus, ...options }))
  const [toWebSocket, toEnet, toListener, toLatecomer] = [
    await relayTo(url),
    ...[1, 2, 3].map(() => tapped(dialUrl(udpUrl))),
  ]
  const watchers = [
    join(dialUrl(toWebSocket.url)),
    join(toEnet.dial),
    start(watchIsland({ dial: toListener.dial, identity: outsider })),
  ]

  // Each owner joins, dresses, emotes, has an emote dropped, teleports and reconnects, and a thief tries its ticket.
  const owners = []
  for (const kind of KINDS) {
    const identity = createIdentity()
    const { address } = identity
    const ticket = await lobby.getTicket(kind, address)
    const line = tapped(dialUrl(url))
    const owner = join(line.dial, { identity, ticket })
    const seenBy = (read) => eventually(() => watchers.map(({ subjects }) => read(subjects.get(address))))
    await owner.ready
    owner.announceProfile(1)
    owner.emote('fireworks')
    owner.emote('wave')
    owner.teleport(at(4, 4))
    await seenBy((it) => it?.emote?.id).toEqual(['wave', 'wave', 'wave'])
    line.cut()
    await eventually(() => logs.filter((text) => text === 'Connected to Pulse again.')).toHaveLength(owners.length + 1)
    await seenBy((it) => it?.profileVersion).toEqual([1, 1, 1])
    await join(toLatecomer.dial, { ticket }).ready.catch(({ message }) => logs.push(message))
    owners.push({ address, line, ticket: Buffer.from(ticket), entitlement: entitlementOf(address) })
  }
  const latecomer = join(toLatecomer.dial)
  await eventually(() => latecomer.subjects.size).toBe(4)
  const crowned = () => renderer.scene('avatars').getEntitiesWith(components.Billboard, components.AvatarShape)
  await eventually(() => renderer.update(0).then(() => crowned().map(([, , shape]) => shape.wearables))).toEqual([
    ['crown'],
    ['crown'],
  ])
  await eventually(() => logs).toContain('bytes: 64')

  const elsewhere = {
    'a player on WebSocket': toWebSocket.sent,
    'a player on ENet': toEnet.received,
    'a latecomer': toLatecomer.received,
    'the owners': owners.flatMap(({ line }) => line.received),
    'a listener': toListener.received,
    'the renderer': toRenderer.sent,
    'the stores': [...world.scenes.values()].map(({ store }) => new Subscription(store, EVERYTHING).pull().bytes),
    'the logs and metrics': [...logs, await server.metrics()].map((text) => Buffer.from(text)),
  }
  for (const [where, chunks] of Object.entries(elsewhere)) {
    const all = Buffer.concat(chunks)
    for (const { address, ticket, entitlement } of owners) {
      const found = { address: all.includes(address), ticket: holds(all, ticket), entitlement: holds(all, entitlement) }
      expect(found, where).toEqual({ address: true, ticket: false, entitlement: false })
    }
  }

  // The same search does find them where they belong.
  const [redeemed, signed] = owners
  const all = Buffer.concat(toKernel.received)
  expect([holds(all, redeemed.entitlement), holds(all, signed.ticket), holds(all, redeemed.ticket)]).toEqual([
    true,
    true,
    false,
  ])
})
