import type { Transport } from '@dcl/rpc'
import { PatchReader } from '../crdt/patches.js'
import type { Vector } from '../crdt/transform.js'
import { FromPlayer, type Login, type MirrorNews, ToPlayer, Welcome } from '../proto/generated/scenelink/player.js'
import type { PullResponse } from '../proto/generated/scenelink/renderer.js'
import type { Identity } from '../pulse/client/identity.js'
import { PLAY_PATH, proofPath } from '../pulse/protocol/auth-chain.js'
import { openSocket } from './socket.js'

type Request = NonNullable<FromPlayer['request']>
type Reply = NonNullable<ToPlayer['reply']>
/** The content of the member of a oneof that has this name. */
type Member<Union, Name extends string> = Union extends Record<Name, infer Content> ? Content : never
type ReplyTo<Name extends string> = Member<
  Reply,
  Name extends 'hello' ? 'challenge' : Name extends 'login' ? 'welcome' : Name
>

/** The kernel has ended a player's connection. */
export class PlayerError extends Error {
  override readonly name = 'PlayerError'

  /** `code` is `refused`, `replaced`, `protocol`, `limit` or `closing`. */
  constructor(
    readonly code: string,
    reason: string,
  ) {
    super(reason)
  }

  /** Whether logging in again would be of no use. */
  get isFinal(): boolean {
    return this.code !== 'limit' && this.code !== 'closing'
  }
}

/** This many frames may be on their way, which is a second's worth. They are asked for again when half have come. */
export const WINDOW = 32

/** What a piece's own envelope takes of a frame. */
const PIECE_OVERHEAD = 8

/** What a proof calls a kernel in this process, which has no address. */
const IN_PROCESS = 'localhost'

async function dial(address: string): Promise<{ transport: Transport; name: string }> {
  if (!/^(ws|http)s?:\/\//.test(address) || !URL.canParse(address))
    throw new Error(`"${address}" is no address of a players' port. Use one such as ws://127.0.0.1:7801.`)
  const url = new URL(address)
  const path = url.pathname.replace(/\/+$/, '')
  url.pathname = path + PLAY_PATH
  url.hash = ''
  return { transport: await openSocket(url.href), name: url.host + path }
}

/** One connection to a players' port, from its login until it is lost: requests, and their answers by id. */
export class PlayerLine {
  welcome = Welcome.create()
  goodbye: PlayerError | undefined
  private readonly waiting = new Map<number, { resolve(reply: Reply | undefined): void; reject(error: Error): void }>()
  private lastId = 0
  private readonly pulls: PullResponse[] = []
  private readonly news: MirrorNews[] = []
  private readonly patchReaders = new Map<string, PatchReader>()
  private openWaits = 0
  /** When the kernel last sent anything, by `performance.now()`. */
  heardAt = 0

  static async open(
    kernel: string | { openPlayerTransport(): Transport },
    identity: Identity,
    loginAt: (start: Vector | undefined) => Omit<Login, 'kernel' | 'authChain' | 'script' | 'takesPatches'>,
  ): Promise<PlayerLine> {
    const { transport, name } =
      typeof kernel === 'string' ? await dial(kernel) : { transport: kernel.openPlayerTransport(), name: IN_PROCESS }
    const line = new PlayerLine(transport)
    try {
      const { nonce, start } = await line.call('hello', {})
      // The nonce becomes part of what the wallet signs, so the kernel must not be free to choose any text.
      if (!/^[0-9a-f]{32}$/.test(nonce)) throw new Error('The kernel sent a challenge that is not one.')
      const authChain = new TextDecoder().decode(identity.signHandshake({ serverId: proofPath(name, nonce) }))
      const welcome = await line.call('login', {
        ...loginAt(start),
        kernel: name,
        authChain,
        takesPatches: true,
      })
      return Object.assign(line, { welcome })
    } catch (error) {
      transport.close()
      throw error
    }
  }

  private constructor(private readonly transport: Transport) {
    transport.on('message', (bytes) => this.receive(bytes))
    transport.on('close', () => {
      for (const { reject } of this.waiting.values()) reject(this.lossError())
      this.waiting.clear()
    })
  }

  get isOpen(): boolean {
    return this.transport.isConnected
  }

  async call<Name extends Request['$case']>(name: Name, request: Member<Request, Name>): Promise<ReplyTo<Name>> {
    if (!this.isOpen) throw this.lossError()
    const id = ++this.lastId
    const reply = await new Promise<Reply | undefined>((resolve, reject) => {
      this.waiting.set(id, { resolve, reject })
      this.send({ $case: name, [name]: request } as unknown as Request, id)
    })
    if (!reply || reply.$case === 'error') throw new Error(reply?.error ?? 'The kernel gave no answer.')
    return (reply as Record<string, unknown>)[reply.$case] as ReplyTo<Name>
  }

  send(request: Request, id = 0): void {
    const bytes = FromPlayer.encode({ id, request }).finish()
    const size = (this.welcome.frameBytes || Infinity) - PIECE_OVERHEAD
    if (bytes.length <= size || request.$case !== 'mirrorPush') this.transport.sendMessage(bytes)
    else
      for (let at = 0; at < bytes.length; at += size) {
        const piece = bytes.subarray(at, at + size)
        this.send(at + size < bytes.length ? { $case: 'piece', piece } : { $case: 'lastPiece', lastPiece: piece })
      }
  }

  /** The pulls that have arrived since the last call, in order, whether by `call` or by `stream`. */
  takePulls(): PullResponse[] {
    return this.pulls.splice(0)
  }

  /** The same for the player's mirrors. */
  takeNews(): MirrorNews[] {
    return this.news.splice(0)
  }

  /** Lets the kernel send its next frames unasked. */
  stream(): void {
    if (this.openWaits > WINDOW / 2) return
    this.send({ $case: 'waits', waits: WINDOW - this.openWaits })
    this.openWaits = WINDOW
  }

  /** Tells the kernel not to wait for this player's return. */
  leave(): void {
    this.send({ $case: 'leave', leave: true })
    // In this process a message is delivered in a microtask, and a close at once.
    queueMicrotask(() => this.transport.close())
  }

  private receive(bytes: Uint8Array): void {
    let message: ToPlayer
    try {
      message = ToPlayer.decode(bytes)
      if (message.reply?.$case === 'pull') this.keep(message.reply.pull)
      if (message.mirrors) this.news.push(message.mirrors)
    } catch {
      const goodbye = { code: 'protocol', reason: "That address does not answer as a players' port does." }
      message = { id: 0, reply: { $case: 'goodbye', goodbye } }
    }
    const { id, reply } = message
    this.heardAt = performance.now()
    if (id === 0) this.openWaits--
    this.waiting.get(id)?.resolve(reply)
    this.waiting.delete(id)
    if (reply?.$case !== 'goodbye') return
    this.goodbye = new PlayerError(reply.goodbye.code, reply.goodbye.reason)
    this.transport.close()
  }

  private keep(pull: PullResponse): void {
    const { patchReaders } = this
    for (const name of pull.scenes.length > 0 ? patchReaders.keys() : [])
      if (!pull.scenes.some((scene) => scene.name === name)) patchReaders.delete(name)
    for (const update of pull.updates) {
      const reader = (!update.reset && patchReaders.get(update.scene)) || new PatchReader()
      patchReaders.set(update.scene, reader)
      update.data = reader.expand(update.data, update.patches)
    }
    this.pulls.push(pull)
  }

  private lossError(): Error {
    return this.goodbye ?? new Error('The connection to the kernel was lost. The next call connects again.')
  }
}
