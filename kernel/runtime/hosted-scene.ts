import { readFileSync } from 'node:fs'
import type { Transport } from '@dcl/rpc'
import { outgrows } from '../../scenes/contract/json.js'
import type { LogLine } from '../events.js'
import { limitMessage } from '../limits.js'
import { BUNDLE_NAME } from '../loading/bundle-name.js'
import { type FromGuest, HIDDEN_MODULES, pack, SCENE_FACTORY, sizeOf, type ToGuest, unpack } from './bridge.js'
import { Calls } from './calls.js'
import { Outbox } from './outbox.js'
import { type Runner, type RunSpec, SLOW_START, type TickInput, type TickOutput } from './runner.js'
import {
  Broken,
  type CreateSandbox,
  Exhausted,
  type Sandbox,
  type SandboxOptions,
  type Sequel,
} from './sandbox/sandbox.js'
import { withPlace } from './syntax-errors.js'
import { createSystemModules } from './system/modules.js'
import { MAX_ANSWER_BYTES, TOO_LARGE } from './timings.js'

/** The least that a push is charged, in bytes, so that a flood of tiny pushes reaches the limit too. */
const PUSH_OVERHEAD = 128
const costOf = (push: Uint8Array): number => Math.max(push.length, PUSH_OVERHEAD)
const LOG_LEVELS: readonly LogLine['level'][] = ['log', 'error', 'exception', 'warning']
const [END] = pack({ type: 'end' })

let guestSource: string | undefined
let encodingSource: string | undefined

async function sandboxFor({ sandbox }: RunSpec): Promise<CreateSandbox> {
  if (sandbox === 'process') return (await import('./process/process.js')).createProcessSandbox
  if (sandbox === 'trusted') return (await import('./sandbox/v8.js')).createV8Sandbox
  return (await import('./sandbox/quickjs.js')).createQuickJsSandbox
}

/** An error from a sandbox belongs to another realm, so `instanceof` cannot recognise it. */
function describeError(error: unknown): string {
  const { name, message, stack } = Object(error)
  if (typeof message !== 'string') return typeof error === 'object' ? 'it threw an object' : String(error)
  const place = typeof stack === 'string' ? stack.split('\n', 8).find((line) => line.includes(BUNDLE_NAME)) : undefined
  return [`${typeof name === 'string' ? name : 'Error'}: ${message}`, ...(place ? [place] : [])].join('\n')
}

/** A scene's bundle in a sandbox. Each call runs the guest until it is idle, and returns what it produced. */
export class HostedScene implements Runner {
  private sandbox: Sandbox | undefined
  private calls: Calls | undefined
  private outbox: Outbox | undefined
  private readonly ending = new AbortController()
  private output: TickOutput = { pushed: [] }
  private stopped: string | undefined

  /** The pushes not yet handed on, of which the first `finished` come from calls of `onUpdate` that have returned. */
  private readonly pushes: Uint8Array[] = []
  private finished = 0
  private pushedBytes = 0
  private isBusy = false
  private isHooked = false
  private hasInbox = false
  private awaitsTimings = false

  private readonly awaitedReturns = new Set<number>()
  private virtualNow: number | undefined

  private timeLimit: 'startMs' | 'tickMs' = 'startMs'
  private mayMove = false
  private graceMs = 0
  private busyMs = 0

  /** `kernel` carries the scene's RPCs. */
  constructor(
    private readonly spec: RunSpec,
    private readonly kernel: Transport,
    private readonly listener: Pick<SandboxOptions, 'onRun' | 'onWork'>,
  ) {}

