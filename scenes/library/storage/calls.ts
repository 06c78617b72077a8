import type { StorageCall, StorageReply } from '../../../proto/generated/scenelink/storage.js'
import { type ErrorCode, ScenelinkError, StorageFailure } from '../../contract/errors.js'
import type { ToScene } from '../../contract/link.js'
import type { KernelConnection, Role } from '../kernel-connection.js'
import { needKernel } from '../runtime.js'

/** One tick sends this many calls and bytes at most, which leaves room for its sharing events. The rest go with the next. */
const CALLS_PER_TICK = 1024
const BYTES_PER_TICK = 2 * 1024 * 1024

function errorOf({ code, error }: StorageReply): Error {
  return code === 'storage' ? new StorageFailure(error) : new ScenelinkError(code as ErrorCode, error)
}

/** Sends a scene's storage calls with its ticks, and hands each its answer. */
export class StorageCalls implements Role {
  private readonly waiting = new Map<number, (reply: StorageReply) => void>()
  private readonly unsent: StorageCall[] = []
  private lastId = 0

  constructor(
    readonly connection: KernelConnection,
    readonly valueBytes: number,
  ) {
    connection.roles.push(this)
  }

  call(call: StorageCall['call'], player = ''): Promise<StorageReply> {
    const id = ++this.lastId
    this.unsent.push({ id, player, call })
    return new Promise((resolve, reject) => {
      this.waiting.set(id, (reply) => (reply.code ? reject(errorOf(reply)) : resolve(reply)))
    })
  }

  begin(events: readonly ToScene[]): void {
    for (const event of events) {
      if (event.$case !== 'storage') continue
      this.waiting.get(event.storage.id)?.(event.storage)
      this.waiting.delete(event.storage.id)
    }
  }

  end(): void {
    let count = 0
    for (let bytes = 0; count < Math.min(this.unsent.length, CALLS_PER_TICK) && bytes < BYTES_PER_TICK; count++) {
      const { call } = this.unsent[count] as StorageCall
      if (call?.$case === 'write') bytes += call.write.value?.length ?? 0
    }
    for (const storage of this.unsent.splice(0, count)) this.connection.send({ $case: 'storage', storage })
  }
}

let calls: StorageCalls | undefined

export function storageCalls(): StorageCalls {
  const { connection, link } = needKernel()
  const { storedValueBytes } = link.limits
  if (storedValueBytes === undefined)
    throw new ScenelinkError('unsupported', 'This kernel has no storage. Update scenelink.')
  calls ??= new StorageCalls(connection, storedValueBytes)
  return calls
}
