// @module-tag slow
import { components, createKernel } from 'scenelink'
import {
  connectPlayer,
  createIdentity,
  createPulseServer,
  createTicketSigner,
  createVirtualClock,
  dialUrl,
} from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { describe, expect, onTestFinished, test } from 'vitest'
import { needNats } from '../cluster/nats-server.js'
import { aroundNats } from '../cluster/real-kernels.js'
import { folderOf, scenelink } from '../command.js'
import { tapped } from '../entitlements/stage.js'
import { at, CORNER, createStage, eventually, logging, near } from '../pulse/stage.js'

const { PlayerIdentityData, Transform } = components
const redeemTicket = ({ ticket }) =>
  /^\d+$/.test(ticket) ? { entitlement: Uint8Array.of(ticket) } : { refused: 'used' }
const TICKETED = { ticketRequired: true, hooks: { redeemTicket } }
/** A player whose connection has closed is gone at once. */
const limits = { reconnectMs: 1 }
const NO_ANSWER = { code: 'limit', message: expect.stringContaining('does not answer') }

/** `[entity, wallet, x]` for each player in a mirror of `avatars`. */
const playersIn = (avatars) =>
  [...avatars.getEntitiesWith(PlayerIdentityData, Transform)].map(([entity, { address }, { position }]) => [
    entity,
    address,
    Math.round(position.x),
  ])

/** A kernel and a Pulse server that has it as a gateway, on one virtual clock. */
async function gatewayStage(settings = {}, { isJoined = true, trust = {}, clock = createVirtualClock() } = {}) {
  const [identity, seeded, statuses] = [createIdentity({ clock }), [], []]
  const seedPlayer = ({ entitlement }) => void seeded.push(entitlement?.[0])
  const kernel = createKernel({ clock, threads: 0, hooks: { seedPlayer }, limits })
  const own = [identity.address]
  const start = (more = {}) =>
    createPulseServer({ clock, listeners: own, entitlementReaders: own, gateways: own, ...settings, ...more })
  let server = start()
  onTestFinished(async () => void (await Promise.all([kernel.close(), server.close()])))
  const dial = (events) => server.dial(events)

  async function stepped(promise) {
    let isSettled = false
    promise.finally(() => (isSettled = true)).catch(() => {})
    while (!isSettled) await kernel.step()
    return promise
  }
  /** Steps until the condition holds. A client sends its moves in real time, so the clock alone is not enough. */
  const until = (read) => eventually(() => kernel.step(5).then(read))
  const join = (options = {}) =>
    kernel.joinPulse({ server: dial, identity, onStatus: (text) => statuses.push(text), ...trust, ...options })
  const avatars = await stepped(kernel.requestEntities({ scene: 'avatars' }))
  if (isJoined) await stepped(join())

  async function logIn(options = {}) {
    const player = await stepped(connectAsPlayer(kernel, { identity: createIdentity({ clock }), ...options }))
    onTestFinished(() => player.close())
    await kernel.step(5)
    return player
  }

  async function joinPulse(options = {}) {
    const log = []
    const client = connectPlayer({ dial, clock, position: at(10, 10), ...logging(log), ...options })
    onTestFinished(() => client.close())
    await stepped(client.ready)
    await kernel.step(5)
    return Object.assign(client, { log })
  }

  return {
    ...{ clock, kernel, identity, seeded, statuses, dial, stepped, until, join, logIn, joinPulse },
    server: () => server,
    restart(more = {}) {
      void server.close()
      server = start(more)
    },
    players: () => playersIn(avatars),
    wallets: () => playersIn(avatars).map(([, address]) => address),
  }
}

