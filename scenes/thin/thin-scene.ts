import { MessageReader } from '../../crdt/framing.js'
import { PatchReader } from '../../crdt/patches.js'
import type { ThinConfig } from '../contract/thin-config.js'
import { type FieldWriter, REPLY, type Reply, writeMessage } from '../explorer/frames.js'
import { ExplorerLine, type KernelAddress, type LineUser, type Loss } from '../explorer/line.js'
import { ExplorerEntities } from './explorer-entities.js'
import { HostedScene } from './hosted-scene.js'
import { Notice } from './notice.js'
import { OtherPlayers } from './other-players.js'
import { OwnPlayer } from './own-player.js'
import { type Action, type Pull, readPull } from './pull.js'
import { report } from './report.js'

/** A login that takes less than this needs no notice. */
const QUIET_SECONDS = 2

/** Plays one hosted scene in an explorer: what the kernel shows goes to the explorer, and what the player does goes back. */
export class ThinScene implements LineUser {
  private readonly entities = new ExplorerEntities()
  private readonly hosted = new HostedScene(this.entities)
  private readonly notice = new Notice(this.entities)
  private readonly others: OtherPlayers
  private readonly own: OwnPlayer
  private readonly patchReaders = new Map<string, PatchReader>()
  private readonly line: ExplorerLine
  /** Why the scene is not live. Empty while it is, and absent until the first login has ended either way. */
  private trouble: string | undefined
  private isKicked = false
  private seconds = 0

  constructor(
    private readonly config: ThinConfig,
    address: KernelAddress,
    private readonly perform: (action: Action) => void,
  ) {
    this.line = new ExplorerLine(address, this)
    this.others = new OtherPlayers(this.entities, config)
    this.own = new OwnPlayer(config, this.line)
  }

  /** Takes the kernel's news, and returns the messages for the explorer. */
  beginTick(dt: number): Uint8Array {
    // The kernel sends only what the line has asked for, so an explorer that is behind gets the latest state and no queue.
    if (!this.entities.isBehind) this.line.tick(dt)
    this.seconds += dt
    this.notice.show(this.trouble ?? (this.seconds > QUIET_SECONDS ? `Connecting to ${this.config.url}` : ''))
    return this.entities.takeCall()
  }

  /** Takes the explorer's messages, and sends the kernel what it needs of them. */
  endTick(dt: number, buffers: readonly ArrayLike<number>[]): void {
    for (const buffer of buffers) {
      for (const message = new MessageReader(new Uint8Array(buffer), report); message.next(); ) {
        this.entities.observe(message)
        this.own.observe(message, this.hosted.hostedIdOf(message.entity))
      }
    }
    this.own.flush(dt, this.trouble === '')
  }

  readonly writeLogin: FieldWriter = (login) => {
    writeMessage(login, 3, (state) => writeMessage(state, 1, this.own.poses.first()))
    writeMessage(login, 6, (thin) => {
      thin.writeStringField(1, this.config.scene)
      thin.writeBooleanField(2, this.config.drawsPlayers)
    })
    login.writeBooleanField(8, true)
  }

  onWelcome(): void {
    this.own.onWelcome()
  }

  /** The scene stays as it last was, so that nobody falls through its floor. */
  onLoss({ code, reason }: Loss): void {
    this.others.clear()
    this.trouble = `Not connected. ${reason} ${code === 'replaced' ? 'Load the scene again to play here.' : 'Trying again.'}`
  }

  onReply({ field, bytes }: Reply): void {
    if (field === REPLY.pull) this.take(readPull(bytes))
    else if (field === REPLY.error) report(String.fromCharCode(...bytes))
  }

  private take({ scenes, updates, actions }: Pull): void {
    const name = this.config.scene.normalize()
    for (const { scene, reset, data, patches } of updates) {
      const target = scene === name ? this.hosted : this.others
      if (reset) target.clear()
      if (reset && scene === name) this.onReset()
      const reader = (!reset && this.patchReaders.get(scene)) || new PatchReader()
      this.patchReaders.set(scene, reader)
      target.apply(reader.expand(data, patches), this.line.welcome?.player ?? '')
    }
    if (scenes.length > 0 && !this.isKicked)
      this.trouble = scenes.some((it) => it.name === name && it.loaded) ? '' : 'The scene has stopped on its server.'
    for (const action of actions) {
      if (action.name === 'kick') this.onKick(JSON.parse(action.json))
      else this.perform(action)
    }
  }

  private onReset(): void {
    this.isKicked = false
    this.own.onReset()
  }

  private onKick({ reason, seconds }: { reason: string; seconds: number }): void {
    this.isKicked = true
    this.hosted.clear()
    this.trouble = `The scene has put you out for ${seconds} s. ${reason}`.trim()
  }
}
