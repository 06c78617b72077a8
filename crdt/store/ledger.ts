import { LAST_NUMBER, numberOf } from '../entity.js'
import { APPEND } from '../framing.js'
import { CELL_BYTES } from '../state.js'
import type { Store } from './store.js'

/** What one account pays for one cell: the bytes by which the cell has outgrown `base`, the size that its owner gave it. */
interface Entry {
  readonly account: string
  readonly entity: number
  readonly componentId: number
  readonly base: number
  bytes: number
}

interface Written {
  readonly type: number
  readonly entity: number
  readonly componentId: number
  readonly value?: Uint8Array
}

export interface Charge {
  /** What the write adds to the ledger's total, and what its account would then owe. */
  readonly added: number
  readonly accountTotal: number
  book(): void
}

/**
 * Which foreign writer pays for which bytes of a store. Whoever last grew a cell pays for it. A write never lowers a
 * charge, since it may lose to a newer value or be dropped by the owner: only `audit` does, from what the store holds.
 */
export class Ledger {
  total = 0
  private readonly entries = new Map<number, Entry>()
  private readonly accounts = new Map<string, number>()

  constructor(private readonly store: Store) {}

  /** A quick test: false for a write that surely has no charge. */
  mayGrow({ type, entity, componentId, value }: Written): boolean {
    const cell = this.store.cell(entity, componentId)
    return !cell || (value?.length ?? 0) > (type === APPEND ? 0 : Math.max(0, cell.length))
  }

  /** The charge for a write, or nothing if it does not grow its cell. */
  quote(account: string, { type, entity, componentId, value }: Written): Charge | undefined {
    const size = this.store.bytesOf(entity, componentId)
    const length = value?.length ?? 0
    const newSize = (type === APPEND ? Math.max(size, CELL_BYTES) : CELL_BYTES) + length
    if (newSize <= size) return undefined

    const key = componentId * (LAST_NUMBER + 1) + numberOf(entity)
    const former = this.entries.get(key)
    const paid = former?.bytes ?? 0
    const base = Math.min(former?.base ?? size, size)
    // Appends add up, also those that the store has yet to get.
    const bytes = Math.max(newSize - base, paid + (type === APPEND ? length : 0))
    return {
      added: bytes - paid,
      accountTotal: (this.accounts.get(account) ?? 0) + bytes - (former?.account === account ? paid : 0),
      book: () => {
        if (former) this.add(former.account, -paid)
        this.add(account, bytes)
        this.entries.set(key, { account, entity, componentId, base, bytes })
      },
    }
  }

  /** Lowers each charge to what its cell now takes. */
  audit(): void {
    for (const [key, entry] of this.entries) {
      const bytes = Math.max(0, this.store.bytesOf(entry.entity, entry.componentId) - entry.base)
      if (bytes >= entry.bytes) continue
      this.add(entry.account, bytes - entry.bytes)
      entry.bytes = bytes
      if (bytes === 0) this.entries.delete(key)
    }
  }

  private add(account: string, bytes: number): void {
    const owed = (this.accounts.get(account) ?? 0) + bytes
    if (owed > 0) this.accounts.set(account, owed)
    else this.accounts.delete(account)
    this.total += bytes
  }
}
