import type { RunSpec, TickInput, TickOutput } from '../runner.js'

/** From the kernel to the thread that runs the scene `id`. `start`, `tick` and `call` each get one `output`. */
export type WorkerRequest = { id: number } & (
  | { type: 'start'; spec: RunSpec }
  | { type: 'tick'; input: TickInput }
  | { type: 'call'; callId: number; name: string; args: unknown[] }
  | { type: 'rpc'; bytes: Uint8Array }
  | { type: 'close' }
)

export type WorkerReply = { id: number } & ({ type: 'output'; output: TickOutput } | { type: 'rpc'; bytes: Uint8Array })

/** Gathers what is sent in one turn of the event loop into one message, in which shared bytes are copied once. */
export function batching<T>(send: (batch: T[]) => void): (item: T) => void {
  const batch: T[] = []
  return (item) => {
    if (batch.push(item) === 1) setImmediate(() => send(batch.splice(0)))
  }
}
