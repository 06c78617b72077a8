import type { SceneInfo } from '../../scenes/contract/scene-info.js'
import type { World } from '../world/world.js'
import { Islands } from './islands.js'
import { type JoinPulseOptions, linkPulse, type PulseLink } from './pulse-link.js'

/** The Pulse servers that feed a kernel's avatar scene. */
export class PulseLinks {
  private readonly links = new Map<PulseLink, JoinPulseOptions>()
  private readonly islands: Islands

  /** `scenes` returns the scenes of the whole world, on any kernel. Players are watched around them. */
  constructor(
    private readonly world: World,
    private readonly scenes: () => readonly SceneInfo[],
  ) {
    this.islands = new Islands(world.avatarScene, world.entitlements)
    const follow = (): void => {
      for (const link of this.links.keys()) link.follow()
    }
    world.events.on('scene', follow)
    world.events.on('elsewhere', follow)
  }

  /** The options of the first server joined, which is the server that the viewer's guests connect to. */
  get first(): JoinPulseOptions | undefined {
    return this.links.values().next().value
  }

  async join(options: JoinPulseOptions): Promise<void> {
    const { world } = this
    world.checkOpen()
    const link = linkPulse(options, this.islands, world.settings.clock, this.scenes)
    this.links.set(link, options)
    world.entitlements.sources.add(link)
    await link.ready.catch((error) => {
      this.drop(link)
      throw error
    })
  }

  close(): void {
    for (const link of this.links.keys()) this.drop(link)
  }

  private drop(link: PulseLink): void {
    link.close()
    this.links.delete(link)
    this.world.entitlements.sources.delete(link)
  }
}
