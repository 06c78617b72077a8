import { type Context, constants, createContext, Script } from 'node:vm'
import { Exhausted } from './sandbox.js'

/** Node starts a thread for each call with a timeout, which a deadline of over a day is not worth. */
const LONGEST_DEADLINE_MS = 86_400_000

/** Ends the script after `ms`, wherever it is, even inside WebAssembly. No `catch` or `finally` within it runs then. */
export function runScript(script: Script, context: Context, ms: number): void {
  const timeout = ms < LONGEST_DEADLINE_MS ? Math.max(1, Math.ceil(ms)) : undefined
  try {
    script.runInContext(context, { timeout, displayErrors: false })
  } catch (error) {
    throw (error as { code?: string } | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? new Exhausted('time') : error
  }
}

const CALL = new Script('action()')
const caller = createContext(constants.DONT_CONTEXTIFY)

/** The same for a function of the host, since Node gives a timeout to scripts alone. */
export function runFunction(action: () => void, ms: number): void {
  caller.action = action
  try {
    runScript(CALL, caller, ms)
  } finally {
    caller.action = undefined
  }
}
