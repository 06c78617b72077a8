// An object in a process of its own, whose methods are called from here. The process ends with the benchmark.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'

type Methods = Record<string, (...args: unknown[]) => unknown>

/** The methods of `T`, each of which now returns a promise. Await one call before making the next. */
export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never
} & { kill(): Promise<void> }

const HERE = fileURLToPath(import.meta.url)

/** Calls the function `name` of a module in a new process, and gives what that returns. */
export async function startRemote<T>(module: URL, name: string, ...args: unknown[]): Promise<Remote<T>> {
  const child = fork(HERE, [module.href], { serialization: 'advanced', execArgv: [...process.execArgv, '--expose-gc'] })
  const exited = once(child, 'exit')

  async function call(method: string, values: unknown[]): Promise<unknown> {
    // A failed send is ignored here, because the race below reports that the process has ended.
    child.send([method, values], () => {})
    const [answer] = await Promise.race([once(child, 'message'), exited])
    if (answer?.isDone) return answer.result
    throw new Error(`The process of "${name}" ended during "${method}".`)
  }

  async function kill(): Promise<void> {
    child.kill()
    await exited
  }

  await call(name, args)
  const methodFor = (method: string) => (method === 'kill' ? kill : (...values: unknown[]) => call(method, values))
  // An object with a `then` would be taken for a promise.
  return new Proxy({}, { get: (_, method: string) => (method === 'then' ? undefined : methodFor(method)) }) as Remote<T>
}

if (process.argv[1] === HERE) {
  const loading: Promise<Methods> = import(process.argv[2] as string)
  let object: Methods | undefined
  process.on('disconnect', () => process.exit())
  process.on('message', async ([method, values]: [string, unknown[]]) => {
    const result = await ((object ?? (await loading))[method] as Methods[string])(...values)
    process.send?.({ isDone: true, result: object && result })
    object ??= result as Methods
  })
}
