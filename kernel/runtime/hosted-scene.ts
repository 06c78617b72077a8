import { readFileSync } from 'node:fs'
import type { Transport } from '@dcl/rpc'
import { past } from '../limits.js'
import { type FromGuest, pack, SCENE_FACTORY, type ToGuest, unpack } from './bridge.js'
import { BUNDLE_NAME, type LogLine, type Runner, type RunSpec, type TickInput, type TickOutput } from './runner.js'
import { type CreateSandbox, Exhausted, type Sandbox } from './sandbox/sandbox.js'
import { createSystemModules, type SystemModules } from './system-modules.js'

type Reply = ToGuest & { type: 'reply' }

/** A scene that calls the host again on every answer would never end its tick. After this many rounds, it has to wait. */
const ROUNDS_PER_TURN = 64
const LOG_LEVELS: readonly LogLine['level'][] = ['log', 'error', 'exception', 'warning']

let guestSource: string | undefined

async function sandboxFor({ trusted }: RunSpec): Promise<CreateSandbox> {
  if (trusted) return (await import('./sandbox/v8.js')).createV8Sandbox
  return (await import('./sandbox/quickjs.js')).createQuickJsSandbox
}

/** A scene's bundle in a sandbox: it runs the guest until that has nothing more to do, and gathers what it produced. */
export class HostedScene implements Runner {
  private sandbox: Sandbox | undefined
  private modules: SystemModules = {}
  private readonly ending = new AbortController()
  private output: TickOutput = { pushed: [] }
  private stopped: string | undefined

  /** Pushed by an `onUpdate` that is still running, and by those that have finished. */
  private unfinished: Uint8Array[] = []
  private finished: Uint8Array[] = []
  private pushedBytes = 0
  private isBusy = false
  private isHooked = false
  private hasInbox = false

  private promptReplies: Promise<Reply>[] = []
  private lateReplies: Reply[] = []
  private openCalls = 0

  private timeLimit: 'startMs' | 'tickMs' = 'startMs'
  private busyMs = 0

  /** `kernel` carries the scene's RPCs. `onRun` is told whenever the scene's own code starts or stops running. */
  constructor(
    private readonly spec: RunSpec,
    private readonly kernel: Transport,
    private readonly onRun: (isRunning: boolean) => void,
  ) {}

  start(): Promise<TickOutput> {
    const { info, code, limits, seed, virtualNow } = this.spec
    return this.produce(async () => {
      this.modules = await createSystemModules(this.spec, this.kernel, this.ending.signal)
      const createSandbox = await sandboxFor(this.spec)
      this.sandbox = await createSandbox({
        memoryBytes: limits.memoryBytes,
        onPost: (text, ...buffers) => this.hear(unpack<FromGuest>(text, buffers)),
      })
      guestSource ??= readFileSync(new URL('guest.bundle.js', import.meta.url), 'utf8')
      this.enter((sandbox, ms) => sandbox.evaluate(guestSource as string, 'scenelink', ms))

      const modules = Object.fromEntries(Object.entries(this.modules).map(([name, it]) => [name, Object.keys(it)]))
      this.send({ type: 'setup', setup: { scene: info, limits, modules, seed, virtualNow } })
      this.enter((sandbox, ms) =>
        sandbox.evaluate(`globalThis.${SCENE_FACTORY} = function () {\n${code}\n}`, BUNDLE_NAME, ms),
      )
      await this.turn({ type: 'start' })
    })
  }

  async tick({ frame, inbox, virtualNow }: TickInput): Promise<TickOutput> {
    const output = await this.produce(async () => {
      this.hasInbox ||= inbox.length > 0
      for (const reply of this.lateReplies.splice(0)) this.reply(reply)
      await this.answerCalls()
      await this.turn({ type: 'begin', frame, inbox, virtualNow })
      if (this.isHooked) await this.turn({ type: 'end' })
    })
    this.timeLimit = 'tickMs'
    if (!this.isBusy) this.finishUpdate()
    this.pushedBytes = this.unfinished.reduce((sum, { length }) => sum + length, 0)
    return { ...output, pushed: this.finished.splice(0), isBlocked: this.isBusy, hasInbox: this.hasInbox }
  }

  call(id: number, name: string, args: unknown[]): Promise<TickOutput> {
    return this.produce(() => this.turn({ type: 'call', id, name, args }))
  }

  close(): void {
    this.stopped ??= 'it was unloaded'
    this.ending.abort()
    this.sandbox?.dispose()
    this.sandbox = undefined
    this.kernel.close()
  }

