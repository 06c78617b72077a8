import type { ForeignEntity } from '../../crdt/mirror/types.js'
import type { Vector } from '../../crdt/transform.js'
import type { Kernel } from '../../kernel/kernel.js'
import { PARCEL_METRES } from '../../kernel/loading/manifest.js'
import { createIdentity } from '../../pulse/client/identity.js'
import { connectPlayer, type Player } from '../../pulse/client/player.js'
import type { Clock } from '../../pulse/clock.js'
import type { Motion } from '../../pulse/protocol/state.js'
import type { Random } from '../../pulse/random.js'
import { createPulseServer, type PulseServer } from '../../pulse/server/server.js'

export interface JoinOptions {
  /** In world metres. Default: the middle of the first scene's base parcel. */
  position?: Vector
  /** The wallet's key, as 64 hexadecimal digits, to join as the same player again. */
  privateKey?: string
}

/** A real Pulse client, whose changes reach the avatar scene within a few ticks. Positions are in world metres. */
export interface TestPlayer extends Pick<Player, 'address' | 'teleport' | 'emote' | 'stopEmote'> {
  /** Its entity in the scene `avatars`. */
  readonly entity: ForeignEntity
  /** Takes a position, or a whole motion with yaw, velocity and so on. */
  move(to: Vector | Motion): void
  leave(): void
}

/** The Pulse server of a test world, in memory. It starts with the first player, since signatures take time. */
export class Players {
  private server: PulseServer | undefined
  private readonly connected = new Set<Player>()

  constructor(
    private readonly kernel: Kernel,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  /** `findAvatar` steps the world until the player has an entity. */
  async join(options: JoinOptions, findAvatar: (player: Player) => Promise<ForeignEntity>): Promise<TestPlayer> {
    const { clock, random } = this
    const { x = 0, z = 0 } = this.kernel.scenes.find(({ parcels }) => parcels.length > 0)?.origin ?? {}
    const { position = { x: x + PARCEL_METRES / 2, y: 0, z: z + PARCEL_METRES / 2 }, privateKey } = options
    const identity = createIdentity({ clock, random, privateKey })
    const player = connectPlayer({ dial: this.start().dial, identity, clock, position })
    this.connected.add(player)

    return {
      address: player.address,
      entity: await findAvatar(player),
      move: (to) => player.move('position' in to ? to : { position: to }),
      teleport: (to, realm) => player.teleport(to, realm),
      emote: (id, settings) => player.emote(id, settings),
      stopEmote: () => player.stopEmote(),
      leave: () => {
        this.connected.delete(player)
        player.close()
      },
    }
  }

  async close(): Promise<void> {
    for (const player of this.connected) player.close()
    await this.server?.close()
  }

  private start(): PulseServer {
    if (this.server) return this.server
    const identity = createIdentity({ clock: this.clock, random: this.random })
    this.server = createPulseServer({ clock: this.clock, listeners: [identity.address] })
    // If this fails no avatar appears, and `join` says so.
    this.kernel.joinPulse({ server: this.server.dial, identity, area: 'island' }).catch(() => {})
    return this.server
  }
}