  start(): Promise<TickOutput> {
    const { info, seat, code, roles, limits, seed, virtualNow } = this.spec
    this.virtualNow = virtualNow
    this.mayMove = virtualNow === undefined
    return this.produce(async () => {
      const now = (): number => this.virtualNow ?? Date.now()
      const provided = await createSystemModules(this.spec, this.kernel, this.ending.signal, now)
      const warn = (text: string): void => this.log({ level: 'warning', text })
      this.calls = new Calls(provided, limits, warn)
      if (seat) this.outbox = new Outbox(limits, warn)
      const createSandbox = await sandboxFor(this.spec)
      this.sandbox = await createSandbox({
        ...this.listener,
        memoryBytes: limits.memoryBytes,
        silenceMs: limits.startMs,
        admit: (bytes) => this.admit(bytes),
        onPost: (text, ...buffers) => this.receive(this.parse(text, buffers), sizeOf(text, buffers)),
      })
      if (this.stopped !== undefined) this.sandbox.close()
      guestSource ??= readFileSync(new URL('guest.bundle.js', import.meta.url), 'utf8')
      await this.enter((sandbox, ms) => sandbox.evaluate(guestSource as string, 'scenelink', ms))
      if (/Text(En|De)coder/.test(code)) {
        encodingSource ??= readFileSync(new URL('encoding.bundle.js', import.meta.url), 'utf8')
        await this.enter((sandbox, ms) => sandbox.evaluate(encodingSource as string, 'scenelink', ms))
      }

      const required = Object.entries(provided).filter(([name]) => !HIDDEN_MODULES.includes(name))
      const modules = Object.fromEntries(required.map(([name, functions]) => [name, Object.keys(functions)]))
      const told = { ...limits, mirrorBytes: this.spec.sandbox === 'trusted' ? undefined : limits.mirrorBytes }
      await this.send({ type: 'setup', setup: { scene: info, seat, roles, limits: told, modules, seed, virtualNow } })
      const factory = `globalThis.${SCENE_FACTORY} = function () {\n${code}\n}`
      await this.enter((sandbox, ms) => sandbox.evaluate(factory, BUNDLE_NAME, ms)).catch(async (error) => {
        throw await withPlace(error, factory)
      })
      await this.turn({ type: 'start' })
    })
  }

  async tick({
    frame,
    inbox,
    received,
    virtualNow,
    timings,
    graceMs = 0,
    mayMove = false,
    awaitsFetches,
  }: TickInput): Promise<TickOutput> {
    if (awaitsFetches) await this.calls?.fetchesEnded()
    this.virtualNow = virtualNow
    this.graceMs = graceMs
    this.mayMove = mayMove
    const output = await this.produce(async () => {
      this.hasInbox ||= inbox.length > 0
      await this.calls?.answerLate((reply) => this.send(reply))
      let hasEnded = false
      const end = { text: END, onDelivered: () => (hasEnded = true) }
      const mayEndAtOnce = this.isHooked && !this.calls?.hasPrompt
      await this.turn({ type: 'begin', frame, inbox, received, virtualNow }, mayEndAtOnce ? end : undefined)
      if (this.isHooked && !hasEnded) await this.turn({ type: 'end' })
      this.awaitsTimings = timings !== undefined
      if (timings) await this.send({ type: 'timings', request: timings })
      this.awaitsTimings = false
    })
    this.timeLimit = 'tickMs'
    if (!this.isBusy) this.finishUpdate()
    const pushed = this.pushes.splice(0, this.finished)
    for (const bytes of pushed) this.pushedBytes -= costOf(bytes)
    this.finished = 0
    const { isBusy: isBlocked, hasInbox, outbox, calls } = this
    return { ...output, pushed, sent: outbox?.take(), isBlocked, hasInbox, isFetching: calls?.isFetching }
  }

  call(id: number, name: string, args: unknown[]): Promise<TickOutput> {
    this.awaitedReturns.add(id)
    this.mayMove = false
    return this.produce(() => this.turn({ type: 'call', id, name, args }))
  }

  close(): void {
    this.stopped ??= 'it was unloaded'
    this.ending.abort()
    this.sandbox?.close()
    this.sandbox = undefined
    this.kernel.close()
  }

  private async produce(work: () => Promise<void>): Promise<TickOutput> {
    this.busyMs = 0
    try {
      await work()
    } catch (error) {
      this.stopped ??= this.shorten(this.explain(error))
    }
    const output = { ...this.output, stopped: this.stopped, busyMs: this.busyMs }
    this.output = { pushed: [] }
    return output
  }

  private async turn(message: ToGuest, sequel?: Sequel): Promise<void> {
    await this.send(message, sequel)
    await this.calls?.answer((reply) => this.send(reply))
  }

  /** Returns the size of the message. */
  private async send(message: ToGuest, sequel?: Sequel): Promise<number> {
    const [text, ...buffers] = pack(message)
    await this.enter((sandbox, ms) => sandbox.post([text, ...buffers], ms, sequel))
    return sizeOf(text, buffers)
  }

  /** A scene that shares its thread gets only a tick's time to start there, and then all of `startMs` on its own. */
  private get isOnTrial(): boolean {
    const { sandbox, isAlone, limits } = this.spec
    const isStarting = this.timeLimit === 'startMs' && limits.startMs > limits.tickMs
    return isStarting && this.mayMove && sandbox === 'wasm' && !isAlone
  }

