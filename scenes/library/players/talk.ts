// The calls of `scenelink/scene` about its players' chat and uploads.
import { Listeners } from '../../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../../crdt/mirror/types.js'
import type { ChatMessage as Heard, TalkCall } from '../../../proto/generated/scenelink/scene_communication.js'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import type { ToScene } from '../../contract/link.js'
import { checkKeys } from '../../contract/options.js'
import { UPLOAD_PATH } from '../../contract/talk.js'
import type { KernelConnection, Role } from '../kernel-connection.js'
import { needKernel } from '../runtime.js'
import { walletOf } from './wallets.js'

export interface ChatMessage {
  /** The proven wallet of its sender. */
  player: string
  text: string
  /** The one addressee of a private message. */
  to?: string
  /** The text is then one emoji, which is shown over the sender's avatar. */
  isReaction: boolean
}

export interface Upload {
  player: string
  kind: 'picture' | 'model'
  /** A path for a texture or a `GltfContainer`. It stays valid until `removeUpload`. */
  src: string
  bytes: number
}

class TalkRole implements Role {
  readonly judges = new Set<{ judge(message: ChatMessage): unknown }>()
  readonly uploadListeners: Listeners<[Upload]>
  private readonly told = { hearsChat: false, hearsUploads: false }

  constructor(private readonly connection: KernelConnection) {
    this.uploadListeners = new Listeners(connection.link.reportError)
    connection.roles.push(this)
  }

  send(call: TalkCall['call']): void {
    this.connection.send({ $case: 'talk', talk: { call } })
  }

  begin(events: readonly ToScene[]): void {
    for (const event of events) {
      if (event.$case === 'chat') this.judge(event.chat)
      if (event.$case !== 'upload') continue
      const { player, src, bytes } = event.upload
      this.uploadListeners.emit({ player, kind: src.endsWith('.glb') ? 'model' : 'picture', src, bytes })
    }
  }

  end(): void {
    const [hearsChat, hearsUploads] = [this.judges.size > 0, this.uploadListeners.size > 0]
    if (hearsChat !== this.told.hearsChat) this.send({ $case: 'hearsChat', hearsChat })
    if (hearsUploads !== this.told.hearsUploads) this.send({ $case: 'hearsUploads', hearsUploads })
    Object.assign(this.told, { hearsChat, hearsUploads })
  }

  /** A callback that fails vetoes, so that a bug in a filter lets nothing through. */
  private judge({ id, player, text, to, isReaction }: Heard): void {
    // Sent first and filled in later, so that an answer by `sendChat` comes behind the message that it answers.
    const verdict = { id, isAllowed: true }
    this.send({ $case: 'verdict', verdict })
    for (const { judge } of [...this.judges]) {
      try {
        const result = judge({ player, text, isReaction, ...(to && { to }) })
        if (result instanceof Promise) throw invalid('The callback of onChat() cannot be async.')
        if (result === false) verdict.isAllowed = false
      } catch (error) {
        verdict.isAllowed = false
        this.connection.link.reportError(error)
      }
    }
  }
}

let role: TalkRole | undefined

function talk(): TalkRole {
  const { connection, link } = needKernel()
  if (link.limits.chatLength === undefined)
    throw new ScenelinkError('unsupported', 'This kernel has no chat or uploads. Update scenelink.')
  role ??= new TalkRole(connection)
  return role
}

/** Calls back with each chat message and reaction, before any player gets it. Return `false` to veto it. */
export function onChat(judge: (message: ChatMessage) => unknown): Unsubscribe {
  if (typeof judge !== 'function') throw invalid('onChat() takes a function.')
  const entry = { judge }
  talk().judges.add(entry)
  return () => void talk().judges.delete(entry)
}

/** Writes in the chat under the scene's name: to everyone, or to one player. */
export function sendChat(text: string, options: { to?: string | null } = {}): void {
  checkKeys('sendChat()', options, ['to'])
  const to = 'to' in options ? walletOf('sendChat()', options.to ?? null) : undefined
  talk().send({ $case: 'say', say: { id: 0, player: '', text: String(text), to, isReaction: false } })
}

/** Keeps a player from chatting, uploading, and being heard or seen in the call. With `false` they may again. */
export function mute(player: string | null, isMuted = true): void {
  talk().send({ $case: 'mute', mute: { player: walletOf('mute()', player), isMuted } })
}

/** Calls back with each file that a player has uploaded, once it is stored. Without a callback, the scene takes none. */
export function onUpload(callback: (upload: Upload) => void): Unsubscribe {
  return talk().uploadListeners.add(callback)
}

/** Deletes an uploaded file, which frees its part of the quota. */
export function removeUpload(src: string): void {
  if (!UPLOAD_PATH.test(src)) throw invalid(`removeUpload() takes the src of an upload, not ${JSON.stringify(src)}.`)
  talk().send({ $case: 'removeUpload', removeUpload: src })
}
