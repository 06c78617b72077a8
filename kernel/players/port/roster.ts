import { encode } from '../../../crdt/codec.js'
import type { Vector } from '../../../crdt/transform.js'
import { PlayerAnimationFlags } from '../../../proto/generated/decentraland/pulse/pulse_shared.js'
import type { PlayerAttach } from '../../../proto/generated/scenelink/cluster.js'
import type { Emote, Look, PlayerUpdate, Pose } from '../../../proto/generated/scenelink/player.js'
import type { PlayerAction } from '../../../proto/generated/scenelink/renderer.js'
import type { Subject } from '../../../pulse/client/subjects.js'
import type { AvatarState } from '../../../pulse/protocol/state.js'
import { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import { claimOf } from '../../../scenes/avatars/claim.js'
import { Presence } from '../../../scenes/components.js'
import type { Scene } from '../../world/scene.js'
import type { World } from '../../world/world.js'
import type { Islands } from '../islands.js'
import { PlayerSession } from './session.js'

const AT_REST: Vector = { x: 0, y: 0, z: 0 }
/** A player may send this many seconds' worth of input at once. */
const BURST_SECONDS = 2

export function stateOf({ position = AT_REST, yaw, velocity = AT_REST, movementBlend, stateFlags }: Pose): AvatarState {
  const flags = stateFlags ?? PlayerAnimationFlags.GROUNDED
  return { position, yaw, velocity, movementBlend, slideBlend: 0, stateFlags: flags, glideState: 0, jumpCount: 0 }
}

/** What tells one login of a wallet from another. */
export type LoginScope = Pick<PlayerAttach, 'player' | 'thin' | 'key'>

/** One wallet is one client, and only an explorer needs several logins: one for each thin scene that it runs. */
export function areRivals(one: LoginScope, other: LoginScope): boolean {
  return !one.thin || !other.thin || one.key !== other.key || one.thin.name === other.thin.name
}

/** A proven wallet on this kernel. It outlasts a connection that another of the same wallet replaces. */
class Player {
  readonly sessions = new Map<PlayerSession, PlayerAttach>()
  position = AT_REST
  readonly actions: PlayerAction[] = []
  readonly inputRate: TokenBucket
  /** Absent for a player whose avatar comes from Pulse. */
  private subject: Subject | undefined
  private teleports = 0
  private look: Look | undefined
  private presenceName: unknown

  constructor(
    readonly address: string,
    private readonly world: World,
    private readonly islands: Islands,
    private readonly isOnPulse: boolean,
  ) {
    const { inputsPerSecond } = world.settings.limits
    this.inputRate = new TokenBucket(inputsPerSecond, BURST_SECONDS * inputsPerSecond)
  }

  get name(): string | undefined {
    return typeof this.presenceName === 'string' ? this.presenceName : undefined
  }

  update({ pose, presence, look, emote }: PlayerUpdate): void {
    const { avatarScene } = this.world
    if (presence !== undefined) {
      const value = presence ? JSON.parse(presence) : undefined
      avatarScene.setPresence(this.address, value && encode(Presence.schema, value))
      this.presenceName = value?.name
    }
    this.look = look ?? this.look
    // Ahead of the first move, so that the player enters with their look.
    if (look || presence !== undefined)
      avatarScene.setClaim(this.address, claimOf(this.address, this.look, this.presenceName))
    if (pose) this.move(pose)
    if (emote) this.play(emote)
  }

  leave(): void {
    if (this.subject) this.islands.onLeave(this.subject)
    this.world.avatarScene.setPresence(this.address, undefined)
    this.world.avatarScene.setClaim(this.address, undefined)
  }

  /** Every reader of `avatars` is sent each emote, so emotes count as input. */
  private play({ urn, isCancelled }: Emote): void {
    const { subject, islands } = this
    if (subject && urn && this.inputRate.take(this.world.now())) {
      subject.emote = { id: urn }
      islands.onEmoteStart(subject)
    } else if (subject?.emote && !urn) {
      subject.emote = undefined
      islands.onEmoteStop(subject, isCancelled ? 'cancelled' : 'completed')
    }
  }

  private move(pose: Pose): void {
    const { address, islands, subject } = this
    const state = stateOf(pose)
    this.position = state.position
    if (subject) {
      subject.state = state
      if (pose.teleports === this.teleports) islands.onMove(subject)
      else islands.onTeleport(subject)
    } else if (!this.isOnPulse) {
      this.subject = { id: 0, address, realm: '', profileVersion: 0, emote: undefined, state }
      islands.joinDirectly(this.subject)
    }
    this.teleports = pose.teleports
  }
}

/** The players of the players' port that this kernel knows, whichever kernel of the world each is connected to. */
export class Roster {
  private readonly players = new Map<string, Player>()

  constructor(
    private readonly world: World,
    private readonly islands: Islands,
  ) {
    const refresh = (player?: Player): void => {
      for (const session of player?.sessions.keys() ?? []) session.refresh()
    }
    world.events.on('scene', () => this.players.forEach(refresh))
    world.events.on('copy', ({ baseName, player = '' }) => {
      for (const session of this.players.get(player)?.sessions.keys() ?? []) session.onCopy(world.sceneNamed(baseName))
    })
    world.events.on('kick', (address) => refresh(this.players.get(address)))
  }

  /** The time of the latest login that this one would replace, if there is one. */
  latestRivalOf(login: LoginScope): number | undefined {
    const times = this.rivalsOf(login).map(([, { since }]) => since)
    return times.length > 0 ? Math.max(...times) : undefined
  }

  /** This session takes the place of its rivals, unless the login of one of those is the later. */
  open(attach: PlayerAttach, shows: (scene: Scene) => boolean): PlayerSession {
    const { player: address, since, state, isOnPulse, thin } = attach
    const player = this.players.get(address) ?? new Player(address, this.world, this.islands, isOnPulse)
    const session: PlayerSession = new PlayerSession(this.world, player, thin, shows, () => {
      if (!player.sessions.delete(session)) return
      if (this.rivalsOf(attach).length === 0) session.takeActions()
      if (player.sessions.size > 0) return
      this.players.delete(address)
      player.leave()
    })
    if (since < (this.latestRivalOf(attach) ?? 0)) {
      session.close()
      return session
    }
    const rivals = this.rivalsOf(attach)
    this.players.set(address, player)
    player.sessions.set(session, attach)
    // The new session enters the scenes before its rivals leave them, so they see no leave.
    if (state) session.update(state)
    for (const [rival] of rivals) rival.replace()
    return session
  }

  private rivalsOf(login: LoginScope): [PlayerSession, PlayerAttach][] {
    return [...(this.players.get(login.player)?.sessions ?? [])].filter(([, other]) => areRivals(login, other))
  }
}
