import { readFileSync } from 'node:fs'
import { isIP } from 'node:net'
import { type ConnectionOptions, checkServerIdentity, type PeerCertificate } from 'node:tls'
import {
  type Authenticator,
  connect,
  credsAuthenticator,
  type NatsConnection,
  nkeyAuthenticator,
  type TlsOptions,
} from '@nats-io/transport-node'
import type { NatsSettings } from '../options.js'
import { type Bus, subjectRoot } from './bus.js'

const CONNECT_MS = 10_000
const RECONNECT_MS = 200
const RESUBSCRIBE_MS = 1000
const REFUSED = 'PermissionViolationError'
const USER_SEED = /\bSU[A-Z2-7]{56}\b/

/** A file is read for each attempt to connect, so that rotated credentials count. The client cannot await that. */
function read(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path))
  } catch (error) {
    throw new Error(`${path} cannot be read (${(error as NodeJS.ErrnoException).code})`)
  }
}

function credentialsIn(path: string): Authenticator {
  const text = read(path).replace(/\r\n?/g, '\n')
  const seed = USER_SEED.exec(text)?.[0]
  if (!seed) throw new Error(`${path} is neither a .creds file nor an NKey seed of a user`)
  return text.includes('NATS USER JWT')
    ? credsAuthenticator(Buffer.from(`${text}\n`))
    : nkeyAuthenticator(Buffer.from(seed))
}

/** Throws unless `load` works now. Later it gives the latest value that it could load, as a file may be half replaced. */
function latestOf<T>(load: () => T, onStatus: NatsSettings['onStatus']): () => T {
  let latest = load()
  let lastFault = ''
  return () => {
    try {
      latest = load()
      lastFault = ''
    } catch (error) {
      const { message } = error as Error
      if (message !== lastFault) onStatus(`${message}, so the former one is used`)
      lastFault = message
    }
    return latest
  }
}

function authenticatorFrom(path: string, { onStatus }: NatsSettings): Authenticator {
  const credentials = latestOf(() => credentialsIn(path), onStatus)
  return (nonce) => credentials()(nonce)
}

/**
 * TLS options, which the NATS client passes to Node. For a server reached by IP address the client passes no host name,
 * and Node would expect a certificate for "localhost". So accept one for any of the configured addresses.
 */
function tlsFrom(
  files: NonNullable<NatsSettings['tls']>,
  { servers, tlsFirst, onStatus }: NatsSettings,
): TlsOptions & ConnectionOptions {
  const pems = latestOf(() => [files.caFile, files.certFile, files.keyFile].map((path) => path && read(path)), onStatus)
  const addresses = servers.map((server) => server.replace(/^\[|\]?:\d+$/g, '')).filter((host) => isIP(host))
  function check(host: string, certificate: PeerCertificate): Error | undefined {
    const errors = (isIP(host) ? addresses : [host]).map((name) => checkServerIdentity(name, certificate))
    return errors.includes(undefined) ? undefined : errors[0]
  }
  return {
    get ca() {
      return pems()[0]
    },
    get cert() {
      return pems()[1]
    },
    get key() {
      return pems()[2]
    },
    handshakeFirst: tlsFirst,
    ...(addresses.length > 0 && { host: addresses[0], checkServerIdentity: check }),
  }
}

function hintFor(cause: string, { tls, tlsFirst }: NatsSettings): string {
  if (/self.signed|unable to (verify|get)/.test(cause)) return " Give the certificate of the server's authority."
  if (cause.includes('PEM routines')) return ' The certificate and the key have to be PEM files, each in its own place.'
  // With TLS 1.3 a server rejects a client's certificate after the handshake, which the client sees as a timeout.
  if (cause !== 'timeout') return ''
  const certificate = tls ? " The server may want a certificate of the kernel's that it was not given." : ''
  return certificate + (tlsFirst ? '' : ' If it wants TLS before its greeting, add --nats-tls-first.')
}

