import { isDeepStrictEqual } from 'node:util'
import { Gateway } from '../../pulse/client/gateway.js'
import { createIdentity } from '../../pulse/client/identity.js'
import { type Island, joinAsListener } from '../../pulse/client/island.js'
import type { ParcelRect } from '../../pulse/protocol/parcels.js'
import { dialUrl } from '../../pulse/transport/dial.js'
import type { SceneInfo } from '../../scenes/contract/scene-info.js'
import type { World } from '../world/world.js'
import { Islands } from './islands.js'
import { type JoinPulseOptions, meetingPointOf, parcelsToWatch } from './pulse-link.js'
import { Relays, type RelayTarget } from './relays.js'

interface Link extends RelayTarget {
  readonly options: JoinPulseOptions
  parcels: ParcelRect[] | undefined
}

export class PulseLinks {
  private readonly links = new Map<Island, Link>()
  readonly islands: Islands
  /** The players of the players' port, who are put on the first server joined. */
  readonly relays: Relays

  /** `scenes` returns the scenes of the whole world, on any kernel. Players are watched around them. */
  constructor(
    private readonly world: World,
    readonly scenes: () => readonly SceneInfo[],
  ) {
    this.islands = new Islands(world.avatarScene, world.entitlements)
    this.relays = new Relays(world.settings)
    world.events.on('scene', () => this.follow())
    world.events.on('elsewhere', () => this.follow())
  }

  /** The options of the first server joined, which is the server that the viewer's guests connect to. */
  get first(): JoinPulseOptions | undefined {
    return this.links.values().next().value?.options
  }

  async join(options: JoinPulseOptions): Promise<void> {
    const { world } = this
    world.checkOpen()
    const { clock } = world.settings
    const { server, identity = createIdentity({ clock }) } = options
    const connecting = { ...options, identity, clock, dial: typeof server === 'string' ? dialUrl(server) : server }
    const parcels = parcelsToWatch(options, this.scenes())
    const { onJoin, onMove, onTeleport, onEmoteStart, onEmoteStop, onProfile, onLeave } = this.islands
    const callbacks = { onJoin, onMove, onTeleport, onEmoteStart, onEmoteStop, onProfile, onLeave }
    const gateway = new Gateway({
      ...connecting,
      onChange: () => this.aimRelays(),
      onAdmitted: (address) => {
        this.islands.checkEntitlement(address)
        this.relays.onEntitlement(address)
      },
    })
    const link = joinAsListener(
      { ...connecting, ...callbacks, parcels, standAt: meetingPointOf(this.scenes()) },
      gateway,
    )
    this.links.set(link, { options, parcels, gateway })
    world.entitlements.sources.add(link)
    this.aimRelays()
    await link.ready.catch((error) => {
      this.drop(link)
      throw error
    })
  }

  close(): void {
    for (const link of this.links.keys()) this.drop(link)
  }

  private aimRelays(): void {
    this.relays.follow(this.links.values().next().value)
  }

  private follow(): void {
    for (const [link, watched] of this.links) {
      const parcels = parcelsToWatch(watched.options, this.scenes())
      if (!parcels || isDeepStrictEqual(parcels, watched.parcels)) continue
      watched.parcels = parcels
      try {
        link.setParcels(parcels)
      } catch (error) {
        watched.options.onStatus?.((error as Error).message)
      }
    }
  }

  private drop(link: Island): void {
    link.close()
    this.links.delete(link)
    this.world.entitlements.sources.delete(link)
    this.aimRelays()
  }
}
