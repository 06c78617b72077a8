import { setTimeout as sleep } from 'node:timers/promises'
import { crc32 } from 'node:zlib'
import type { ForeignEntity } from '../crdt/mirror/types.js'
import type { Vector } from '../crdt/transform.js'
import type { Kernel } from '../kernel/kernel.js'
import { meetingPointOf } from '../kernel/players/pulse-link.js'
import type { Clock } from '../platform/clock.js'
import { type Random, seededRandom } from '../platform/random.js'
import { createIdentity } from '../pulse/client/identity.js'
import { connectPlayer, type Player } from '../pulse/client/player.js'
import type { TicketSource } from '../pulse/client/ticket-holder.js'
import type { PulseHooks } from '../pulse/entitlements/hooks.js'
import { MAX_ENTITLEMENT_BYTES } from '../pulse/entitlements/tickets.js'
import type { Motion } from '../pulse/protocol/state.js'
import { redeemAt } from '../pulse/server/entitlements/lobby.js'
import { createPulseServer, type PulseServer } from '../pulse/server/server.js'
import { type LobbySettings, parseSettings } from '../pulse/server/settings.js'
import type { PlayerAction, PlayerConnection } from '../renderer-stub/player-connection.js'
import type { PlayerTalk } from '../renderer-stub/player-talk.js'
import type { Viewpoint } from '../renderer-stub/simulation/camera.js'
import { checkKeys } from '../scenes/contract/options.js'
import type { PresenceValue } from '../scenes/contract/players.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import { createNetwork, type TestNetwork } from './network.js'
import { type ClientSetup, PlayerClient, PlayerScene } from './player-client.js'
import type { TestSceneContext } from './test-scene.js'

export interface JoinOptions {
  /** In world metres. Default: the middle of the first scene's base parcel. */
  position?: Vector
  /** The wallet's key, as 64 hexadecimal digits, to join as the same player again. */
  privateKey?: string
  /** What `getPlayerEntitlement` gives for this player. No lobby is needed. */
  entitlement?: Uint8Array
  /** In place of `entitlement`: a ticket from your own lobby, or a function that gets one for the player's wallet. */
  ticket?: TicketSource
  /** The player's `Presence`. */
  presence?: PresenceValue
}

interface Setup extends ClientSetup {
  kernel: Kernel
  clock: Clock
  random: Random
  seed: number
  context(): TestSceneContext
  settings: LobbySettings
  hooks: PulseHooks
  onStatus(text: string): void
}

/**
 * A real client of the players' port, and of Pulse, through which its avatar reaches the scenes within a few ticks.
 * Positions are in world metres.
 */
export interface TestPlayer extends Pick<Player, 'address' | 'teleport' | 'emote' | 'stopEmote' | 'announceProfile'> {
  /** The player's entity in the scene `avatars`. */
  readonly entity: ForeignEntity
  /** Takes a position, or a whole motion with yaw, velocity and so on. */
  move(to: Vector | Motion): void
  /** The scene as this player has it. It is empty while they are far from it, or kicked out. */
  scene(name: string): PlayerScene
  /** What scenes have made this player do, oldest first. A kick is among them. */
  readonly actions: readonly PlayerAction[]
  /** The reason for each input of this player's that the kernel has refused. */
  readonly refusals: readonly string[]
  readonly network: TestNetwork
  setPresence(presence: PresenceValue | null): void
  setViewpoint(viewpoint: Viewpoint): void
  /** The player's own mirror of what a scene shares with `'@players'`. It steps until the request is answered. */
  requestEntities(options: RequestOptions): Promise<Mirror>
  /** Joins a scene's chat, and steps until the player is in. */
  joinTalk(scene: string): Promise<PlayerTalk>
  leave(): void
}

/** The Pulse server of a test world, in memory. It starts with the first player, since signatures take time. */
export class Players {
  private server: PulseServer | undefined
  private readonly connected = new Map<Player, PlayerClient | undefined>()
  /** The entitlements that `join` was given, by the placeholder tickets that stand for them. */
  private readonly given = new Map<string, Uint8Array>()

  constructor(private readonly setup: Setup) {}