export async function connectNats(settings: NatsSettings): Promise<Bus> {
  return new NatsBus(await dialNats(settings), settings)
}

/** The first connection must succeed, so that a wrong address or login is an error. Reconnects are tried for ever. */
export async function dialNats(settings: NatsSettings): Promise<NatsConnection> {
  const { servers, login, name, world, staleMs, credentialsFile, tls } = settings
  try {
    return await connect({
      servers,
      ...login,
      ...(credentialsFile && { authenticator: authenticatorFrom(credentialsFile, settings) }),
      ...(tls && { tls: tlsFrom(tls, settings) }),
      name: `scenelink ${name}`,
      // Replies also go under the world's prefix, so one NATS permission covers every subject.
      inboxPrefix: `${subjectRoot(world)}.inbox`,
      timeout: CONNECT_MS,
      maxReconnectAttempts: -1,
      ignoreAuthErrorAbort: true,
      reconnectTimeWait: RECONNECT_MS,
      // With its default interval the client would take minutes to notice a dead connection.
      pingInterval: staleMs,
    })
  } catch (error) {
    const cause = (error as Error)?.message || 'the server closed the connection'
    const failure = `Cannot join the world "${world}" through NATS at ${servers.join(', ')}: ${cause}.`
    throw new Error(failure + hintFor(cause, settings), { cause: error })
  }
}

class NatsBus implements Bus {
  private isConnected = true
  private reconnected = (): void => {}
  private lastError = ''

  constructor(
    private readonly connection: NatsConnection,
    private readonly settings: NatsSettings,
  ) {
    void this.follow()
  }

  get maxPayload(): number {
    return this.connection.info?.max_payload ?? 0
  }

  /** Drops the message while disconnected, since `ReliableStream` resends what is lost. */
  publish(subject: string, bytes: Uint8Array): void {
    if (!this.isConnected) return
    try {
      this.connection.publish(subject, bytes)
    } catch (error) {
      this.report(error as Error)
    }
  }

  subscribe(subject: string, receive: Parameters<Bus['subscribe']>[1]): void {
    this.connection.subscribe(subject, {
      callback: (error, message) => {
        if (!error) return void receive(message.data, (bytes) => message.reply && this.publish(message.reply, bytes))
        this.report(error)
        // The client has ended the subscription, and the permission may be given back.
        if (error.name === REFUSED)
          setTimeout(() => this.connection.isClosed() || this.subscribe(subject, receive), RESUBSCRIBE_MS).unref()
      },
    })
  }

  async ask(subject: string, timeout: number): Promise<Uint8Array | undefined> {
    try {
      return (await this.connection.request(subject, undefined, { timeout })).data
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as Error
      if (cause.name !== REFUSED) return undefined
      throw new Error(this.explained(cause))
    }
  }

  async flush(): Promise<void> {
    if (this.isConnected) await this.connection.flush().catch(() => {})
  }

  onReconnect(listener: () => void): void {
    this.reconnected = listener
  }

  close(): Promise<void> {
    this.isConnected = false
    return this.connection.close()
  }

  private async follow(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'error') this.report(status.error)
      if (status.type === 'disconnect' && this.isConnected) {
        this.isConnected = false
        this.settings.onStatus(`lost the server ${status.server}, and trying again`)
      } else if (status.type === 'reconnect') {
        this.isConnected = true
        this.lastError = ''
        this.settings.onStatus(`connected again, to ${status.server}`)
        this.reconnected()
      }
    }
  }

  private explained({ name, message }: Error): string {
    const fix = `Let it publish and subscribe to "${subjectRoot(this.settings.world)}.>".`
    return name === REFUSED ? `NATS refuses this login the world's subjects (${message}). ${fix}` : message
  }

  /** Refusals count as one error, whatever their subject, since they recur until the permission is back. */
  private report(error: Error): void {
    const kind = error.name === REFUSED ? REFUSED : error.message
    if (kind !== this.lastError) this.settings.onStatus(this.explained(error))
    this.lastError = kind
  }
}
