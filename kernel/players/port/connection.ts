import { randomBytes } from 'node:crypto'
import type { Vector } from '../../../crdt/transform.js'
import { FromPlayer, type Login, type PlayerUpdate, ToPlayer } from '../../../proto/generated/scenelink/player.js'
import { Refusal } from '../../../pulse/protocol/verify-auth-chain.js'
import { poseError, presenceError } from '../../../scenes/contract/player-state.js'
import type { World } from '../../world/world.js'
import { Dismissal, type LoggedIn, type Logins } from './logins.js'
import { verifyProof } from './proof.js'

type Request = NonNullable<FromPlayer['request']>
type Reply = ToPlayer['reply']

const PATHS_PER_CALL = 64

/** What carries one player's messages: a WebSocket, or a pair of transports in this process. */
export interface PlayerLine {
  send(bytes: Uint8Array): void
  close(): void
  /** Whether a proof that names this address is meant for this kernel. */
  isOwnName(name: string): boolean
  /** Runs the check of a proof, which takes milliseconds, when the kernel can spare them. Default: at once. */
  whenSpare?<T>(check: () => T): Promise<T>
  onLogin?(): void
  /** Only for the test kit, whose players are on Pulse too and get their avatars from there. */
  readonly isOnPulse?: boolean
}

/** The kernel's end of one connection to the players' port. It trusts nothing that arrives. */
export class PlayerConnection {
  private nonce: string | undefined
  private hasTriedLogin = false
  private login: LoggedIn | undefined
  private isEnded = false

  constructor(
    private readonly world: World,
    private readonly logins: Logins,
    private readonly line: PlayerLine,
    private readonly start: () => Vector,
  ) {}

  /** Resolves when the next message may be handled. */
  async receive(bytes: Uint8Array): Promise<void> {
    if (this.isEnded) return
    let message: FromPlayer
    try {
      message = FromPlayer.decode(bytes)
    } catch {
      return this.dismiss(new Dismissal('protocol', 'A frame is no FromPlayer message.'))
    }
    // At once, since the line closes right behind this message, and would count as lost.
    if (message.request?.$case === 'leave' && this.login)
      return this.dismiss(new Dismissal('closing', 'The player has left.'))
    const answered = this.serve(message.request).then(
      (reply) => message.id > 0 && this.send(message.id, reply),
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
    this.isEnded = true
    this.login?.end()
    this.line.close()
  }

  /** The line has closed by itself. */
  onLost(): void {
    if (!this.isEnded) this.login?.suspend()
    this.isEnded = true
  }

  private send(id: number, reply: Reply): void {
    if (!this.isEnded) this.line.send(ToPlayer.encode({ id, reply }).finish())
  }

  private async serve(request: Request | undefined): Promise<Reply> {
    if (request?.$case === 'hello' && !this.nonce) {
      this.nonce = randomBytes(16).toString('hex')
      return { $case: 'challenge', challenge: { nonce: this.nonce, start: this.start() } }
    }
    if (request?.$case === 'login' && this.nonce && !this.hasTriedLogin) return this.logIn(request.login, this.nonce)
    const { login } = this
    if (!login) throw new Dismissal('protocol', 'Send Hello, then Login, and wait for the Welcome.')

    const { session } = login
    switch (request?.$case) {
      case 'pull':
        return { $case: 'pull', pull: session.pull() }
      case 'push':
        return { $case: 'push', push: { dropped: await session.push(request.push) } }
      case 'readFile':
        return { $case: 'readFile', readFile: await session.readFile(request.readFile) }
      case 'findFiles':
        if (request.findFiles.paths.length > PATHS_PER_CALL) throw new Error(`Ask for ${PATHS_PER_CALL} paths at most.`)
        return { $case: 'findFiles', findFiles: await session.findFiles(request.findFiles) }
      case 'update':
        login.update(this.checked(request.update))
        return undefined
      default:
        throw new Dismissal('protocol', 'That request is not known, or not due.')
    }
  }

  private async logIn(request: Login, nonce: string): Promise<Reply> {
    const { world, line } = this
    this.hasTriedLogin = true
    const { pose, presence } = this.checked(request.state ?? { pose: undefined })
    if (!pose) throw new Dismissal('protocol', 'A login needs a pose.')
    const verify = (): string => {
      if (this.isEnded) throw new Dismissal('closing', 'The connection has ended.')
      try {
        return verifyProof(request, nonce, line.isOwnName, world.settings.clock.now())
      } catch (error) {
        throw error instanceof Refusal ? new Dismissal('refused', error.message) : error
      }
    }
    const player = line.whenSpare ? await line.whenSpare(verify) : verify()
    const options = { isOnPulse: line.isOnPulse ?? false, dismiss: (why: Dismissal) => this.dismiss(why) }
    const login = await this.logins.open(player, { ...request, state: { pose, presence } }, options)
    this.login = login
    if (this.isEnded) login.suspend()
    line.onLogin?.()
    await login.session.ready
    return {
      $case: 'welcome',
      welcome: { player, session: login.id, presenceBytes: world.settings.limits.presenceBytes },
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
