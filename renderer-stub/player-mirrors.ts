import { RemoteMirrors } from '../scenes/library/remote/remote-mirrors.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import type { PlayerLine } from './player-line.js'

/** A pull counts as a frame of the kernel at least, so that a kernel on a virtual clock sees the mirrors' timers run. */
const LEAST_SECONDS = 1 / 30
const LOST = 'The connection was lost.'

/** The mirrors of a player's client. Nothing of them exists, here or in the kernel, until the first is asked for. */
export class ClientMirrors {
  private mirrors: RemoteMirrors | undefined
  private line: PlayerLine | undefined
  private tickedAt = 0

  constructor(private readonly kernel: string) {}

  request(options: RequestOptions): Promise<Mirror> {
    if (!this.mirrors?.isInUse) this.tickedAt = performance.now()
    this.mirrors ??= new RemoteMirrors({
      kernel: this.kernel,
      send: ({ seen, requests, events }) =>
        this.line?.send({
          $case: 'mirrorPush',
          mirrorPush: {
            seen,
            requests: requests.map(([pairingId, request]) => ({ pairingId, request })),
            events: events.map((event) => ({ event })),
          },
        }),
    })
    return this.mirrors.requester.request(options)
  }

  /** Sends what has been asked and written. */
  flush(line: PlayerLine): void {
    if (!this.mirrors) return
    if (line !== this.line) this.mirrors.onWelcome(line.welcome)
    this.line = line
    this.mirrors.end()
  }

  /** Applies the news that have arrived, and runs the mirrors' systems. */
  tick(line: PlayerLine): void {
    const { mirrors, tickedAt } = this
    if (!mirrors || line !== this.line) return
    this.tickedAt = performance.now()
    for (const { events, feeds } of line.takeNews())
      mirrors.onNews({ events: events.flatMap(({ event }) => event ?? []), feeds })
    mirrors.begin(Math.max(LEAST_SECONDS, Math.min(1, (this.tickedAt - tickedAt) / 1000)))
    mirrors.end()
  }

  onLoss(): void {
    if (this.line) this.mirrors?.onLoss(LOST)
    this.line = undefined
  }

  close(): void {
    this.onLoss()
    this.mirrors?.requester.abandon({ code: 'unknown-scene', message: 'This player connection is closed.' })
  }
}