describe("Pulse's clients", () => {
  test('see a player of the port come, move, teleport and go', async () => {
    const { kernel, logIn, joinPulse, until, wallets, statuses } = await gatewayStage()
    const witness = await joinPulse()
    const player = await logIn({ position: at(4, 4) })
    const seen = () => witness.subjects.get(player.address)?.state
    expect(seen().position).toEqual(near(at(4, 4)))

    player.move({ position: at(6, 4), yaw: 90 })
    await until(seen).toMatchObject({ position: near(at(6, 4)), yaw: expect.closeTo(90, -0.5) })
    player.teleport(at(40, 4))
    await until(seen).toMatchObject({ position: near(at(40, 4)) })
    player.close()
    await kernel.step(5)

    expect(witness.log).toEqual(['join', 'teleport', 'leave'].map((event) => [event, player.address]))
    expect([wallets(), statuses]).toEqual([[witness.address], []])
  })

  test('see a player at the edge who leaves the grid, or moves as Pulse cannot say', async () => {
    const { logIn, joinPulse, until, players } = await gatewayStage({ inputsPerSecond: 1, inputBurst: 1 })
    const witness = await joinPulse({ position: at(2650, 8) })
    const player = await logIn({ position: at(-1e7, 1e7) })

    const wild = { velocity: at(1000, -1000), yaw: -1e9, movementBlend: 1e9, stateFlags: 2 ** 31 - 1 }
    player.move({ position: at(1e6, 8, -500), ...wild })
    await until(() => witness.subjects.get(player.address)?.state.position.x).toBeCloseTo(2656, 0)

    expect(witness.log).toEqual([['join', player.address]])
    expect([player.error, players()[1]]).toEqual([undefined, [1001, player.address, 1e6]])
  })

  test('see the players again after a restart, which the scenes do not notice', async () => {
    const { logIn, joinPulse, restart, until, players, seeded } = await gatewayStage()
    const player = await logIn()
    restart()
    player.move(at(12, 8))

    const witness = await joinPulse()
    await until(() => witness.subjects.get(player.address)?.state.position).toEqual(near(at(12, 8)))
    expect([players()[0], seeded.length]).toEqual([[1000, player.address, 12], 2])
  })
})

test('a relay is sent nothing of other players, and the kernel nothing of its own relays', async () => {
  const { kernel, dial, stepped, join, logIn, joinPulse } = await gatewayStage({}, { isJoined: false })
  const taps = []
  await stepped(join({ server: (events) => taps[taps.push(tapped(dial)) - 1].dial(events) }))
  const player = await logIn()
  const other = await joinPulse()
  await kernel.step(5)

  const [listener, relay] = taps.map(({ received }) => received)
  expect([...other.subjects.keys()]).toEqual([player.address])
  expect(relay).toHaveLength(1)
  // The one message says that the player was admitted.
  expect(listener.filter((bytes) => bytes.includes(player.address))).toHaveLength(1)
})

test('a crowd logs in at once, though Pulse lets only a few of them log in at a time', async () => {
  const { kernel, clock, stepped, joinPulse, server } = await gatewayStage({ preAuthBudget: 16 })
  const crowd = Array.from({ length: 40 }, () => connectAsPlayer(kernel, { identity: createIdentity({ clock }) }))
  await stepped(Promise.all(crowd))

  expect((await joinPulse()).subjects.size).toBe(40)
  expect(await server().metrics()).toMatch(/^\w*pre_auth_refused\w* 0$/m)
})

describe('a wallet that is on Pulse by its own client too', () => {
  test.each(['client', 'port'])('is one player and keeps both, with the %s first', async (first) => {
    const { kernel, clock, logIn, joinPulse, players } = await gatewayStage()
    const [identity, statuses] = [createIdentity({ clock }), []]
    const witness = await joinPulse()
    const enter = () => logIn({ identity, position: at(4, 4) })
    const early = first === 'port' ? await enter() : undefined
    const client = await joinPulse({ identity, position: at(20, 4), onStatus: (text) => statuses.push(text) })
    const player = early ?? (await enter())
    const seenAt = () => Math.round(witness.subjects.get(identity.address).state.position.x)
    expect([seenAt(), players().slice(1)]).toEqual([20, [[1001, identity.address, 4]]])

    client.close()
    await kernel.step(5)
    expect([seenAt(), players().slice(1)]).toEqual([4, [[1001, identity.address, 4]]])
    expect([statuses, player.error]).toEqual([[], undefined])
  })

  test('stays, with its entitlement, when it leaves the port', async () => {
    const { kernel, clock, logIn, joinPulse, players } = await gatewayStage({ ...TICKETED, entitlementGraceMs: 0 })
    const identity = createIdentity({ clock })
    await joinPulse({ identity, ticket: '7' })
    const player = await logIn({ identity })
    player.close()
    await kernel.step(10)

    expect(players()).toEqual([[1000, identity.address, 10]])
    expect(kernel.getPlayerEntitlement(identity.address)).toEqual(Uint8Array.of(7))
  })
})

