import { isDeepStrictEqual } from 'node:util'
import { compareValues } from '../../crdt/bytes.js'
import { encode } from '../../crdt/codec.js'
import { entityId, LAST_NUMBER, LAST_VERSION, numberOf, versionOf } from '../../crdt/entity.js'
import { MessageWriter } from '../../crdt/framing.js'
import type { Component } from '../../crdt/mirror/types.js'
import type { Clock } from '../../platform/clock.js'
import { PlainError } from '../../platform/errors.js'
import type { ObserverCallbacks, Subject } from '../../pulse/client/subjects.js'
import { AvatarMotion, ecs, Presence } from '../components.js'
import { type KernelHooks, PlayerHooks } from './hooks.js'
import { lookOf, shapeOf } from './look.js'
import type { Profile } from './profile.js'
import { type ProfileLimits, Profiles } from './profiles.js'

export const FIRST_PLAYER_NUMBER = 1000

const { AvatarBase, AvatarEmoteCommand, AvatarEquippedData, AvatarShape, PlayerIdentityData, Transform } = ecs

const AVATAR_COMPONENTS: readonly Component[] = [
  PlayerIdentityData,
  Transform,
  AvatarBase,
  AvatarEquippedData,
  AvatarShape,
  AvatarEmoteCommand,
  AvatarMotion,
  Presence,
]

/** Every reader is sent each look, so a player's own claim changes theirs at most this often. The latest claim waits. */
const CLAIM_INTERVAL_MS = 1000

/** The values of `EmoteState`. */
const EMOTE_STATES = { started: 0, completed: 1, cancelled: 2 } as const

export interface AvatarChanges {
  pushed: Uint8Array[]
  /** The emotes appended in `pushed` that are still running, which the store keeps for readers that come later. */
  retained: { entity: number; componentId: number }[]
}

export interface AvatarSceneOptions {
  hooks: KernelHooks
  clock: Clock
  limits: ProfileLimits & { appendLogBytes: number }
  entitlementOf(address: string): Uint8Array | undefined
  log(level: 'warning' | 'exception', text: string): void
  /** Receives the changes early when too many pile up between ticks, as when the kernel is paused and Pulse is not. */
  onOverflow(changes: AvatarChanges): void
}

interface Avatar {
  readonly entity: number
  timestamp: number
  teleports: number
  /** The time from which a claim may change the look again. */
  nextClaimAt: number
  /** The latest emote started, kept because the command that stops an emote has to name it. */
  emote: Subject['emote']
}

/**
 * Presents the players of a Pulse server as the entities of the built-in scene `avatars`. It runs in the host and
 * writes CRDT messages directly, since an ECS engine in between would only serialize them again.
 */
export class AvatarScene implements ObserverCallbacks {
  private readonly avatars = new Map<Subject, Avatar>()
  private readonly subjects = new Map<string, Subject>()
  /** Reusable entity ids, each already at its next version. Sorted so that `pop` gives the lowest number. */
  private readonly free: number[] = []
  private nextNumber = FIRST_PLAYER_NUMBER
  private readonly moved = new Set<Subject>()
  /** By wallet. A presence may be set before its player has an avatar. */
  private readonly presences = new Map<string, Uint8Array>()
  private readonly presenceChanged = new Set<string>()
  /** By wallet: what players say of their own name and look. A fetched profile outranks it. */
  private readonly claims = new Map<string, Profile>()
  private readonly claimChanged = new Set<string>()
  private readonly clock: Clock
  private readonly emoted = new Set<Subject>()
  private readonly out = new MessageWriter()
  private readonly hooks: PlayerHooks
  private readonly profiles: Profiles | undefined
  private readonly spillIfFull: () => void

  constructor({ hooks, clock, limits, entitlementOf, log, onOverflow }: AvatarSceneOptions) {
    this.clock = clock
    this.spillIfFull = () => this.out.size > limits.appendLogBytes && onOverflow(this.tick())
    this.hooks = new PlayerHooks(hooks, AVATAR_COMPONENTS, entitlementOf, (text) => log('exception', text))
    this.profiles =
      hooks.fetchProfile &&
      new Profiles(hooks.fetchProfile.bind(hooks), {
        clock,
        limits,
        onProfile: (address, profile) => {
          for (const [subject, avatar] of this.avatars)
            if (subject.address === address) this.dress(avatar, address, profile)
          this.spillIfFull()
        },
        onFailure(address, error) {
          // A profile provider never sees an entitlement, so its error message holds no secret and can be logged.
          const why =
            error instanceof PlainError ? error.message : `it threw ${error instanceof Error ? error : typeof error}`
          log('warning', `The profile provider gave nothing for ${address}, because ${why}.`)
        },
      })
  }

  get components(): readonly Component[] {
    return [...AVATAR_COMPONENTS, ...this.hooks.components]
  }

  onJoin = (subject: Subject): void => {
    const entity = this.free.pop() ?? (this.nextNumber <= LAST_NUMBER ? this.nextNumber++ : undefined)
    if (entity === undefined) return
    const avatar = { entity, timestamp: 0, teleports: 0, nextClaimAt: 0, emote: undefined }
    const { address } = subject
    this.avatars.set(subject, avatar)
    this.subjects.set(address, subject)
    this.put(avatar, PlayerIdentityData, { address, isGuest: false })
    this.dress(avatar, address, this.profiles?.cached(address) ?? this.claims.get(address))
    this.claimChanged.delete(address)
    for (const [componentId, value] of this.hooks.seed(address))
      this.out.write(entity, componentId, ++avatar.timestamp, value)
    this.moved.add(subject)
    if (this.presences.has(address)) this.presenceChanged.add(address)
    this.onProfile(subject)
    this.spillIfFull()
  }

