import { type FromGuest, HOST_POST, type Post, pack } from '../bridge.js'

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

export function settle({ id, value, error }: { id: number; value?: unknown; error?: string }): void {
  const promise = waiting.get(id)
  waiting.delete(id)
  if (error === undefined) promise?.resolve(value)
  else promise?.reject(new Error(error))
}
