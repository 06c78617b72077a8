// The syntax of a ticket. It is kept apart from tickets.ts, which needs Node, so that players run in a browser too.

/** A 4,096-byte handshake must hold the ticket twice, beside the auth chain and the initial state. */
const MAX_TICKET_LENGTH = 1300

/** Tickets use only characters that need no escaping in JSON, which would make a handshake larger. */
const TICKET = new RegExp(`^[\\w.~+/=:-]{1,${MAX_TICKET_LENGTH}}$`)
export const TICKET_FORM = `1 to ${MAX_TICKET_LENGTH} letters, digits and characters out of _.~+/=:-`

export function isTicket(value: unknown): value is string {
  return typeof value === 'string' && TICKET.test(value)
}
