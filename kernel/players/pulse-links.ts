import { isDeepStrictEqual } from 'node:util'
import { type Island, watchIsland } from '../../pulse/client/island.js'
import type { ParcelRect } from '../../pulse/protocol/parcels.js'
import type { AvatarState } from '../../pulse/protocol/state.js'
import { dialUrl } from '../../pulse/transport/dial.js'
import type { SceneInfo } from '../../scenes/contract/scene-info.js'
import type { World } from '../world/world.js'
import { Islands } from './islands.js'
import { type JoinPulseOptions, meetingPointOf, parcelsToWatch } from './pulse-link.js'

/** A player of the players' port, as Pulse's clients see them. */
export interface PulseRelay {
  /** Called if Pulse puts the player out. */
  onDropped?: (reason: string) => void
  move(state: AvatarState, teleports: number): void
  close(): void
}

export class PulseLinks {
  private readonly links = new Map<Island, { options: JoinPulseOptions; parcels: ParcelRect[] | undefined }>()
  readonly islands: Islands

  /** `scenes` returns the scenes of the whole world, on any kernel. Players are watched around them. */
  constructor(
    private readonly world: World,
    private readonly scenes: () => readonly SceneInfo[],
  ) {
    this.islands = new Islands(world.avatarScene, world.entitlements)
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
    const { server } = options
    const parcels = parcelsToWatch(options, this.scenes())
    const { onJoin, onMove, onTeleport, onEmoteStart, onEmoteStop, onProfile, onLeave } = this.islands
    const link = watchIsland({
      ...options,
      ...{ onJoin, onMove, onTeleport, onEmoteStart, onEmoteStop, onProfile, onLeave },
      dial: typeof server === 'string' ? dialUrl(server) : server,
      clock: world.settings.clock,
      parcels,
      standAt: meetingPointOf(this.scenes()),
    })
    this.links.set(link, { options, parcels })
    world.entitlements.sources.add(link)
    await link.ready.catch((error) => {
      this.drop(link)
      throw error
    })
  }

  async relay(_address: string, _state: AvatarState, _ticket: string | undefined): Promise<PulseRelay | undefined> {
    return undefined
  }

  close(): void {
    for (const link of this.links.keys()) this.drop(link)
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
  }
}
