import { isTicket, TICKET_FORM } from '../entitlements/ticket-form.js'

/** A ticket from the lobby, or a function that gets a new one for this wallet whenever one is needed. */
export type TicketSource = string | ((address: string) => string | Promise<string>)

function checked(ticket: unknown): string {
  if (isTicket(ticket)) return ticket
  throw new RangeError(`A ticket must be ${TICKET_FORM}`)
}

/** Supplies the ticket for each handshake. A ticket works once, so reconnects ask to resume the held entitlement. */
export class TicketHolder {
  private unused: string | undefined
  private isResuming = false

  constructor(
    private readonly source: TicketSource | undefined,
    private readonly address: string,
  ) {
    if (source !== undefined && typeof source !== 'function') this.unused = checked(source)
  }

  /** Fetches a ticket if the next connection needs a new one. Returns a promise only in that case. */
  prepare(): Promise<void> | undefined {
    const { source } = this
    if (typeof source !== 'function' || this.isResuming) return undefined
    return (async () => {
      this.unused = checked(await source(this.address))
    })()
  }

  metadata(): string {
    return JSON.stringify(this.isResuming ? { resumeTicket: true } : { ticket: this.unused })
  }

  onAccepted(): void {
    this.isResuming = this.source !== undefined
    this.unused = undefined
  }

  /** Called when a reconnect is refused. Returns whether to try again with a new ticket. */
  onRefused(): boolean {
    if (!this.isResuming || typeof this.source !== 'function') return false
    this.isResuming = false
    return true
  }
}