describe('bans and tickets', () => {
  test('a ban puts a player out, and keeps them out', async () => {
    const { kernel, clock, logIn, server, wallets } = await gatewayStage()
    const identity = createIdentity({ clock })
    const player = await logIn({ identity })
    server().setBanned([identity.address])
    await kernel.step(5)

    expect([player.error?.message, wallets()]).toEqual([expect.stringContaining('this wallet is banned'), []])
    await expect(logIn({ identity })).rejects.toMatchObject({
      code: 'refused',
      message: expect.stringContaining('banned'),
    })
  })

  test('a login needs a good ticket, and hooks have its entitlement from the first', async () => {
    const { kernel, logIn, seeded } = await gatewayStage(TICKETED)
    await expect(logIn()).rejects.toThrow('The ticket is missing')
    await expect(logIn({ ticket: 'spent' })).rejects.toThrow('The ticket was used before')
    const player = await logIn({ ticket: '7'.padStart(1300, '0') })

    expect([seeded, kernel.getPlayerEntitlement(player.address)]).toEqual([[7], Uint8Array.of(7)])
  })

  test('a second login with another ticket has that entitlement, and one with a bad ticket replaces nobody', async () => {
    const { clock, logIn, joinPulse, seeded } = await gatewayStage(TICKETED)
    const identity = createIdentity({ clock })
    const first = await logIn({ identity, ticket: '1' })
    await expect(logIn({ identity, ticket: 'spent' })).rejects.toThrow('The ticket was used before')
    expect(first.error).toBeUndefined()
    await logIn({ identity, ticket: '2' })

    expect([seeded, first.error.code]).toEqual([[1, 2], 'replaced'])
    expect([...(await joinPulse({ ticket: '3' })).subjects.keys()]).toEqual([identity.address])
  })

  test('a signed ticket takes its player through a restart of Pulse, until it has expired', async () => {
    const clock = createVirtualClock()
    const signer = createTicketSigner({ clock })
    const trust = { lobbyKeys: [signer.publicKey] }
    const stage = await gatewayStage({ ticketRequired: true, ...trust }, { clock, trust })
    const identity = createIdentity({ clock })
    const ticket = signer.sign({ address: identity.address, entitlement: Uint8Array.of(5), lifeMs: 60_000 })
    const player = await stage.logIn({ identity, ticket })

    stage.restart()
    await stage.kernel.step(90)
    expect([stage.kernel.getPlayerEntitlement(identity.address), stage.seeded]).toEqual([Uint8Array.of(5), [5]])

    clock.advance(60_000)
    stage.restart()
    await stage.until(() => player.error?.message).toContain('The ticket has expired')
  })

  test('a login waits until Pulse has accepted the kernel', async () => {
    const { join, logIn, seeded } = await gatewayStage(TICKETED, { isJoined: false })
    void join()
    const [without, holder] = await Promise.allSettled([logIn(), logIn({ ticket: '7' })])

    expect([without.status, holder.status, seeded]).toEqual(['rejected', 'fulfilled', [7]])
  })

  test('players who came before joinPulse are checked then', async () => {
    const { kernel, join, stepped, logIn, wallets, seeded } = await gatewayStage(TICKETED, { isJoined: false })
    const [without, holder] = [await logIn(), await logIn({ ticket: '7' })]
    await stepped(join())
    await kernel.step(10)

    expect([without.error?.code, wallets(), seeded.at(-1)]).toEqual(['refused', [holder.address], 7])
  })

  test('nobody new comes in while Pulse is down, and those inside stay', async () => {
    const { kernel, logIn, server, wallets } = await gatewayStage()
    const inside = await logIn()
    await server().close()
    await kernel.step(5)

    await expect(logIn()).rejects.toMatchObject(NO_ANSWER)
    expect(wallets()).toEqual([inside.address])
  })

  test('nobody comes in while Pulse is silent, or after joinPulse has failed', async () => {
    const { join, stepped, logIn } = await gatewayStage({}, { isJoined: false })
    const lines = []
    const joining = join({ server: (events) => lines.push(events) && { send() {}, flush() {}, close() {} } })
    await expect(logIn()).rejects.toMatchObject(NO_ANSWER)

    lines[0].onClose(0)
    await expect(stepped(joining)).rejects.toThrow('No connection to Pulse')
    await expect(logIn()).rejects.toMatchObject(NO_ANSWER)
  })
})

