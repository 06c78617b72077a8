import { randomBytes } from 'node:crypto'
import type { Vector } from '../../../crdt/transform.js'
import {
  FromPlayer,
  type Login,
  type MirrorNews,
  type PlayerUpdate,
  type ThinScene,
  type ToPlayer,
} from '../../../proto/generated/scenelink/player.js'
import type { SceneUpdate } from '../../../proto/generated/scenelink/renderer.js'
import { type Credentials, Refusal } from '../../../pulse/protocol/verify-auth-chain.js'
import { appearanceError } from '../../../scenes/avatars/claim.js'
import { poseError, presenceError } from '../../../scenes/contract/player-state.js'
import type { World } from '../../world/world.js'
import { Dismissal } from './dismissal.js'
import type { LoggedIn, Logins } from './logins.js'
import { framesOf, Pieces } from './pieces.js'
import { PlayerMirrors } from './player-mirrors.js'
import { checkSigningScene, verifyProof } from './proof.js'
import { encodeShared } from './shared-frames.js'
import { Waits } from './waits.js'

type Request = NonNullable<FromPlayer['request']>
type Reply = ToPlayer['reply']

const PATHS_PER_CALL = 64
const MALFORMED = new Dismissal('protocol', 'A frame is no FromPlayer message.')
const ABSENT = new Dismissal('absent', 'The kernel does not run this scene at present.')
const NOT_DUE = new Dismissal('protocol', 'That request is not known, or not due.')

/** What carries one player's messages: a WebSocket, or a pair of transports in this process. */
export interface PlayerLine {
  send(bytes: Uint8Array): void
  close(): void
  /** Whether something that was sent has yet to leave this process. */
  isBackedUp?(): boolean
  /** Whether a proof that names this address is meant for this kernel. */
  isOwnName(name: string): boolean
  /** Whether the realm of this port serves a scene under this entity id, which is given in lower case. */
  isEntityOf?(scene: string, id: string): boolean
  /** Runs the check of a proof, which takes milliseconds, when the kernel can spare them. Default: at once. */
  whenSpare?<T>(check: () => T): Promise<T>
  onLogin?(): void
  /** Only for the test kit, whose players are on Pulse too and get their avatars from there. */
  readonly isOnPulse?: boolean
}

/** The scene whose changes are the largest part of a reply. A snapshot is none of a scene's doing. */
function busiestSceneOf(reply: Reply): string | undefined {
  const sizeOf = (update?: SceneUpdate): number => (update ? update.data.length + (update.patches?.length ?? 0) : -1)
  let largest: SceneUpdate | undefined
  for (const update of reply?.$case === 'pull' ? reply.pull.updates : [])
    if (sizeOf(update) > sizeOf(largest)) largest = update
  return largest?.reset ? undefined : largest?.scene
}

/** The kernel's end of one connection to the players' port. It trusts nothing that arrives. */
export class PlayerConnection {
  private nonce: string | undefined
  private player = ''
  /** The request to log in, once it has come. */
  private attempt: Login | undefined
  /** After the login, a connection has one of these two. One with `login` gets `mirrors` too when it asks for some. */
  private login: LoggedIn | undefined
  private mirrors: PlayerMirrors | undefined
  private readonly waits: Waits
  private readonly pieces: Pieces
  private isEnded = false

  constructor(
    private readonly world: World,
    private readonly logins: Logins,
    private readonly line: PlayerLine,
    private readonly start: () => Vector,
  ) {
    this.waits = new Waits(world, (isOverdue) => this.sendNews(isOverdue))
    this.pieces = new Pieces(world.settings.limits)
  }

