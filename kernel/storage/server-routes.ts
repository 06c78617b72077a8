// The HTTP routes behind the SDK's `Storage` and `EnvVar`, answered as Decentraland's storage service does.
import { STATUS_CODES } from 'node:http'
import type { RouteRequest, RouteResponse } from '../../proto/generated/scenelink/storage.js'
import { StorageError } from './engine.js'
import type { DataAccess, Storage } from './storage.js'
import { areaOf, bytesOfValue, listValues, parseValue, textOf } from './values.js'

const KB = 1024
/** The service's own limits, which are below the kernel's. */
const LONGEST_KEY = 255
const VALUE_BYTES = { scene: 512 * KB, player: 100 * KB }
const ENVELOPE_BYTES = KB
const LONGEST_PAGE = 100

const VALUES = /^(?:\/players\/([^/]+))?\/values(?:\/(.*))?$/s
const VARIABLE = /^\/env\/(.+)$/s
/** A NUL in JSON text: its escape, after an even number of backslashes. */
const NUL = /(?<!\\)(?:\\\\)*\\u0000/

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message)
  }
}

function responseOf(status: number, body = ''): RouteResponse {
  const headers: Record<string, string> = body ? { 'content-type': 'application/json' } : {}
  return { ok: status < 300, status, statusText: STATUS_CODES[status] ?? '', headers, body }
}

function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status
  const isCallers = error instanceof StorageError && (error.code === 'limit' || error.code === 'invalid-request')
  return isCallers || error instanceof URIError ? 400 : 500
}

interface RoutesContext {
  readonly storage: Storage
  readonly data: DataAccess
  /** Absent for a player's copy, which is refused every route. */
  readonly variables: Readonly<Record<string, string>> | undefined
  now(): number
  warn(text: string): void
}

/** Serves one copy. An answer is handed over as a tick begins, so the speed of a disk does not change a run. */
export class ServerRoutes {
  isUsed = false
  private readonly open = new Set<{ dueAt: number; hand?(): void }>()

  constructor(private readonly context: RoutesContext) {}

  get hasWork(): boolean {
    return this.open.size > 0
  }

  request(request: RouteRequest): Promise<RouteResponse> {
    const { storage, now, warn } = this.context
    return new Promise((resolve) => {
      const call: { dueAt: number; hand?(): void } = { dueAt: now() + storage.faults.delayMs }
      this.open.add(call)
      const refuse = (error: Error): RouteResponse => {
        const status = statusOf(error)
        // The SDK logs the status, and hides the cause.
        if (status !== 404) warn(`A request of Storage or EnvVar failed. ${error.message}`)
        return responseOf(status, JSON.stringify({ message: error.message }))
      }
      void this.serve(request)
        .catch(refuse)
        .then((response) => (call.hand = () => resolve(response)))
    })
  }

  begin(): void {
    for (const call of this.open) {
      if (!call.hand || call.dueAt > this.context.now()) continue
      this.open.delete(call)
      call.hand()
    }
  }

  private async serve({ path, method: given, body }: RouteRequest): Promise<RouteResponse> {
    const { variables, data } = this.context
    if (!variables) throw new Refusal(403, "Only the server's copy may use them. Call them where isServer() is true.")
    const method = given.toUpperCase()
    const [route = '', query] = path.split(/\?(.*)/s)

    const [, variable] = VARIABLE.exec(route) ?? []
    if (variable !== undefined) {
      const name = decodeURIComponent(variable)
      if (method !== 'GET') throw new Refusal(403, 'A server can only read its variables.')
      if (!Object.hasOwn(variables, name)) throw new Refusal(404, 'There is no such variable.')
      return responseOf(200, JSON.stringify({ value: variables[name] }))
    }

    const [isValues, player, encoded] = VALUES.exec(route) ?? []
    if (!isValues || (encoded === undefined && method !== 'GET')) throw new Refusal(403, 'A server has no such route.')
    this.isUsed = true
    const area = areaOf(player && decodeURIComponent(player))
    if (encoded === undefined) return this.list(area, new URLSearchParams(query))
    const place = { area, key: decodeURIComponent(encoded) }
    if (place.key === '' || place.key.length > LONGEST_KEY)
      throw new Refusal(400, `A key has 1 to ${LONGEST_KEY} characters.`)

    if (method === 'GET') {
      const value = await data.run((transaction) => transaction.get(place))
      if (!value) throw new Refusal(404, 'There is no such value.')
      return responseOf(200, `{"value":${textOf(value)}}`)
    }
    if (method !== 'PUT' && method !== 'DELETE') throw new Refusal(405, 'The methods are GET, PUT and DELETE.')
    const value = method === 'PUT' ? this.valueIn(body, VALUE_BYTES[player ? 'player' : 'scene']) : undefined
    await data.run((transaction) => transaction.set(place, value))
    return value ? responseOf(200, `{"value":${textOf(value)}}`) : responseOf(204)
  }

  private valueIn(body: string, mostBytes: number): Uint8Array {
    const tooLarge = `Decentraland's service takes ${mostBytes} bytes of JSON for such a value.`
    if (Buffer.byteLength(body) > mostBytes + ENVELOPE_BYTES) throw new Refusal(413, tooLarge)
    // This checks the depth, before the value is made into text again.
    bytesOfValue(body, this.context.storage.limits)
    const json: string | undefined = JSON.stringify(Object(parseValue(body)).value)
    if (json === undefined) throw new Refusal(400, 'The body must be { "value": … }.')
    if (NUL.test(json)) throw new Refusal(400, 'A value may hold no NUL character.')
    const bytes = Buffer.from(json)
    if (bytes.length > mostBytes) throw new Refusal(400, tooLarge)
    return bytes
  }

  private list(area: string, query: URLSearchParams): Promise<RouteResponse> {
    const whole = (name: string): number => Math.max(0, Number.parseInt(query.get(name) ?? '', 10) || 0)
    const prefix = query.get('prefix') ?? ''
    const [limit, offset] = [Math.min(whole('limit') || LONGEST_PAGE, LONGEST_PAGE), whole('offset')]
    return this.context.data.run(async (transaction) => {
      const total = (await transaction.keys(area)).filter((key) => key.startsWith(prefix)).length
      const entries = await listValues(transaction, area, { prefix, limit, offset })
      const data = entries.map(([key, value]) => `{"key":${JSON.stringify(key)},"value":${value}}`)
      return responseOf(200, `{"data":[${data}],"pagination":${JSON.stringify({ limit, offset, total })}}`)
    })
  }
}
