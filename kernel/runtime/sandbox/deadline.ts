// Ends a scene's code when its time is up, wherever it is, even inside WebAssembly. Node can do that only to a script,
// and starts a thread per script, which costs more than an idle scene's whole tick. So tasks that are ready together
// run inside one script, for as long as its deadline is about right for each.
import { constants, createContext, Script } from 'node:vm'
import { Exhausted } from './sandbox.js'

/** A task may overrun its `ms` by this much before it is ended. */
const LEEWAY_MS = 40
/** A deadline of over a day is not worth a thread. */
const LONGEST_DEADLINE_MS = 86_400_000

interface Task {
  readonly action: () => void
  readonly ms: number
  resolve(): void
  reject(error: unknown): void
}

const CALL = new Script('action()')
const caller = createContext(constants.DONT_CONTEXTIFY)
const tasks: Task[] = []
let running: Task | undefined

/** Runs `action` in a later microtask. Past `ms` it rejects with `Exhausted`, and no `catch` or `finally` inside runs. */
export function runWithin(ms: number, action: () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    if (tasks.push({ action, ms, resolve, reject }) === 1) queueMicrotask(runTasks)
  })
}

function runTasks(): void {
  for (let [first] = tasks; first; [first] = tasks) {
    const timeout = Math.ceil(first.ms + LEEWAY_MS / 2)
    const deadline = performance.now() + timeout
    caller.action = () => runUntil(deadline)
    try {
      CALL.runInContext(caller, { timeout: timeout < LONGEST_DEADLINE_MS ? timeout : undefined })
    } catch {
      running?.reject(new Exhausted('time'))
    }
    running = undefined
  }
}

function runUntil(deadline: number): void {
  do {
    running = tasks.shift() as Task
    try {
      running.action()
      running.resolve()
    } catch (error) {
      running.reject(error)
    }
  } while (fits(tasks[0], deadline - performance.now()))
}

function fits(task: Task | undefined, msLeft: number): boolean {
  return task !== undefined && msLeft >= task.ms && msLeft <= task.ms + LEEWAY_MS
}