  private async enter(action: (sandbox: Sandbox, ms: number) => Promise<number>): Promise<void> {
    if (this.stopped !== undefined || !this.sandbox) throw new Broken(this.stopped)
    const left = this.spec.limits[this.isOnTrial ? 'tickMs' : this.timeLimit] + this.graceMs - this.busyMs
    if (left <= 0) throw new Exhausted('time')
    try {
      this.busyMs += await action(this.sandbox, left)
    } catch (error) {
      if (error instanceof Exhausted && error.resource === 'time') this.busyMs += left
      throw error
    }
  }

  private explain(error: unknown): string {
    const { limits } = this.spec
    if (error instanceof Broken) return error.message
    if (!(error instanceof Exhausted)) return `its code failed: ${describeError(error)}`
    if (error.resource === 'stack') return 'it recursed until the stack overflowed'
    if (error.resource === 'memory') return `it ran out of memory: ${limitMessage(limits, 'memoryBytes')}`
    if (this.isOnTrial) return SLOW_START
    return `it ran for too long without ending its tick: ${limitMessage(limits, this.timeLimit)}`
  }

  /** A rough check of a guest's message before it is copied. The exact limit for its type is checked later. */
  private admit(bytes: number): void {
    const { limits } = this.spec
    if (this.stopped !== undefined) throw new Error('The scene has been stopped.')
    if (bytes > limits.callBytes + limits.pushBytes)
      throw new Error(`The call is too large: ${limitMessage(limits, 'callBytes')}.`)
  }

  /** A short text can stand for very many objects, or overflow a stack, so it is measured before it is parsed. */
  private parse(text: string, buffers: ArrayBuffer[]): FromGuest {
    const { limits } = this.spec
    if (outgrows(text, { values: limits.callValues }))
      throw new Error(`The call has too many values: ${limitMessage(limits, 'callValues')}.`)
    if (outgrows(text, { depth: limits.callDepth }))
      throw new Error(`The call is nested too deeply: ${limitMessage(limits, 'callDepth')}.`)
    return unpack(text, buffers)
  }

  /** Runs inside the guest's call, so an error thrown here surfaces in the guest. */
  private receive(message: FromGuest, size: number): void {
    if (message.type === 'push') this.push(message.bytes, message.tookInbox)
    else if (message.type === 'busy') this.isBusy = true
    else if (message.type === 'idle') this.finishUpdate()
    else if (message.type === 'log') this.log(message)
    else if (message.type === 'request') this.calls?.add(message, size)
    else if (message.type === 'room') this.outbox?.add(message)
    else if (message.type === 'hooked') this.isHooked = true
    else if (message.type === 'timings' && this.awaitsTimings)
      this.output.timings = size > MAX_ANSWER_BYTES ? TOO_LARGE : message.answer
    else if (message.type === 'fatal') this.stopped ??= this.shorten(String(message.reason))
    else if (message.type === 'return' && this.awaitedReturns.delete(message.id))
      this.output.returns = [...(this.output.returns ?? []), message]
  }

  private push(bytes: Uint8Array, tookInbox: boolean): void {
    if (tookInbox) this.hasInbox = false
    if (!(bytes instanceof Uint8Array) || bytes.length === 0) return
    this.pushedBytes += costOf(bytes)
    if (this.pushedBytes <= this.spec.limits.pushBytes) this.pushes.push(bytes)
    else this.stopped ??= `it pushed too much in one tick: ${limitMessage(this.spec.limits, 'pushBytes')}`
  }

  private finishUpdate(): void {
    this.isBusy = false
    this.finished = this.pushes.length
  }

  private log({ level, text }: LogLine): void {
    this.output.logs ??= []
    if (this.output.logs.length >= this.spec.limits.logLinesPerSecond)
      this.output.droppedLogs = (this.output.droppedLogs ?? 0) + 1
    else if (LOG_LEVELS.includes(level)) this.output.logs.push({ level, text: this.shorten(String(text)) })
  }

  /** A shortened text is copied, because V8 keeps the whole of a string for as long as a slice of it lives. */
  private shorten(text: string): string {
    const { logLineLength } = this.spec.limits
    return text.length > logLineLength ? structuredClone(`${text.slice(0, logLineLength)}…`) : text
  }
}
