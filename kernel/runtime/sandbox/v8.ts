import { constants, createContext, Script } from 'node:vm'
import { GUEST_POST, HOST_POST } from '../bridge.js'
import { type CreateSandbox, Exhausted } from './sandbox.js'

const MESSAGE = '__scenelinkMessage'
/** Only a script can be given a timeout, so a message is left in a global for this one to deliver. */
const DELIVER = new Script(`${GUEST_POST}(...${MESSAGE}.splice(0))`, { filename: 'scenelink' })

/** Node starts a thread for each call with a timeout, which a deadline of over a day is not worth. */
const LONGEST_DEADLINE_MS = 86_400_000

const scenePromises = new WeakSet<object>()

/** Node reports a scene's unhandled rejection as the process's own. Any other one keeps its usual effect. */
function absorbRejection(reason: unknown, promise: Promise<unknown>): void {
  for (let prototype = promise; prototype; prototype = Object.getPrototypeOf(prototype)) {
    if (scenePromises.has(prototype)) return
  }
  if (process.listenerCount('unhandledRejection') === 1) throw reason
}

/** A context of the host's own engine. It is fast and has a deadline, but it is no security boundary. */
export const createV8Sandbox: CreateSandbox = async ({ onPost }) => {
  const context = createContext(constants.DONT_CONTEXTIFY, { microtaskMode: 'afterEvaluate' })
  const message: unknown[] = []
  context[HOST_POST] = onPost
  Object.defineProperty(context, MESSAGE, { value: message })
  scenePromises.add(context.Promise.prototype)
  if (!process.listeners('unhandledRejection').includes(absorbRejection))
    process.on('unhandledRejection', absorbRejection)

  function run(script: Script, ms: number): void {
    try {
      script.runInContext(context, { timeout: ms < LONGEST_DEADLINE_MS ? Math.max(1, Math.ceil(ms)) : undefined })
    } catch (error) {
      throw (error as { code?: string } | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? new Exhausted('time') : error
    }
  }

  return {
    evaluate: (source, filename, ms) => run(new Script(source, { filename }), ms),
    post(parts, ms) {
      message.push(...parts)
      run(DELIVER, ms)
    },
    dispose() {},
  }
}
