// What any ticket looks like. A player needs only this, so it runs in a browser too.

/** A handshake holds its metadata twice, beside the auth chain and the initial state, in 4,096 bytes. */
const MAX_TICKET_LENGTH = 1300

/** These need no escaping in JSON, which would make a handshake larger. */
const TICKET = new RegExp(`^[\\w.~+/=:-]{1,${MAX_TICKET_LENGTH}}$`)
export const TICKET_FORM = `1 to ${MAX_TICKET_LENGTH} letters, digits and characters out of _.~+/=:-`

export function isTicket(value: unknown): value is string {
  return typeof value === 'string' && TICKET.test(value)
}