describe('a server that does not have the kernel as a gateway', () => {
  test('never hears of the players, who get in, and the kernel says once what to do', async () => {
    const { identity, logIn, joinPulse, wallets, statuses } = await gatewayStage({ gateways: [] })
    const witness = await joinPulse()
    const players = [await logIn(), await logIn()]

    expect(wallets()).toEqual([witness, ...players].map(({ address }) => address))
    expect(witness.log).toEqual([])
    expect(statuses).toEqual([expect.stringContaining(`Add ${identity.address} to the "listeners" and "gateways"`)])
  })

  test('lets the players in if it has the kernel as a player only', async () => {
    const { logIn, wallets } = await gatewayStage({ gateways: [], listeners: [], entitlementReaders: [] })
    const player = await logIn()

    expect(wallets()).toEqual([player.address])
  })

  test('keeps the port shut if it requires tickets', async () => {
    const { logIn, statuses } = await gatewayStage({ ...TICKETED, gateways: [] })

    await expect(logIn({ ticket: '7' })).rejects.toThrow('The world needs a ticket, which this kernel cannot check')
    expect(statuses).toEqual([expect.stringContaining('lets nobody in')])
  })

  test("refuses a listener's word for a player", () => {
    const { listener, newIdentity, connectRaw, clock } = createStage()
    const metadata = JSON.stringify({ player: newIdentity().address })
    const raw = connectRaw()
    const authChain = listener.signHandshake({ serverId: '/gateway', metadata })
    raw.send('handshake', { authChain, initialState: { state: CORNER, realm: 'main' } })
    clock.advance(100)

    expect(raw.all('handshake')).toEqual([{ success: false, error: expect.stringContaining('is not a gateway here') }])
    expect(() => createPulseServer({ gateways: [listener.address] })).toThrow('must be among the listeners')
  })
})

test('a login on another kernel of the world takes the player over', { tags: 'external' }, async (context) => {
  needNats(context)
  const { join, step, stepped } = await aroundNats()
  const [identity, ...gateways] = [createIdentity(), createIdentity(), createIdentity()]
  const wallets = gateways.map(({ address }) => address)
  const pulse = createPulseServer({ listeners: wallets, gateways: wallets })
  onTestFinished(() => pulse.close())
  const kernels = [await join('east'), await join('west')]
  await Promise.all(kernels.map((kernel, index) => kernel.joinPulse({ server: pulse.dial, identity: gateways[index] })))
  const mirrors = await stepped(Promise.all(kernels.map((kernel) => kernel.requestEntities({ scene: 'avatars' }))))
  const witness = connectPlayer({ dial: pulse.dial, position: at(10, 10) })
  onTestFinished(() => witness.close())
  const sightings = async () => {
    await step()
    const inScenes = mirrors.map((mirror) => playersIn(mirror).find(([, address]) => address === identity.address))
    const x = witness.subjects.get(identity.address)?.state.position.x
    return [x && Math.round(x), ...inScenes]
  }
  await eventually(() => step().then(() => mirrors.flatMap(playersIn))).toHaveLength(2)

  const first = await stepped(connectAsPlayer(kernels[0], { identity, position: at(4, 4) }))
  await eventually(sightings).toEqual([4, [1001, identity.address, 4], [1001, identity.address, 4]])
  const second = await stepped(connectAsPlayer(kernels[1], { identity, position: at(20, 4) }))
  await eventually(sightings).toEqual([20, [1001, identity.address, 20], [1001, identity.address, 20]])
  await eventually(() => step().then(() => first.error?.code)).toBe('replaced')
  second.close()
  await eventually(sightings).toEqual([undefined, undefined, undefined])
})

test('`run --public-port` puts its players on the embedded Pulse', async () => {
  const folder = folderOf('empty', { 'scene.json': { main: 'index.ts' }, 'index.ts': 'export {}' })
  const run = scenelink(['run', folder, ...'--port 0 --public-port 0 --threads 0'.split(' ')])
  const [, pulseUrl] = await run.printed(/Pulse listens on (\S+)/)
  const [, page] = await run.printed(/players come in at (\S+)/)
  const witness = connectPlayer({ dial: dialUrl(pulseUrl), position: at(10, 10) })
  onTestFinished(() => witness.close())

  const player = await connectAsPlayer(page, { identity: createIdentity() })
  await eventually(() => [...witness.subjects.keys()]).toEqual([player.address])
  player.close()
  await eventually(() => witness.subjects.size).toBe(0)
})

test.each(['url', 'udpUrl'])(
  'relays reach a server by its %s, more of them than it admits from one address',
  async (kind) => {
    const identity = createIdentity()
    const pulse = createPulseServer({ listeners: [identity.address], gateways: [identity.address], serverId: 'east' })
    const kernel = createKernel({ threads: 0, limits })
    onTestFinished(async () => void (await Promise.all([kernel.close(), pulse.close()])))
    const joined = { serverId: 'east', realm: 'island' }
    await kernel.joinPulse({ server: (await pulse.listen({ port: 0 }))[kind], identity, ...joined })
    const witness = connectPlayer({ dial: pulse.dial, position: at(10, 10), ...joined })
    onTestFinished(() => witness.close())

    const players = await Promise.all(
      Array.from({ length: 40 }, () => connectAsPlayer(kernel, { identity: createIdentity() })),
    )
    await eventually(() => witness.subjects.size).toBe(40)
    for (const player of players) player.close()
    await eventually(() => witness.subjects.size).toBe(0)
  },
)
