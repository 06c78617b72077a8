import { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { Participant } from '../../scenes/library/participant.js'
import { Requester } from '../../scenes/library/requester/requester.js'
import { Party } from '../sharing/party.js'
import type { Surroundings } from './scene.js'

/** The name under which the host asks. No scene can have it. */
export const HOST = '@host'

/** The host's own mirrors. It asks as a scene does, through the same library, and gets what owners grant it. */
export class HostRequester {
  readonly requester: Requester
  wasActive = false
  private readonly party: Party
  private readonly participant: Participant
  private lastTickAt = 0

  constructor(private readonly surroundings: Surroundings) {
    const party = new Party(surroundings.exchange, HOST, undefined)
    this.party = party
    this.participant = new Participant({
      scene: SceneInfo.fromPartial({ name: HOST }),
      limits: surroundings.exchange.limits,
      requestEntitiesUpdates: (request) => party.requestEntitiesUpdates(request),
      pullEvents: () => party.pullEvents(),
      pushEvents: (request) => party.pushEvents(request),
      joinTick: () => surroundings.exchange.join(party),
      push() {},
      reportError: (error) =>
        surroundings.onLog({ scene: HOST, level: 'exception', text: String((error as Error)?.stack ?? error) }),
      warn: (text) => surroundings.onLog({ scene: HOST, level: 'warning', text }),
    })
    this.requester = new Requester(this.participant)
  }

  /** Sends what the host has asked and written since it was last fed. */
  async push(): Promise<void> {
    await this.participant.end().catch(this.participant.link.reportError)
    this.party.commit(this.surroundings.now(), false)
  }

  async pull(): Promise<void> {
    const now = this.surroundings.now()
    const frame = { dt: (now - this.lastTickAt) / 1000, ...this.party.begin(now) }
    this.lastTickAt = now
    this.wasActive = frame.hasEvents || frame.feeds.length > 0
    await this.participant.begin(frame)
  }
}
