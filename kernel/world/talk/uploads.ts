import type { Upload } from '../../../proto/generated/scenelink/scene_communication.js'
import { type Limits, limitMessage } from '../../limits.js'
import { pathOfFile } from '../../storage/files.js'
import type { SceneFiles } from '../scene-files.js'
import { extensionOf } from './file-check.js'
import { type Member, takeRate } from './member.js'
import { Refused } from './requests.js'

interface Transfer {
  readonly content: Uint8Array
  received: number
  lastPieceAt: number
}

interface UploadContext {
  readonly limits: Limits
  now(): number
  files(): SceneFiles
  onRefused(player: string, reason: string): void
}

/** Takes one scene's uploads: piece by piece, then checked, then stored, and only then told to the scene. */
export class Uploads {
  isHeard = false
  private readonly transfers = new Map<Member, Transfer>()
  private readonly stored: Upload[] = []
  private checking = 0

  constructor(private readonly context: UploadContext) {}

  get hasWork(): boolean {
    return this.checking > 0 || (this.isHeard && this.stored.length > 0)
  }

  receive(member: Member, { offset, size }: { offset: number; size: number }, piece: Uint8Array): void {
    const known = this.transfers.get(member)
    this.transfers.delete(member)
    const transfer = offset === 0 ? this.open(member, size) : known
    if (
      transfer?.received !== offset ||
      transfer.content.length !== size ||
      piece.length === 0 ||
      offset + piece.length > size
    )
      throw new Refused('a piece of the file is out of order')
    transfer.content.set(piece, offset)
    transfer.received += piece.length
    transfer.lastPieceAt = this.context.now()
    if (transfer.received < size) this.transfers.set(member, transfer)
    else void this.finish(member, transfer.content)
  }

  abandon(member: Member): void {
    this.transfers.delete(member)
  }

  takeStored(): Upload[] {
    return this.isHeard ? this.stored.splice(0) : []
  }

  private open(member: Member, size: number): Transfer {
    const { limits } = this.context
    const now = this.context.now()
    if (!this.isHeard) throw new Refused('the scene has no onUpload()')
    if (size > limits.uploadBytes)
      throw new Refused(`the file has ${size} bytes: ${limitMessage(limits, 'uploadBytes')}`)
    for (const [other, { lastPieceAt }] of this.transfers) if (now - lastPieceAt > limits.silenceMs) this.abandon(other)
    if (this.transfers.size + this.checking + this.stored.length >= limits.pendingUploads)
      throw new Refused(`too many files are on their way: ${limitMessage(limits, 'pendingUploads')}`)
    takeRate(member.visitor, 'uploadsPerMinute', limits, now)
    return { content: new Uint8Array(size), received: 0, lastPieceAt: now }
  }

  private async finish(member: Member, content: Uint8Array): Promise<void> {
    const { context } = this
    this.checking++
    try {
      const src = pathOfFile(content, await extensionOf(content, context.limits))
      await context.files().store(src, content)
      this.stored.push({ player: member.player, src, bytes: content.length })
      member.tell({ type: 'uploaded', src })
    } catch (error) {
      const { message, code } = error as Error & { code?: string }
      context.onRefused(member.player, message)
      // A failure of the storage itself names places on this machine.
      const isForPlayer = error instanceof Refused || code === 'limit'
      member.tell({ type: 'uploaded', error: isForPlayer ? message.replace(/\.$/, '') : 'it could not be stored' })
    }
    this.checking--
  }
}
