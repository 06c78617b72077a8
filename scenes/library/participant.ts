import type { SceneEvent } from '../../proto/generated/scenelink/scene_communication.js'
import type { Frame, Heard, Link, Said, TickHooks } from '../contract/link.js'

/** A part that a scene plays: requester, owner or watcher of scenes. */
export interface Role {
  begin(events: readonly Heard[], frame: Frame): void
  end?(): void
}

/** A scene's side of the tick: it pulls the kernel's events before `onUpdate`, and pushes its own afterwards. */
export class Participant implements TickHooks {
  readonly roles: Role[] = []
  private said: SceneEvent[] = []

  constructor(readonly link: Link) {
    link.joinTick(this)
  }

  say(event: Said): void {
    this.said.push({ event })
  }

  async begin(frame: Frame): Promise<void> {
    const { events } = frame.hasEvents ? await this.link.pullEvents({}) : { events: [] }
    const heard = events.flatMap(({ event }) => event ?? [])
    for (const role of this.roles) role.begin(heard, frame)
  }

  async end(): Promise<void> {
    for (const role of this.roles) role.end?.()
    const events = this.said
    if (events.length === 0) return
    this.said = []
    await this.link.pushEvents({ events })
  }
}
