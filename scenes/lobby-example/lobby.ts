// A lobby that issues both redeemed and signed tickets. A real lobby would first authenticate the caller.
import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { LRUCache } from 'lru-cache'
import { createTicketSigner } from 'scenelink/pulse'
import * as z from 'zod'

export interface LobbyOptions {
  /** What a wallet owns. */
  entitlementOf(address: string): Uint8Array
  now?(): number
}

export interface Lobby {
  /** The settings that a Pulse server needs to accept this lobby's tickets. */
  settings: { lobbyUrl: string; lobbySecret: string; lobbyKeys: string[] }
  /** Gets a ticket as a player's client would, with `POST /tickets`. */
  getTicket(kind: 'redeemed' | 'signed', address: string): Promise<string>
  close(): void
}

type Answer = [status: number, body: object]

const TICKET_LIFE_MS = 60_000
const MAX_TICKETS = 10_000
const MAX_REQUEST_BYTES = 4096

const ADDRESS = z
  .string()
  .toLowerCase()
  .regex(/^0x[0-9a-f]{40}$/)
const ISSUE = z.object({ kind: z.enum(['redeemed', 'signed']), address: ADDRESS })
const REDEEM = z.object({ ticket: z.string(), address: ADDRESS })

async function readJson(request: IncomingMessage): Promise<unknown> {
  let text = ''
  for await (const chunk of request) {
    text += chunk
    if (text.length > MAX_REQUEST_BYTES) throw new Error('The request is too large.')
  }
  return JSON.parse(text)
}

export async function startLobby({ entitlementOf, now = Date.now }: LobbyOptions): Promise<Lobby> {
  const signer = createTicketSigner({ clock: { now } })
  const lobbySecret = randomBytes(24).toString('hex')
  const issued = new LRUCache<string, { address: string; expiresAt: number; isUsed: boolean }>({ max: MAX_TICKETS })

  function issue({ kind, address }: z.output<typeof ISSUE>): Answer {
    if (kind === 'signed') {
      return [200, { ticket: signer.sign({ address, entitlement: entitlementOf(address), lifeMs: TICKET_LIFE_MS }) }]
    }
    const ticket = randomBytes(24).toString('base64url')
    issued.set(ticket, { address, expiresAt: now() + TICKET_LIFE_MS, isUsed: false })
    return [200, { ticket }]
  }

  function redeem({ ticket, address }: z.output<typeof REDEEM>): Answer {
    const entry = issued.get(ticket)
    if (!entry) return [403, { refused: 'unknown' }]
    if (entry.address !== address) return [403, { refused: 'wrong-wallet' }]
    if (entry.expiresAt <= now()) return [403, { refused: 'expired' }]
    if (entry.isUsed) return [403, { refused: 'used' }]
    entry.isUsed = true
    return [200, { address, entitlement: Buffer.from(entitlementOf(address)).toString('base64') }]
  }

  function isPulse({ headers }: IncomingMessage): boolean {
    const given = Buffer.from(headers.authorization ?? '')
    const wanted = Buffer.from(`Bearer ${lobbySecret}`)
    return given.length === wanted.length && timingSafeEqual(given, wanted)
  }

  async function answer(request: IncomingMessage): Promise<Answer> {
    const route = `${request.method} ${request.url}`
    if (route === 'POST /tickets') return issue(ISSUE.parse(await readJson(request)))
    if (route !== 'POST /redeem') return [404, {}]
    return isPulse(request) ? redeem(REDEEM.parse(await readJson(request))) : [401, {}]
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch((): Answer => [400, {}])
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  return {
    settings: { lobbyUrl: `${url}/redeem`, lobbySecret, lobbyKeys: [signer.publicKey] },
    async getTicket(kind, address) {
      const response = await fetch(`${url}/tickets`, { method: 'POST', body: JSON.stringify({ kind, address }) })
      if (!response.ok) throw new Error(`The lobby answered with status ${response.status}.`)
      return (await response.json()).ticket
    },
    close: () => server.close().closeAllConnections(),
  }
}
