import { hostname } from 'node:os'
import * as z from 'zod'

export interface NatsOptions {
  /**
   * The address of a NATS server, or of several in one NATS cluster: `nats://host:4222`, or `tls://` to insist on TLS.
   * It may hold `user:password@` or `token@`.
   */
  servers: string | readonly string[]
  /** Kernels meet only those of the same world. Default: `'main'`. */
  world?: string
  /** What messages and the inspector call this kernel. Default: the machine's name and the process id. */
  name?: string
  /** A kernel that has died or is cut off counts as gone within this time. Give all kernels the same. Default: 5000. */
  staleMs?: number
  /** The path of a `.creds` file, or of a file with an NKey seed. */
  credentialsFile?: string
  /** Paths of PEM files: the authority that signed the server's certificate, and this kernel's certificate and key. */
  tls?: { caFile?: string; certFile?: string; keyFile?: string }
  /** For a server with `handshake_first`, which wants TLS before its greeting. */
  tlsFirst?: boolean
  /** Called with a line of text when the NATS connection changes, and when a kernel joins or leaves. */
  onStatus?(text: string): void
}

export interface NatsSettings extends z.output<typeof OPTIONS> {
  /** Each server as `host:port`, without the login, so it is safe to show. */
  servers: string[]
  login: { user?: string; pass?: string; token?: string }
  onStatus(text: string): void
}

export const STALE_MS = { least: 500, usual: 5000, most: 3_600_000 }
const LONGEST_NAME = 64
const DEFAULT_PORT = 4222

const label = z
  .string('must be text')
  .refine((text) => text.trim() !== '' && text.length <= LONGEST_NAME && !/\p{Cc}/u.test(text), {
    error: `must have 1 to ${LONGEST_NAME} characters, and no control characters`,
  })
const path = z.string('must be the path of a file').min(1, 'must be the path of a file').optional()
const staleRule = `must be a whole number from ${STALE_MS.least} to ${STALE_MS.most}`
const OPTIONS = z.strictObject({
  servers: z.union(
    [z.string(), z.array(z.string()).min(1, 'must name a server')],
    'must be an address or a list of them',
  ),
  world: label.default('main'),
  name: label.default(() => `${hostname().slice(0, LONGEST_NAME / 2)}-${process.pid}`),
  staleMs: z.int(staleRule).min(STALE_MS.least, staleRule).max(STALE_MS.most, staleRule).default(STALE_MS.usual),
  credentialsFile: path,
  tls: z.strictObject({ caFile: path, certFile: path, keyFile: path }).optional(),
  tlsFirst: z.boolean().optional(),
  onStatus: z.custom<(text: string) => void>((it) => typeof it === 'function', 'must be a function').optional(),
})

/** Checks the options, or throws a RangeError. No error repeats an address, since that may hold a password. */
export function natsSettingsOf(options: NatsOptions): NatsSettings {
  const { data, error } = OPTIONS.safeParse(options)
  const [issue] = error?.issues ?? []
  if (!data) throw new RangeError(`NATS: ${issue?.path.length ? `"${issue.path.join('.')}" ` : ''}${issue?.message}.`)
  const { tls, onStatus = () => {} } = data
  if (!tls?.certFile !== !tls?.keyFile) throw new RangeError('NATS: a certificate and its key go together. Give both.')

  const addresses = [data.servers].flat().flatMap((list) => list.split(',').map(addressOf))
  const logins = addresses.filter(({ username }) => username !== '').map(loginOf)
  if (new Set(logins.map((login) => JSON.stringify(login))).size > 1)
    throw new RangeError('NATS: the addresses hold different logins, and one has to do for all servers.')
  const servers = addresses.map(({ hostname: host, port }) => `${host}:${port || DEFAULT_PORT}`)
  const needsTls = data.tlsFirst || addresses.some(({ protocol }) => protocol === 'tls:')
  return { ...data, servers, login: logins[0] ?? {}, tls: tls ?? (needsTls ? {} : undefined), onStatus }
}

function addressOf(given: string): URL {
  const text = given.includes('://') ? given.trim() : `nats://${given.trim()}`
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.hostname && /^(nats|tls):$/.test(url.protocol) && /^\/?$/.test(url.pathname + url.search + url.hash))
    return url
  throw new RangeError(
    'NATS: an address looks like nats://host:4222 or tls://host:4222. In a password, percent-encode any of , / ? # and %.',
  )
}

function loginOf({ username, password }: URL): NatsSettings['login'] {
  try {
    const [user, pass] = [decodeURIComponent(username), decodeURIComponent(password)]
    return pass === '' ? { token: user } : { user, pass }
  } catch {
    throw new RangeError('NATS: a % in a login has to be written as %25.')
  }
}