  /** Resolves when the next message may be handled. */
  async receive(bytes: Uint8Array): Promise<void> {
    if (this.isEnded) return
    this.world.totals.playerReceivedBytes += bytes.length
    if (this.login) this.login.traffic.receivedBytes += bytes.length
    let message: FromPlayer
    try {
      message = FromPlayer.decode(bytes)
      if (message.request?.$case === 'lastPiece')
        message = FromPlayer.decode(this.pieces.end(message.request.lastPiece))
    } catch (error) {
      return this.dismiss(error instanceof Dismissal ? error : MALFORMED)
    }
    // At once, since the line closes right behind this message, and would count as lost.
    if (message.request?.$case === 'leave' && this.login)
      return this.dismiss(new Dismissal('closing', 'The player has left.'))
    const answered = this.serve(message.request).then(
      (reply) =>
        message.id > 0 && this.send(message.id, reply, reply?.$case === 'pull' ? this.mirrors?.pull(false) : undefined),
      (error: Error) => {
        if (error instanceof Dismissal) this.dismiss(error)
        else if (message.id > 0) this.send(message.id, { $case: 'error', error: error.message })
      },
    )
    // A push may wait for another kernel, and must not hold up the player's other scenes.
    if (message.request?.$case !== 'push') await answered
  }

  /** Ends the connection and the login, and tells the player why. */
  dismiss(why: Dismissal): void {
    if (this.isEnded) return
    this.send(0, { $case: 'goodbye', goodbye: { code: why.code, reason: why.reason } })
    this.end()
    this.login?.end()
    this.line.close()
  }

  /** The line has closed by itself. */
  onLost(): void {
    if (!this.isEnded) this.login?.suspend()
    this.end()
  }

  private end(): void {
    this.isEnded = true
    this.waits.close()
    this.mirrors?.close()
  }

  private send(id: number, reply: Reply, mirrors?: MirrorNews): void {
    if (this.isEnded) return
    this.world.ticker.time.measureDelivery(busiestSceneOf(reply), () => {
      const bytes = encodeShared({ id, reply, mirrors })
      this.world.totals.playerSentBytes += bytes.length
      if (this.login) this.login.traffic.sentBytes += bytes.length
      for (const frame of this.attempt?.script ? framesOf(bytes) : [bytes]) this.line.send(frame)
    })
  }

  private sendNews(isOverdue: boolean): boolean {
    const { script } = this.attempt ?? {}
    // A pull cannot say so, since an empty list of scenes means that there is no change.
    if (script?.$case === 'thin' && !this.world.scenes.has(script.thin.name.normalize())) this.dismiss(ABSENT)
    if (this.isEnded || this.line.isBackedUp?.()) return false
    const pull = this.login?.session.pull(this.attempt?.takesPatches)
    const mirrorNews = this.mirrors?.pull(isOverdue && !pull)
    const hasNews =
      !!mirrorNews || isOverdue || (!!pull && pull.scenes.length + pull.updates.length + pull.actions.length > 0)
    if (pull && hasNews) this.send(0, { $case: 'pull', pull }, mirrorNews)
    else if (mirrorNews) this.send(0, { $case: 'mirrorNews', mirrorNews })
    return hasNews
  }

  private async serve(request: Request | undefined): Promise<Reply> {
    if (request?.$case === 'hello' && !this.nonce) {
      this.nonce = randomBytes(16).toString('hex')
      return { $case: 'challenge', challenge: { nonce: this.nonce, start: this.start() } }
    }
    if (request?.$case === 'login' && this.nonce && !this.attempt) return this.logIn(request.login, this.nonce)
    const { login, mirrors } = this
    if (!login && !mirrors) throw new Dismissal('protocol', 'Send Hello, then Login, and wait for the Welcome.')

    if (request?.$case === 'wait') this.waits.add(1)
    else if (request?.$case === 'waits') this.waits.add(request.waits)
    else if (request?.$case === 'piece') this.pieces.add(request.piece)
    else if (request?.$case === 'mirrorPush' && mirrors) mirrors.push(request.mirrorPush)
    else if (request && login) return this.servePlayer(request, login)
    else throw NOT_DUE
    return undefined
  }

