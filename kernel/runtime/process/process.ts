import type { ChildProcessWithoutNullStreams } from 'node:child_process'
import type { Socket } from 'node:net'
import { stopwatch } from '../../../platform/stopwatch.js'
import type { Post } from '../bridge.js'
import {
  Broken,
  type CreateSandbox,
  Exhausted,
  type Sandbox,
  type SandboxOptions,
  type Sequel,
} from '../sandbox/sandbox.js'
import { startEngine } from './engine.js'
import * as frames from './frames.js'
import { Watchdog } from './watchdog.js'

/** After this long with one process's frames, the kernel's thread sees to everything else before it reads more. */
const SLICE_MS = 2
const MOST_PARTS = 65_536
const UTF8_BYTES_PER_UNIT = 3
const LAST_WORDS_LENGTH = 2000
/** What V8 and Rust print before they abort for want of memory. */
const OUT_OF_MEMORY = /out of memory|\bOOM\b|allocation.* failed|invalid (size|table size|array length)/i

const SCRATCH_BYTES = 192 * 1024
/** The memory in which frames are made. It is used again unless a pipe that was full still holds a frame in it. */
let scratch: Buffer | undefined

function allocate(length: number): Buffer {
  if (length > SCRATCH_BYTES) return Buffer.allocUnsafe(length)
  scratch ??= Buffer.allocUnsafe(SCRATCH_BYTES)
  return scratch.subarray(0, length)
}

/** The kernel's end of a scene's process. Whatever the process sends is foreign input, and a wrong frame ends it. */
export class SceneProcess implements Sandbox {
  private readonly reader = new frames.FrameReader()
  private readonly watchdog: Watchdog
  private call: { resolve(ms: number): void; reject(error: unknown): void } | undefined
  private sequel: Sequel | undefined
  private failure: Error | undefined
  private allowedBytes = frames.UNANNOUNCED_BYTES
  private sentBytes = 0
  private sliceMs = 0
  private lastWords = ''
  private hasAnswered = false

  constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    private readonly options: SandboxOptions,
  ) {
    this.watchdog = new Watchdog(child.pid ?? 0, options, (error) => this.fail(error))
    child.on('error', ({ message }) => this.fail(new Broken(`its process could not start: ${message}`)))
    child.on('close', (code, signal) => this.fail(this.explainEnd(signal ?? `status ${code}`)))
    if (child.pid === undefined) return
    child.unref()
    // A broken pipe means that the process is ending, which `close` then reports.
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).on('error', () => {}).unref()
    child.stdout.on('data', (chunk) => this.read(chunk))
    child.stderr.on('data', (chunk) => {
      this.lastWords += chunk
      if (this.lastWords.length > LAST_WORDS_LENGTH) child.stderr.destroy()
    })
  }

  evaluate(source: string, filename: string, ms: number): Promise<number> {
    return this.run(ms, frames.EVALUATE, filename, [Buffer.from(source)])
  }

  post([text, ...buffers]: Parameters<Post>, ms: number, sequel?: Sequel): Promise<number> {
    const parts = buffers.map((buffer) => new Uint8Array(buffer))
    this.sequel = sequel
    if (!sequel) return this.run(ms, frames.DELIVER, text, parts)
    return this.run(ms, frames.DELIVER_WITH_SEQUEL, text, [...parts, Buffer.from(sequel.text)])
  }

  close(): void {
    this.fail(new Broken('it was unloaded'))
  }

  private run(ms: number, type: number, text: string, parts: Uint8Array[]): Promise<number> {
    if (this.failure) return Promise.reject(this.failure)
    this.options.onWork()
    return new Promise((resolve, reject) => {
      this.call = { resolve, reject }
      this.sliceMs = 0
      this.watchdog.begin(ms)
      this.send(type, text, parts)
    })
  }

  private send(type: number, text: string, parts: Uint8Array[] = []): void {
    const { stdin } = this.child
    // A process reads each frame before it is sent the next, so one that does not would fill the kernel's memory.
    if (stdin?.writableLength > frames.UNANNOUNCED_BYTES + this.sentBytes) {
      this.fail(new Broken('its process does not read what it is sent'))
      return
    }
    const frame = frames.encodeFrame(type, text, parts, allocate)
    this.sentBytes = frame.length
    stdin?.write(frame)
    if (stdin?.writableLength > 0) scratch = undefined
  }

  private read(chunk: Uint8Array): void {
    this.options.onWork()
    const elapsed = stopwatch()
    this.hasAnswered = true
    this.reader.add(chunk)
    try {
      while (!this.failure) {
        const frame = this.reader.next(this.allowedBytes)
        if (frame && this.call) this.handle(frames.decodeFrame(frame, MOST_PARTS))
        else if (frame) throw new Error('It was asked for nothing.')
        else break
      }
    } catch (error) {
      const reason = (error as Error).message.replace(/\.$/, '')
      this.fail(new Broken(`its process sent what the kernel cannot read. ${reason}`))
    }
    const ms = elapsed()
    this.watchdog.charge(ms)
    this.sliceMs += ms
    if (this.sliceMs < SLICE_MS) return
    this.sliceMs = 0
    this.child.stdout.pause()
    setImmediate(() => this.child.stdout.resume())
  }

  private handle({ type, text, parts }: frames.PipeFrame): void {
    const { admit, onPost } = this.options
    const deliver = (): void => {
      admit(parts.reduce((size, { length }) => size + length, text.length))
      onPost(text, ...parts.map((part) => new Uint8Array(part).buffer))
    }
    this.allowedBytes = frames.UNANNOUNCED_BYTES
    if (type === frames.ASK) {
      this.send(frames.VERDICT, refusalOf(deliver))
    } else if (type === frames.TELL) {
      deliver()
    } else if (type === frames.ANNOUNCE) {
      const size = amountIn(text)
      const refusal = refusalOf(() => admit(size))
      if (!refusal) this.allowedBytes += size * UTF8_BYTES_PER_UNIT
      this.send(frames.VERDICT, refusal)
    } else if (type === frames.SEQUEL) {
      this.sequel?.onDelivered()
    } else if (type === frames.DONE) {
      this.call?.resolve(this.watchdog.end(amountIn(text)))
      this.call = undefined
    } else if (type === frames.FAILED) {
      this.fail(Object(JSON.parse(text)))
    } else {
      throw new Error(`There is no frame of type ${type}.`)
    }
  }

  private explainEnd(how: string): Error {
    if (OUT_OF_MEMORY.test(this.lastWords)) return new Exhausted('memory')
    const said = this.lastWords.slice(0, LAST_WORDS_LENGTH).trim()
    const advice = this.hasAnswered ? '' : '. If Deno does not run on this machine, use the sandbox "wasm"'
    return new Broken(`its process ended with ${how}${said && `: ${said}`}${advice}`)
  }

  private fail(error: Error): void {
    if (this.failure) return
    this.failure = error
    this.watchdog.close()
    // Referenced again, so that the kernel's process lives to collect its exit status.
    if (this.child.kill('SIGKILL')) this.child.ref()
    for (const pipe of this.child.stdio ?? []) pipe?.destroy()
    this.call?.reject(error)
    this.call = undefined
  }
}

function amountIn(text: string): number {
  const amount = Number(text)
  if (amount >= 0 && Number.isFinite(amount)) return amount
  throw new Error('An amount is not a number.')
}

/** The message of the error that `action` throws, or no text. */
function refusalOf(action: () => void): string {
  try {
    action()
    return ''
  } catch (error) {
    return (error as Error).message
  }
}

/** V8 with its JIT, in a process that has no permission and is used for no other scene. */
export const createProcessSandbox: CreateSandbox = async (options) =>
  new SceneProcess(startEngine(options.memoryBytes), options)
