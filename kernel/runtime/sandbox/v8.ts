import { setImmediate as nextTurn } from 'node:timers/promises'
import { constants, createContext, Script } from 'node:vm'
import { GUEST_POST, GUEST_REJECTED, HOST_NOW, HOST_POST, type Post, sizeOf } from '../bridge.js'
import { onThread, type Realm } from './on-thread.js'
import { type CreateSandbox, coarseNow } from './sandbox.js'

const MESSAGE = '__scenelinkMessage'
/** A context runs its promise jobs only after a script, so a message is left in a global for this one to deliver. */
const DELIVER = new Script(`${GUEST_POST}(...${MESSAGE}.splice(0))`, { filename: 'scenelink' })
const REPORT = new Script(`${MESSAGE}.splice(0).forEach(${GUEST_REJECTED})`, { filename: 'scenelink' })
const AS_THROWN = { displayErrors: false }

/** By the `Promise.prototype` of a scene, the reasons of its unhandled rejections that it has yet to report. */
const rejections = new WeakMap<object, unknown[]>()

/** Node reports a scene's unhandled rejection as the process's own. Only a scene's is taken here. */
function absorbRejection(reason: unknown, promise: Promise<unknown>): void {
  for (let prototype = promise; prototype; prototype = Object.getPrototypeOf(prototype)) {
    if (rejections.get(prototype)?.push(reason)) return
  }
  if (process.listenerCount('unhandledRejection') === 1) throw reason
}

/** A scene may go on to reuse a buffer that it has sent. The host never does, so what it sends is not copied. */
function copyOf(buffer: ArrayBuffer): ArrayBuffer {
  return new Uint8Array(buffer).slice().buffer
}

/** A context of the host's own engine. It is fast, but it is no security boundary. */
export const createV8Sandbox: CreateSandbox = async (options) => {
  const { admit, onPost } = options
  const context = createContext(constants.DONT_CONTEXTIFY, { microtaskMode: 'afterEvaluate' })
  const message: unknown[] = []
  const post: Post = (text, ...buffers) => {
    admit(sizeOf(text, buffers))
    onPost(text, ...buffers.map(copyOf))
  }
  context[HOST_POST] = post
  context[HOST_NOW] = coarseNow
  Object.defineProperty(context, MESSAGE, { value: message })
  const reasons: unknown[] = []
  rejections.set(context.Promise.prototype, reasons)
  if (!process.listeners('unhandledRejection').includes(absorbRejection))
    process.on('unhandledRejection', absorbRejection)

  const realm: Realm = {
    patience: 1,
    evaluate: (source, filename) => new Script(source, { filename }).runInContext(context, AS_THROWN),
    post(parts) {
      message.push(...parts)
      DELIVER.runInContext(context, AS_THROWN)
    },
  }
  const sandbox = onThread(realm, options)
  const reporter = onThread({ ...realm, post: reportRejections }, options)
  function reportRejections(): void {
    for (const reason of reasons.splice(0)) message.push(reason)
    REPORT.runInContext(context, AS_THROWN)
  }
  return {
    ...sandbox,
    async post(parts, ms) {
      const ranMs = await sandbox.post(parts, ms)
      // Node tells of unhandled rejections only between turns of its event loop.
      await nextTurn()
      return reasons.length > 0 ? ranMs + (await reporter.post(parts, ms)) : ranMs
    },
  }
}
