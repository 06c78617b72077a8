import { messageOf } from '../../platform/rpc-transport.js'
import { type Limits, limitMessage } from '../limits.js'
import type { FromGuest, ToGuest } from './bridge.js'

type Request = FromGuest & { type: 'request' }
type Reply = ToGuest & { type: 'reply' }

/** A function that a scene can call. Its argument is whatever the scene passed. */
export type SystemFunction = ((args: never) => unknown) & {
  /** The function may take any time, so no tick waits for it, and its answer comes with a later tick. */
  isSlow?: boolean
  /** A slow function that always ends, as the reading of a socket does not. A test can wait for it. */
  isFetch?: boolean
}

export type SystemModules = Record<string, Record<string, SystemFunction>>

/** The kernel cannot, or may not, do what was asked. Scenes seldom catch that, so it is logged as well. */
export class Unavailable extends Error {}

interface Call {
  readonly id: number
  readonly called: SystemFunction
  readonly args: unknown
  readonly size: number
}

/**
 * One scene's calls to its host. Calls that are not slow run one at a time and in order, so that a run is repeatable
 * and the host holds one answer at most.
 */
export class Calls {
  private readonly prompt: Call[] = []
  private readonly late: { call: Call; reply: Reply }[] = []
  /** The fetches whose answer the scene has not taken, each with a promise that it has ended. */
  private readonly fetches = new Map<Call, Promise<unknown>>()
  private openCalls = 0
  private openBytes = 0
  private openSlowCalls = 0

  constructor(
    private readonly modules: SystemModules,
    private readonly limits: Limits,
    private readonly warn: (text: string) => void,
  ) {}

  /** Throws if the call is refused. */
  add({ id, module, method, args }: Request, size: number): void {
    const { limits, modules } = this
    const functions = Object.hasOwn(modules, module) ? modules[module] : undefined
    const called = functions && Object.hasOwn(functions, method) ? functions[method] : undefined
    if (!called || typeof id !== 'number') throw new Error('There is no such function.')
    if (this.openCalls >= limits.pendingCalls)
      throw new Error(`Too many calls are waiting: ${limitMessage(limits, 'pendingCalls')}.`)
    if (this.openBytes + size > limits.callBytes)
      throw new Error(`The call is too large, with those that are waiting: ${limitMessage(limits, 'callBytes')}.`)
    // A slow call stands for a connection, and counts until the scene has taken its answer, which may be large.
    if (called.isSlow && this.openSlowCalls >= limits.connections)
      throw new Error(`Too many connections are open: ${limitMessage(limits, 'connections')}.`)

    if (called.isSlow) this.openSlowCalls++
    this.openCalls++
    this.openBytes += size
    const call = { id, called, args, size }
    if (called.isSlow) {
      const ended = this.run(call).then((reply) => this.late.push({ call, reply }))
      if (called.isFetch) this.fetches.set(call, ended)
    } else this.prompt.push(call)
  }

  get hasPrompt(): boolean {
    return this.prompt.length > 0
  }

  get isFetching(): boolean {
    return this.fetches.size > 0
  }

  async fetchesEnded(): Promise<void> {
    await Promise.all(this.fetches.values())
  }

  /** Answers prompt calls, and those that the answers set off, up to the limits. `send` returns a reply's size. */
  async answer(send: (reply: Reply) => Promise<number>): Promise<void> {
    const { callsInARow, callBytes } = this.limits
    for (let count = 0, bytes = 0; count < callsInARow && bytes < callBytes; count++) {
      const call = this.prompt.shift()
      if (!call) return
      const reply = await this.run(call)
      this.forget(call)
      bytes += await send(reply)
    }
  }

  /** Sends the replies of the slow calls that have finished. */
  async answerLate(send: (reply: Reply) => Promise<unknown>): Promise<void> {
    for (const { call, reply } of this.late.splice(0)) {
      this.forget(call)
      this.fetches.delete(call)
      await send(reply)
    }
  }

  private async run({ id, called, args }: Call): Promise<Reply> {
    // Yields, so that the call runs off the scene's stack, where the scene's deadline cannot cut it off.
    await undefined
    try {
      return { type: 'reply', id, value: await called((args ?? {}) as never) }
    } catch (error) {
      const isLogged = error instanceof Unavailable
      if (isLogged) this.warn(error.message)
      return { type: 'reply', id, error: messageOf(error), isLogged }
    }
  }

  private forget({ called, size }: Call): void {
    this.openCalls--
    this.openBytes -= size
    if (called.isSlow) this.openSlowCalls--
  }
}
