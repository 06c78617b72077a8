// The program of a scene's process, for Deno. It runs the guest in a context that has only the language's own globals.
// No object of this realm may reach that context, since its prototypes lead to Deno's API.
import { constants, createContext, Script } from 'node:vm'
import { stopwatch } from '../../../../platform/stopwatch.js'
import { GUEST_POST, GUEST_REJECTED, HOST_NOW, HOST_POST, isOfType } from '../../bridge.js'
import { coarseNow } from '../../sandbox/sandbox.js'
import {
  ANNOUNCE,
  ASK,
  DELIVER_WITH_SEQUEL,
  DONE,
  EVALUATE,
  FAILED,
  type PipeFrame,
  SEQUEL,
  TELL,
  UNANNOUNCED_BYTES,
  WORD,
} from '../frames.js'
import { flush, receive, send } from './pipe.js'

/** Passing these arguments takes more stack than a post does. */
const STACK_PROBE = new Array(6000).fill(0)
const UTF8_BYTES_PER_UNIT = 3
const ERROR_LENGTH = 16 * 1024
const AS_THROWN = { displayErrors: false }

/**
 * Wraps this realm's functions in ones of the context, which pass on nothing but text and numbers. `prepareStackTrace`
 * is locked because Deno makes its arguments, and `Temporal` would not follow a virtual clock.
 */
const CONNECT = `'use strict'; (post, now) => {
  const { Error, RangeError } = globalThis
  const sealed = (call) => (text, ...buffers) => {
    let result
    try { result = call(text, buffers) } catch { throw new RangeError('Maximum call stack size exceeded') }
    if (typeof result === 'string') throw new Error(result)
    return result
  }
  globalThis.${HOST_POST} = sealed(post)
  globalThis.${HOST_NOW} = sealed(now)
  Object.defineProperty(Error, 'prepareStackTrace', { get() {}, set() {}, configurable: false })
  Object.defineProperty(globalThis, 'Error', { writable: false, configurable: false })
  delete globalThis.queueMicrotask
  delete globalThis.Temporal
}`

const context = createContext(constants.DONT_CONTEXTIFY, { microtaskMode: 'afterEvaluate' })
const ContextBuffer: ArrayBufferConstructor = context.ArrayBuffer
const byteLengthOf = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, 'byteLength')?.get as () => number
/** A context runs its promise jobs after each script. */
const RUN_JOBS = new Script('')
const decoder = new TextDecoder()
let hasAsked = false

/** Returns the reason if the kernel refuses the message. A scene can make the guest pass anything. */
function post(text: unknown, buffers: ArrayBuffer[]): string | undefined {
  if (typeof text !== 'string') return undefined
  const parts: Uint8Array[] = []
  for (let index = 0; index < buffers.length; index++) {
    const buffer = buffers[index] as ArrayBuffer
    parts.push(new Uint8Array(buffer, 0, byteLengthOf.call(buffer)))
  }
  const size = parts.reduce((sum, { length }) => sum + WORD + length, text.length + 3 * WORD)
  const isLarge = size * UTF8_BYTES_PER_UNIT > UNANNOUNCED_BYTES
  const mayBeRefused = isOfType(text, 'request') || isOfType(text, 'return')
  // A log line is sent at once, or it would be lost if the scene then looped.
  const isUrgent = isLarge || mayBeRefused || isOfType(text, 'log')
  // A stack that is nearly full overflows here, and not halfway through an exchange with the kernel.
  if (isUrgent) Reflect.apply(Function.prototype, undefined, STACK_PROBE)
  if (isLarge) {
    send(ANNOUNCE, String(size))
    const refusal = receive().text
    if (refusal) return refusal
  }
  hasAsked ||= mayBeRefused
  send(mayBeRefused ? ASK : TELL, text, parts)
  if (isUrgent) flush()
  return (mayBeRefused && receive().text) || undefined
}

function intoContext(part: Uint8Array): ArrayBuffer {
  const buffer = new ContextBuffer(part.length)
  new Uint8Array(buffer).set(part)
  return buffer
}

function deliver(text: string, parts: Uint8Array[]): void {
  Reflect.apply(context[GUEST_POST], undefined, [text, ...parts.map(intoContext)])
  RUN_JOBS.runInContext(context, AS_THROWN)
}

function run({ type, text, parts }: PipeFrame): void {
  if (type === EVALUATE) {
    new Script(decoder.decode(parts[0]), { filename: text }).runInContext(context, AS_THROWN)
    return
  }
  const sequel = type === DELIVER_WITH_SEQUEL && decoder.decode(parts.pop())
  hasAsked = false
  deliver(text, parts)
  if (!sequel || hasAsked) return
  send(SEQUEL, '')
  deliver(sequel, [])
}

/** The reasons of the scene's unhandled rejections. Deno tells of those only in a turn of its event loop. */
const rejections: unknown[] = []

async function reportRejections(): Promise<void> {
  await new Promise((resolve) => setImmediate(resolve))
  if (rejections.length === 0) return
  for (const reason of rejections.splice(0)) Reflect.apply(context[GUEST_REJECTED], undefined, [reason])
  RUN_JOBS.runInContext(context, AS_THROWN)
}

function describe(error: unknown): string {
  const { name, message, stack } = Object(error)
  const textOf = (it: unknown): string | undefined => (typeof it === 'string' ? it.slice(0, ERROR_LENGTH) : undefined)
  return JSON.stringify({ name: textOf(name), message: textOf(message), stack: textOf(stack) })
}

new Script(CONNECT, { filename: 'scenelink' }).runInContext(context)(post, coarseNow)
for (const type of ['unhandledrejection', 'error']) addEventListener(type, (event) => event.preventDefault())
addEventListener('unhandledrejection', ({ reason }) => {
  // Only an object of this realm is an instance of its `Object`.
  if (!(reason instanceof Object)) rejections.push(reason)
})

for (;;) {
  const frame = receive()
  const elapsed = stopwatch()
  try {
    run(frame)
    await reportRejections()
    send(DONE, String(elapsed()))
  } catch (error) {
    send(FAILED, describe(error))
  }
}