  private async produce(work: () => Promise<void>): Promise<TickOutput> {
    this.busyMs = 0
    try {
      await work()
    } catch (error) {
      this.stopped ??= this.explain(error)
    }
    const output = { ...this.output, stopped: this.stopped, busyMs: this.busyMs }
    this.output = { pushed: [] }
    return output
  }

  private async turn(message: ToGuest): Promise<void> {
    this.send(message)
    await this.answerCalls()
  }

  /** Answers come in the order of the calls, however long each took, so that a run can be repeated. */
  private async answerCalls(): Promise<void> {
    for (let round = 0; round < ROUNDS_PER_TURN && this.promptReplies.length > 0; round++) {
      for (const reply of await Promise.all(this.promptReplies.splice(0))) this.reply(reply)
    }
  }

  private reply(reply: Reply): void {
    this.openCalls--
    this.send(reply)
  }

  private send(message: ToGuest): void {
    this.enter((sandbox, ms) => sandbox.post(pack(message), ms))
  }

  private enter(action: (sandbox: Sandbox, ms: number) => void): void {
    if (this.stopped !== undefined || !this.sandbox) throw new Error(this.stopped)
    const left = this.spec.limits[this.timeLimit] - this.busyMs
    if (left <= 0) throw new Exhausted('time')
    const started = performance.now()
    this.onRun(true)
    try {
      action(this.sandbox, left)
    } finally {
      this.onRun(false)
      this.busyMs += performance.now() - started
    }
  }

  private explain(error: unknown): string {
    const { limits } = this.spec
    if (!(error instanceof Exhausted)) return `its code failed: ${error}`
    if (error.resource === 'stack') return 'it recursed until the stack overflowed'
    if (error.resource === 'memory') return `it ran out of memory: ${past(limits, 'memoryBytes')}`
    return `it ran for too long without ending its tick: ${past(limits, this.timeLimit)}`
  }

  /** Runs inside the guest's call. What it throws, the guest gets. */
  private hear(message: FromGuest): void {
    if (message.type === 'push') this.push(message.bytes, message.tookInbox)
    else if (message.type === 'busy') this.isBusy = true
    else if (message.type === 'idle') this.finishUpdate()
    else if (message.type === 'log') this.log(message)
    else if (message.type === 'request') this.request(message)
    else if (message.type === 'hooked') this.isHooked = true
    else if (message.type === 'fatal') this.stopped ??= String(message.reason).slice(0, this.spec.limits.logLineLength)
    else if (message.type === 'return')
      this.output.returns = [...(this.output.returns ?? []).slice(-ROUNDS_PER_TURN), message]
  }

  private push(bytes: Uint8Array, tookInbox: boolean): void {
    if (tookInbox) this.hasInbox = false
    if (!(bytes instanceof Uint8Array) || bytes.length === 0) return
    this.pushedBytes += bytes.length
    if (this.pushedBytes <= this.spec.limits.pushBytes) {
      // A trusted scene shares its memory with us, and its engine reuses the buffer.
      this.unfinished.push(bytes.slice())
      return
    }
    this.stopped ??= `it pushed too much in one tick: ${past(this.spec.limits, 'pushBytes')}`
  }

  private finishUpdate(): void {
    this.isBusy = false
    for (const bytes of this.unfinished.splice(0)) this.finished.push(bytes)
  }

  private log({ level, text }: LogLine): void {
    const { logLinesPerSecond, logLineLength } = this.spec.limits
    this.output.logs ??= []
    if (this.output.logs.length >= logLinesPerSecond) this.output.droppedLogs = (this.output.droppedLogs ?? 0) + 1
    else if (LOG_LEVELS.includes(level))
      this.output.logs.push({ level, text: String(text).slice(0, logLineLength + 1) })
  }

  private request({ id, module, method, args }: FromGuest & { type: 'request' }): void {
    const { limits } = this.spec
    const functions = Object.hasOwn(this.modules, module) ? this.modules[module] : undefined
    const called = functions && Object.hasOwn(functions, method) ? functions[method] : undefined
    if (!called) throw new Error(`There is no function ${method} in ~system/${module}.`)
    if (this.openCalls >= limits.pendingCalls)
      throw new Error(`Too many calls are waiting: ${past(limits, 'pendingCalls')}.`)

    this.openCalls++
    // Started as a job of the host, so that none of it runs on the scene's stack or can be cut off by its deadline.
    const reply = Promise.resolve(args)
      .then(called)
      .then(
        (value): Reply => ({ type: 'reply', id, value }),
        (error): Reply => ({ type: 'reply', id, error: String(error?.message ?? error).replace(/^RemoteError: /, '') }),
      )
    if (called.isSlow) void reply.then((late) => this.lateReplies.push(late))
    else this.promptReplies.push(reply)
  }
}
