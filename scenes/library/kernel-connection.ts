import type { Frame, FromScene, Link, TickHooks, ToScene } from '../contract/link.js'

/** A part of the library that runs before and after each `onUpdate`: the requester, the owner or the scene watcher. */
export interface Role {
  begin(events: readonly ToScene[], frame: Frame): void
  end?(): void
}

/** A scene's side of the tick: it pulls the kernel's events before `onUpdate`, and pushes its own afterwards. */
export class KernelConnection implements TickHooks {
  readonly roles: Role[] = []
  private readonly outgoing: FromScene[] = []

  constructor(readonly link: Link) {
    link.joinTick(this)
  }

  send(event: FromScene): void {
    this.outgoing.push(event)
  }

  async begin(frame: Frame): Promise<void> {
    const { events } = frame.hasEvents ? await this.link.pullEvents({}) : { events: [] }
    this.deliver(
      events.flatMap(({ event }) => event ?? []),
      frame,
    )
  }

  async end(): Promise<void> {
    const events = this.collect().map((event) => ({ event }))
    if (events.length > 0) await this.link.pushEvents({ events })
  }

  deliver(events: readonly ToScene[], frame: Frame): void {
    for (const role of this.roles) role.begin(events, frame)
  }

  /** Ends the roles' tick, and returns all that they have to send. */
  collect(): FromScene[] {
    for (const role of this.roles) role.end?.()
    return this.outgoing.splice(0)
  }
}