  private async servePlayer(request: Request, login: LoggedIn): Promise<Reply> {
    const { session } = login
    switch (request.$case) {
      case 'mirrorPush':
        if (this.attempt?.script) throw NOT_DUE
        this.mirrors = new PlayerMirrors(this.world, this.player)
        this.mirrors.push(request.mirrorPush)
        return undefined
      case 'pull':
        return { $case: 'pull', pull: session.pull(this.attempt?.takesPatches) }
      case 'push':
        return { $case: 'push', push: { dropped: await session.push(request.push) } }
      case 'readFile':
        return { $case: 'readFile', readFile: await session.readFile(request.readFile) }
      case 'findFiles':
        if (request.findFiles.paths.length > PATHS_PER_CALL) throw new Error(`Ask for ${PATHS_PER_CALL} paths at most.`)
        return { $case: 'findFiles', findFiles: await session.findFiles(request.findFiles) }
      case 'update': {
        // A player has no say in what their explorer reports of them, so this fault does not end the connection.
        const fault = appearanceError(request.update)
        if (fault) throw new Error(fault)
        login.update(this.checked(request.update))
        return undefined
      }
      default:
        throw NOT_DUE
    }
  }

  private async logIn(request: Login, nonce: string): Promise<Reply> {
    const { world, line, logins } = this
    const { script } = request
    this.attempt = request
    const { pose, ...state } = this.checked(request.state ?? { pose: undefined })
    if (!pose && script?.$case !== 'mirrors') throw new Dismissal('protocol', 'A login needs a pose.')
    const fault = appearanceError(state)
    if (fault) throw new Dismissal('protocol', fault)
    const thin = script?.$case === 'thin' ? { ...script.thin, name: script.thin.name.normalize() } : undefined
    const verify = (): Credentials => this.verify(request, nonce, thin)
    const { wallet: player, key } = line.whenSpare ? await line.whenSpare(verify) : verify()
    this.player = player

    if (pose && script?.$case !== 'mirrors') {
      const options = { isOnPulse: line.isOnPulse ?? false, dismiss: (why: Dismissal) => this.dismiss(why) }
      this.login = await logins.open({ player, thin, key }, { ...request, state: { ...state, pose } }, options)
      if (this.isEnded) this.login.suspend()
    } else {
      await logins.checkWelcome(player)
      if (!this.isEnded) this.mirrors = new PlayerMirrors(world, player)
    }
    line.onLogin?.()
    await this.login?.session.ready
    const {
      presenceBytes,
      playerFrameBytes: frameBytes,
      messageBytes,
      pendingMessages,
      textBytes,
    } = world.settings.limits
    const limits = { presenceBytes, frameBytes, messageBytes, pendingMessages, textBytes }
    return { $case: 'welcome', welcome: { player, session: this.login?.id ?? '', ...limits } }
  }

  private verify(request: Login, nonce: string, thin: ThinScene | undefined): Credentials {
    const { world, line } = this
    if (this.isEnded) throw new Dismissal('closing', 'The connection has ended.')
    const manifest = thin && world.scenes.get(thin.name)?.hosted?.definition.manifest
    if (thin && !manifest) throw ABSENT
    try {
      const credentials = verifyProof(request, nonce, line.isOwnName, world.settings.clock.now())
      const isThinScene = (id: string): boolean =>
        !!manifest?.deployments.includes(id) || !!line.isEntityOf?.(thin?.name ?? '', id)
      if (thin) checkSigningScene(credentials, request.kernel, isThinScene)
      return credentials
    } catch (error) {
      throw error instanceof Refusal ? new Dismissal('refused', error.message) : error
    }
  }

  private checked(update: PlayerUpdate): PlayerUpdate {
    const { pose, presence } = update
    const limit = this.world.settings.limits.presenceBytes
    const error = (pose && poseError(pose)) || (presence && presenceError(presence, limit))
    if (error) throw new Dismissal('protocol', error)
    return update
  }
}