  /** `findAvatar` steps the world until the player has an entity. */
  async join(options: JoinOptions, findAvatar: (player: Player) => Promise<ForeignEntity>): Promise<TestPlayer> {
    checkKeys('join()', options, ['position', 'privateKey', 'entitlement', 'ticket', 'presence'])
    const { kernel, clock, random, seed } = this.setup
    const context = this.setup.context()
    const { position = meetingPointOf(kernel.scenes), privateKey, presence } = options
    const identity = createIdentity({ clock, random, privateKey })
    const ticket = await this.ticketFor(identity.address, options)
    const player = connectPlayer({ dial: this.start().dial, identity, clock, position, ticket })
    this.connected.set(player, undefined)
    const leave = (): void => {
      this.connected.get(player)?.close()
      this.connected.delete(player)
      player.close()
    }
    const entity = await findAvatar(player)
    const client = await PlayerClient.open(this.setup, { identity, position, presence }).catch((error) => {
      leave()
      throw error
    })
    const { connection } = client
    this.connected.set(player, client)
    connection.onAction(({ name }) => name === 'movePlayerTo' && player.teleport(connection.position))
    const { network, controls } = createNetwork(seededRandom(seed ^ crc32(player.address)))
    context.world.networks.set(player.address, network)
    await context.world.inTurn(() => context.world.copies.update())
    await client.update(0)
    /** Returns the connection, for a change that has to reach the kernel before the next tick. */
    const sending = (): PlayerConnection => {
      client.hasInput = true
      return connection
    }

    return {
      address: player.address,
      entity,
      move(to) {
        if (typeof to !== 'object' || to === null)
          throw new TypeError('move() takes a position, as in { x: 8, y: 0, z: 8 }.')
        player.move('position' in to ? to : { position: to })
        sending().move('position' in to ? { position: to.position, yaw: to.yaw } : to)
      },
      teleport(to, realm) {
        player.teleport(to, realm)
        sending().teleport(to)
      },
      scene(name) {
        client.engineOf(name.normalize())
        return new PlayerScene(client, name.normalize(), context)
      },
      actions: client.actions,
      refusals: client.refusals,
      network: controls,
      setPresence: (value) => sending().setPresence(value),
      setViewpoint: (viewpoint) => client.input().setViewpoint(viewpoint),
      emote: (id, how) => player.emote(id, how),
      stopEmote: () => player.stopEmote(),
      announceProfile: (version) => player.announceProfile(version),
      requestEntities: (request) => context.stepUntil(connection.requestEntities(request), 'the request'),
      async joinTalk(name) {
        const talk = connection.joinTalk(context.world.sceneNamed(name).name)
        await context.stepUntil(
          new Promise<void>((resolve) => (talk.isJoined ? resolve() : talk.onChange(resolve))),
          'joining the talk',
        )
        return talk
      },
      leave,
    }
  }

  /** Sends what the players have done since the last tick. */
  async flush(): Promise<void> {
    for (const client of this.connected.values()) if (client?.hasInput) await client.update(0)
  }

  /** One frame of each player's client. Returns whether anything came or went. */
  async update(dt: number): Promise<boolean> {
    let wasActive = false
    for (const client of this.connected.values()) wasActive = (await client?.update(dt)) || wasActive
    return wasActive
  }

  /** Waits for redeems in progress. A lobby answers in real time, which the virtual clock would outrun. */
  async awaitLobby(): Promise<void> {
    while (this.server?.counters.redeemsInFlight) await sleep(1)
  }

  async close(): Promise<void> {
    for (const [player, client] of this.connected) {
      client?.close()
      player.close()
    }
    await this.server?.close()
  }

  private async ticketFor(address: string, { ticket, entitlement }: JoinOptions): Promise<string | undefined> {
    if (entitlement === undefined) return typeof ticket === 'function' ? ticket(address) : ticket
    if (ticket !== undefined) throw new TypeError('Give join() a ticket or an entitlement, not both.')
    if (!(entitlement instanceof Uint8Array) || entitlement.length > MAX_ENTITLEMENT_BYTES) {
      throw new TypeError(`An entitlement is a Uint8Array of up to ${MAX_ENTITLEMENT_BYTES} bytes.`)
    }
    const placeholder = `scenelink-testing:${this.given.size}`
    this.given.set(placeholder, entitlement)
    return placeholder
  }

  private start(): PulseServer {
    if (this.server) return this.server
    const { kernel, clock, random, hooks, onStatus } = this.setup
    const { lobbyUrl, ...settings } = parseSettings(this.setup.settings)
    const { lobbyKeys, lobbySecret } = settings
    const identity = createIdentity({ clock, random })
    const redeemTicket: PulseHooks['redeemTicket'] = (request) => {
      const entitlement = this.given.get(request.ticket)
      if (entitlement) return { entitlement }
      if (lobbyUrl) return redeemAt(lobbyUrl, lobbySecret, request)
      return hooks.redeemTicket?.(request) ?? { refused: 'unknown' }
    }
    this.server = createPulseServer({
      ...settings,
      clock,
      onStatus,
      hooks: { redeemTicket, allowEmote: hooks.allowEmote?.bind(hooks) },
      listeners: [identity.address],
      entitlementReaders: [identity.address],
    })
    const trust = { lobbyKeys, trustRedeemed: true }
    // If this fails no avatar appears, and `join` says so.
    kernel.joinPulse({ server: this.server.dial, identity, area: 'island', ...trust }).catch(() => {})
    return this.server
  }
}
