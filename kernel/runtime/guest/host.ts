import { type FromGuest, HOST_POST, type Post, pack, type ToGuest } from '../bridge.js'

export const globals = globalThis as unknown as Record<string, unknown>

const postToHost = globals[HOST_POST] as Post
delete globals[HOST_POST]

export function post(message: FromGuest): void {
  postToHost(...pack(message))
}

const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
let lastId = 0

export function request<T = unknown>(module: string, method: string, args: unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    const id = ++lastId
    try {
      post({ type: 'request', id, module, method, args })
      waiting.set(id, { resolve, reject })
    } catch (error) {
      // In V8 a refusal is an object of the host, which fails the scene's `instanceof Error`.
      reject(error instanceof Error ? error : new Error((error as Error).message))
    }
  })
}

/** The refusals that the host has logged as warnings. */
export const loggedErrors = new WeakSet<object>()

export function settle({ id, value, error, isLogged }: ToGuest & { type: 'reply' }): void {
  const promise = waiting.get(id)
  waiting.delete(id)
  if (error === undefined) promise?.resolve(value)
  else {
    const refusal = new Error(error)
    if (isLogged) loggedErrors.add(refusal)
    promise?.reject(refusal)
  }
}
