import type { SceneEvent } from '../../proto/generated/scenelink/scene_communication.js'
import type { Frame, FromScene, Link, TickHooks, ToScene } from '../contract/link.js'

/** A part of the library that runs before and after each `onUpdate`: the requester, the owner or the scene watcher. */
export interface Role {
  begin(events: readonly ToScene[], frame: Frame): void
  end?(): void
}

/** A scene's side of the tick: it pulls the kernel's events before `onUpdate`, and pushes its own afterwards. */
export class KernelConnection implements TickHooks {
  readonly roles: Role[] = []
  private outgoing: SceneEvent[] = []

  constructor(readonly link: Link) {
    link.joinTick(this)
  }

  send(event: FromScene): void {
    this.outgoing.push({ event })
  }

  async begin(frame: Frame): Promise<void> {
    const { events } = frame.hasEvents ? await this.link.pullEvents({}) : { events: [] }
    const incoming = events.flatMap(({ event }) => event ?? [])
    for (const role of this.roles) role.begin(incoming, frame)
  }

  async end(): Promise<void> {
    for (const role of this.roles) role.end?.()
    const events = this.outgoing
    if (events.length === 0) return
    this.outgoing = []
    await this.link.pushEvents({ events })
  }
}
