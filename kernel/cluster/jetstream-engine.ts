import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { JetStreamManager, StreamState } from '@nats-io/jetstream'
import type { NatsConnection } from '@nats-io/transport-node'
import pLimit from 'p-limit'
import {
  AREA,
  type Change,
  type Engine,
  keyFromBytes,
  keyToBytes,
  type Place,
  StorageError,
} from '../storage/engine.js'
import type { NatsSettings } from './options.js'

const REQUEST_MS = 10_000
const READS_AT_ONCE = 32
const MOST_REPLICAS = 3
/** The header by which the key-value store marks a deleted key. */
const OPERATION = 'KV-Operation'

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 24)
/** The NATS client is loaded only by a kernel that uses it. */
const client = (): Promise<typeof import('./network/jetstream.js')> => import('./network/jetstream.js')
const codeOf = (error: unknown): unknown => (error as { code?: unknown }).code

/**
 * Keeps each scene's records in a bucket of JetStream's key-value store. A write names the latest sequence number of the
 * bucket's stream, so it fails if anyone else has written since: that is the scene's head.
 */
export class JetStreamEngine implements Engine {
  readonly name: string
  readonly base = '/'
  readonly isAtomic = false
  private readonly prefix: string
  private opening: Promise<{ connection: NatsConnection; manager: JetStreamManager }> | undefined
  private reconnecting: Promise<boolean> | undefined

  constructor(private readonly settings: NatsSettings) {
    this.name = `JetStream at ${settings.servers.join(', ')}`
    this.prefix = `scenelink_${digest(settings.world.normalize())}_`
  }

  async scenes(): Promise<string[]> {
    const { manager } = await this.open()
    const names: string[] = []
    for await (const { config } of manager.streams.list())
      if (config.name.startsWith(`KV_${this.prefix}`)) names.push(config.description ?? '')
    return names
  }

  async head(scene: string): Promise<number> {
    return (await this.stateOf(scene))?.last_seq ?? 0
  }

  async sizeOf(scene: string): Promise<number> {
    return (await this.stateOf(scene))?.bytes ?? 0
  }

  async areas(scene: string): Promise<string[]> {
    return [...new Set((await this.subjectsOf(scene, '>')).map((subject) => subject.split('.')[2] as string))]
  }

  get(scene: string, place: Place): Promise<Uint8Array | undefined> {
    return this.read(scene, this.subjectOf(scene, place))
  }

  async entries(scene: string, area: string): Promise<[string, Uint8Array][]> {
    const subjects = await this.subjectsOf(scene, `${area}.*`)
    const values = await pLimit(READS_AT_ONCE).map(subjects, (subject) => this.read(scene, subject))
    const keyIn = (subject: string): string =>
      keyFromBytes(Buffer.from(subject.split('.')[3]?.slice(1) ?? '', 'base64url'))
    return subjects.flatMap((subject, index) => (values[index] ? [[keyIn(subject), values[index]]] : []))
  }

  /** One change at a time: if they were sent together, a change behind one that is refused could still pass. */
  async write(scene: string, head: number, changes: readonly Change[]): Promise<number | undefined> {
    const { connection, manager } = await this.open()
    const { headers, JetStreamApiCodes, Kvm } = await client()
    const bucket = this.bucketOf(scene)
    // Only the meta record makes a bucket, so that one which has been removed does not come back as a part of itself.
    if (head === 0 && changes[0]?.area === AREA.meta) {
      const replicas = (connection.info?.connect_urls?.length ?? 0) >= MOST_REPLICAS ? MOST_REPLICAS : 1
      await new Kvm(manager.jetstream()).create(bucket, { history: 1, description: scene, replicas })
    }
    let lastSequence = head
    for (const change of changes) {
      const subject = this.subjectOf(scene, change)
      const marks = headers()
      if (!change.value) marks.set(OPERATION, 'DEL')
      try {
        lastSequence = (
          await manager.jetstream().publish(subject, change.value, { headers: marks, expect: { lastSequence } })
        ).seq
      } catch (error) {
        if (codeOf(error) === JetStreamApiCodes.StreamWrongLastSequence) return undefined
        throw error
      }
      // The mark of a delete would stay for ever. If this fails, the key is deleted all the same.
      if (!change.value)
        await manager.streams.purge(`KV_${bucket}`, { filter: subject, seq: lastSequence + 1 }).catch(() => {})
    }
    return lastSequence
  }

  async close(): Promise<void> {
    await (await this.opening?.catch(() => undefined))?.connection.close()
  }

  private bucketOf(scene: string): string {
    return this.prefix + digest(scene)
  }

  /** A key starts with `k`, since a subject can have no empty part. */
  private subjectOf(scene: string, { area, key }: Place): string {
    return `$KV.${this.bucketOf(scene)}.${area}.k${keyToBytes(key).toString('base64url')}`
  }

  private async stateOf(scene: string, filter?: string): Promise<StreamState | undefined> {
    const { manager } = await this.open()
    const info = manager.streams.info(`KV_${this.bucketOf(scene)}`, filter ? { subjects_filter: filter } : undefined)
    return (await info.catch(unlessAbsent))?.state
  }

  private async subjectsOf(scene: string, pattern: string): Promise<string[]> {
    return Object.keys((await this.stateOf(scene, `$KV.${this.bucketOf(scene)}.${pattern}`))?.subjects ?? {})
  }

  /** Asks the stream's leader, since a replica may be behind. */
  private async read(scene: string, subject: string): Promise<Uint8Array | undefined> {
    const { manager } = await this.open()
    const reading = manager.streams.getMessage(`KV_${this.bucketOf(scene)}`, { last_by_subj: subject })
    const message = await reading.catch(unlessAbsent)
    return message && !message.header.has(OPERATION) ? message.data : undefined
  }

  /** The client drops a request that is made while it reconnects, so a call waits for that to end. */
  private async open(): NonNullable<JetStreamEngine['opening']> {
    const opened = await this.dial()
    if (this.reconnecting && !(await Promise.race([this.reconnecting, sleep(REQUEST_MS, false, { ref: false })])))
      throw new Error('the server is away')
    return opened
  }

  private async follow(connection: NatsConnection): Promise<void> {
    let resume = (_isBack: boolean): void => {}
    for await (const { type } of connection.status()) {
      if (type === 'disconnect')
        this.reconnecting ??= new Promise((resolve) => {
          resume = resolve
        })
      if (type !== 'reconnect') continue
      this.reconnecting = undefined
      resume(true)
    }
    resume(false)
  }

  /** A connection of its own, made at the first use, so that a world which stores nothing needs no JetStream. */
  private dial(): NonNullable<JetStreamEngine['opening']> {
    this.opening ??= client()
      .then(async ({ dialNats, jetstreamManager }) => {
        const connection = await dialNats(this.settings)
        const manager = await jetstreamManager(connection, { timeout: REQUEST_MS }).catch(async ({ message }) => {
          await connection.close()
          const fix = 'Start nats-server with -js, and let this login use "$JS.API.>" and "$KV.>".'
          throw new StorageError(`${this.name} cannot be used (${message}). ${fix}`)
        })
        void this.follow(connection)
        return { connection, manager }
      })
      .catch((error) => {
        this.opening = undefined
        throw error
      })
    return this.opening
  }
}

async function unlessAbsent(error: unknown): Promise<undefined> {
  if (codeOf(error) === (await client()).JetStreamApiCodes.StreamNotFound) return undefined
  throw error
}
