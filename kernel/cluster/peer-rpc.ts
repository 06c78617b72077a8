import { Call, Reply } from '../../proto/generated/scenelink/cluster.js'

/** Calls to and from one other kernel. They travel in the same frames as scene data, and so stay in order with it. */
export class PeerRpc {
  private readonly calls: Call[] = []
  private readonly replies: Reply[] = []
  private readonly waiting = new Map<number, { resolve(reply: Reply): void; reject(error: Error): void }>()
  private lastId = 0
  private failure: Error | undefined

  /** `wake` asks for a frame to be sent soon. */
  constructor(
    private readonly serve: (call: Call) => Promise<Partial<Reply>>,
    private readonly wake: () => void,
  ) {}

  /** Makes a call. Rejects with the other kernel's error, or when the connection to that kernel ends. */
  make(fields: Partial<Call> = {}): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure)
    const id = ++this.lastId
    this.calls.push({ ...Call.fromPartial({ id }), ...fields })
    this.wake()
    return new Promise((resolve, reject) => this.waiting.set(id, { resolve, reject }))
  }

  collect(): { calls: Call[]; replies: Reply[] } {
    return { calls: this.calls.splice(0), replies: this.replies.splice(0) }
  }

  receive(calls: readonly Call[], replies: readonly Reply[]): void {
    for (const call of calls) void this.answer(call)
    for (const reply of replies) {
      const promise = this.waiting.get(reply.id)
      this.waiting.delete(reply.id)
      if (reply.error === undefined) promise?.resolve(reply)
      else promise?.reject(new Error(reply.error))
    }
  }

  close(failure: Error): void {
    this.failure = failure
    for (const { reject } of this.waiting.values()) reject(failure)
    this.waiting.clear()
  }

  private async answer(call: Call): Promise<void> {
    const fields = await this.serve(call).catch((error: Error) => ({ error: error.message }))
    this.replies.push({ ...Reply.fromPartial({ id: call.id }), ...fields })
    this.wake()
  }
}
