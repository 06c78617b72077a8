import { createHash, timingSafeEqual } from 'node:crypto'
import type { IncomingMessage } from 'node:http'

export const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i

export interface Refusal {
  status: number
  reason: string
}

/** A `+` that is pasted into an address arrives as a space, so the two count as equal. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text.replaceAll(' ', '+')).digest()
  return timingSafeEqual(digest(given), digest(expected))
}

/**
 * Any page that the user has open can try a loopback port. Such a page shows in the Origin header or, after DNS
 * rebinding, in the Host header.
 */
function isFromOtherSite({ headers: { host = '', origin } }: IncomingMessage): boolean {
  if (!LOOPBACK.test(host.replace(/:\d+$/, ''))) return true
  return origin !== undefined && origin !== `http://${host}`
}

/** A browser can set no header on a page or a WebSocket, so the address may carry the token too. */
function tokensOf({ headers, url = '' }: IncomingMessage): string[] {
  const bearer = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1]
  return [bearer ?? '', new URLSearchParams(url.replace(/^[^?]*/, '')).get('token') ?? '']
}

export function presents(request: IncomingMessage, token: string | undefined): boolean {
  return !!token && tokensOf(request).some((given) => isSameSecret(given, token))
}

/** Why a request is refused, if it is. The token is never in a cookie, so another site cannot forge a request. */
export function refusalOf(
  request: IncomingMessage,
  token: string | undefined,
  watchToken?: string,
): Refusal | undefined {
  if (!token) {
    const reason = 'Without a token, this server answers only under a loopback name, and to its own page.'
    return isFromOtherSite(request) ? { status: 403, reason } : undefined
  }
  const reason =
    'The token is missing or wrong. Add ?token=TOKEN to the address, or send "Authorization: Bearer TOKEN".'
  return presents(request, token) || presents(request, watchToken) ? undefined : { status: 401, reason }
}

/** One subscriber has a whole /64 of IPv6, so that counts as one address. */
export function networkOf(address: string): string {
  if (!address.includes(':') || address.includes('.')) return address
  const [head = '', tail = ''] = address.split('::')
  const [before, after] = [head.split(':').filter(Boolean), tail.split(':').filter(Boolean)]
  return [...before, ...Array(8 - before.length - after.length).fill('0'), ...after].slice(0, 4).join(':')
}