  onProfile = ({ address, profileVersion }: Subject): void => this.profiles?.want(address, profileVersion)

  onMove = (subject: Subject): void => {
    this.moved.add(subject)
  }

  onTeleport = (subject: Subject): void => {
    const avatar = this.avatars.get(subject)
    if (avatar) avatar.teleports++
    this.moved.add(subject)
  }

  onEmoteStart = (subject: Subject): void => this.appendEmote(subject, 'started')

  onEmoteStop = (subject: Subject, reason: 'completed' | 'cancelled'): void => this.appendEmote(subject, reason)

  onLeave = (subject: Subject): void => {
    const entity = this.avatars.get(subject)?.entity
    if (entity === undefined) return
    this.avatars.delete(subject)
    if (this.subjects.get(subject.address) === subject) this.subjects.delete(subject.address)
    this.profiles?.forget(subject.address)
    this.out.deleteEntity(entity)
    // An entity number that has used up its versions is never reused.
    if (versionOf(entity) === LAST_VERSION) return
    const place = this.free.findLastIndex((other) => numberOf(other) > numberOf(entity)) + 1
    this.free.splice(place, 0, entityId(numberOf(entity), versionOf(entity) + 1))
  }

  /** What no component tells of a player: their running emote, and their profile's version as fetched or announced. */
  statusOf(address: string): { profileVersion: number; emote: Subject['emote'] } {
    const { profileVersion = 0, emote } = this.subjects.get(address) ?? {}
    return { profileVersion: this.profiles?.cached(address)?.version ?? Math.max(0, profileVersion), emote }
  }

  setPresence(address: string, value: Uint8Array | undefined): void {
    if (compareValues(value, this.presences.get(address)) === 0) return
    if (value) this.presences.set(address, value)
    else this.presences.delete(address)
    this.presenceChanged.add(address)
  }

  setClaim(address: string, claim: Profile | undefined): void {
    if (isDeepStrictEqual(claim, this.claims.get(address))) return
    if (claim) this.claims.set(address, claim)
    else this.claims.delete(address)
    this.claimChanged.add(address)
  }

  /** Returns the changes since the last call. */
  tick(): AvatarChanges {
    if (this.claimChanged.size > 0) this.applyClaims()
    for (const [{ address }, avatar] of this.presenceChanged.size > 0 ? this.avatars : []) {
      if (this.presenceChanged.has(address))
        this.out.write(avatar.entity, Presence.componentId, ++avatar.timestamp, this.presences.get(address))
    }
    this.presenceChanged.clear()
    for (const subject of this.moved) this.putMotion(subject)
    const retained = [...this.emoted].flatMap((subject) => {
      const entity = subject.emote && this.avatars.get(subject)?.entity
      return entity ? { entity, componentId: AvatarEmoteCommand.componentId } : []
    })
    this.moved.clear()
    this.emoted.clear()
    return { pushed: [this.out.take()], retained }
  }

  close(): void {
    this.profiles?.close()
  }

  private applyClaims(): void {
    const changed = new Set(this.claimChanged)
    const now = this.clock.now()
    this.claimChanged.clear()
    for (const [{ address }, avatar] of this.avatars) {
      if (!changed.has(address) || this.profiles?.cached(address)) continue
      if (now < avatar.nextClaimAt) {
        this.claimChanged.add(address)
        continue
      }
      avatar.nextClaimAt = now + CLAIM_INTERVAL_MS
      this.dress(avatar, address, this.claims.get(address))
    }
  }

  private dress(avatar: Avatar, address: string, profile: Profile | undefined): void {
    const look = lookOf(address, profile)
    look.equipped.wearableUrns = this.hooks.clamp(address, look.equipped.wearableUrns)
    this.put(avatar, AvatarBase, look.base)
    this.put(avatar, AvatarEquippedData, look.equipped)
    this.put(avatar, AvatarShape, shapeOf(address, look))
  }

  private putMotion(subject: Subject): void {
    const avatar = this.avatars.get(subject)
    if (!avatar) return
    const { state } = subject
    const halfYaw = (state.yaw * Math.PI) / 360
    const rotation = { x: 0, y: Math.sin(halfYaw), z: 0, w: Math.cos(halfYaw) }
    this.put(avatar, Transform, { position: state.position, rotation, scale: { x: 1, y: 1, z: 1 } })
    // Destructured, since spreading `state` is several times slower.
    const { velocity, movementBlend, slideBlend, headYaw, headPitch, stateFlags, glideState, jumpCount } = state
    const { teleports } = avatar
    this.put(avatar, AvatarMotion, {
      velocity,
      movementBlend,
      slideBlend,
      headYaw,
      headPitch,
      stateFlags,
      glideState,
      jumpCount,
      teleports,
    })
  }

  /** Pulse does not say whether an emote loops, so `loop` is always false and each emote's end is appended too. */
  private appendEmote(subject: Subject, state: keyof typeof EMOTE_STATES): void {
    const avatar = this.avatars.get(subject)
    const emote = subject.emote ?? avatar?.emote
    if (!avatar || !emote) return
    avatar.emote = emote
    const command = {
      emoteUrn: emote.id,
      loop: false,
      timestamp: ++avatar.timestamp,
      // Pulse has 0 for the whole body and 1 for its upper half. Scenes get no mask for the one, and 0 for the other.
      mask: emote.mask ? emote.mask - 1 : undefined,
      state: EMOTE_STATES[state],
    }
    this.out.append(avatar.entity, AvatarEmoteCommand.componentId, encode(AvatarEmoteCommand.schema, command))
    this.emoted.add(subject)
    this.spillIfFull()
  }

  private put<T>(avatar: Avatar, { componentId, schema }: Component<T>, value: T): void {
    this.out.write(avatar.entity, componentId, ++avatar.timestamp, encode(schema, value))
  }
}
