import type { Transport } from '@dcl/rpc'
import type { Unsubscribe } from '../crdt/mirror/types.js'
import type { Vector } from '../crdt/transform.js'
import type { PlayerUpdate, Pose } from '../proto/generated/scenelink/player.js'
import type { PullResponse, PlayerAction as WireAction } from '../proto/generated/scenelink/renderer.js'
import type { Identity } from '../pulse/client/identity.js'
import type { Motion } from '../pulse/protocol/state.js'
import { checkKeys } from '../scenes/contract/options.js'
import { poseError, presenceError } from '../scenes/contract/player-state.js'
import type { PresenceValue } from '../scenes/contract/players.js'
import { type SceneInfo, sceneInfoOf } from '../scenes/contract/scene-info.js'
import { TALK } from '../scenes/contract/talk.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import type { RendererConnection } from './connection.js'
import { PlayerError, PlayerLine } from './player-line.js'
import { ClientMirrors } from './player-mirrors.js'
import { JoinedTalk, type PlayerTalk } from './player-talk.js'
import { findInBatches, type SceneUpdate, updatesOf } from './pulls.js'

export interface PlayerOptions {
  /** The wallet to prove. `createIdentity()` of `scenelink/pulse` makes one. */
  identity: Identity
  /** In world metres. Default: the middle of the base parcel of the world's first scene. */
  position?: Vector
  /** A little JSON that every scene and player can read, such as a name and a colour. */
  presence?: PresenceValue
  /** For a kernel whose Pulse wants a ticket from its lobby. */
  ticket?: string
  /**
   * The kernel sends each frame as it is made, and `pull` hands over what has arrived. That costs the kernel least, and
   * saves a round trip. Default: false, so that `pull` asks the kernel, and gives all that has happened up to then.
   */
  stream?: boolean
}

/** Something that a scene has asked of this player's client. */
export interface PlayerAction {
  scene: string
  /** A function of `~system/RestrictedActions`, or `kick`. */
  name: string
  /** That function's argument. For `kick` it is `{ reason, seconds }`. */
  // biome-ignore lint/suspicious/noExplicitAny: a client knows the arguments of the actions that it carries out.
  args: any
}

export interface PlayerConnection extends RendererConnection {
  /** The proven wallet, in lower case. */
  readonly address: string
  /** In world metres. `movePlayerTo` changes it too. */
  readonly position: Readonly<Vector>
  /** Where the kernel of the latest login starts its players. */
  readonly start: Readonly<Vector> | undefined
  /** Why the connection has ended for good, if the kernel has ended it. */
  readonly error: PlayerError | undefined
  /** Call it as often as you like: the latest motion is sent, 20 times a second at most. `yaw` stays if left out. */
  move(to: Vector | Motion): void
  /** A jump that nobody smooths. */
  teleport(position: Vector): void
  /** Replaces the player's `Presence`, or with `null` removes it. */
  setPresence(presence: PresenceValue | null): void
  /** Actions arrive with `pull`. */
  onAction(listener: (action: PlayerAction) => void): Unsubscribe
  /** A mirror of what a scene shares with `'@players'`. Each `pull` is one tick of it. */
  requestEntities(options: RequestOptions): Promise<Mirror>
  /** Joins a scene's chat and call, until the result's `leave()`. Its news arrive with `pull`. */
  joinTalk(scene: string): PlayerTalk
}

/** The address of a players' port, or a kernel in this process. */
export type PlayersAddress = string | { openPlayerTransport(): Transport }

const UPDATE_MS = 50
/** After this long without a frame, a streaming `pull` asks the kernel, and so notices one that does not answer. */
const QUIET_MS = 1000
const PATHS_PER_CALL = 64
const DEFAULT_POSITION = { x: 8, y: 0, z: 8 }

/** Logs in as a player. The result is a renderer's connection, which never drives a scene. */
export async function connectAsPlayer(kernel: PlayersAddress, options: PlayerOptions): Promise<PlayerConnection> {
  checkKeys('connectAsPlayer()', options, ['identity', 'position', 'presence', 'ticket', 'stream'])
  const { identity, ticket } = options
  if (typeof identity?.signHandshake !== 'function')
    throw new TypeError('connectAsPlayer() needs an "identity". Make one with createIdentity() of scenelink/pulse.')
  let pose = poseOf(options.position ?? DEFAULT_POSITION, { yaw: 0, teleports: 0 })
  let presence = options.presence ? JSON.stringify(options.presence) : ''
  let start: Vector | undefined
  const logIn = (resumes: string): Promise<PlayerLine> =>
    PlayerLine.open(kernel, identity, (given) => {
      start = given
      if (start && !resumes && !options.position) pose = poseOf(start, pose)
      return { state: { pose, presence }, resumes, ticket }
    })

  let line = await logIn('')
  let reconnecting: Promise<PlayerLine> | undefined
  let refusal: PlayerError | undefined
  let isClosed = false
  let scenes: SceneInfo[] = []
  // The first pull is made so that `scenes` is known at once. It stays with the line until `pull` hands it over.
  const first = await line.call('pull', {})
  /** What a lost line had received. Its actions still count. */
  const leftOver: PullResponse[] = []
  let hasPulled: PlayerLine | undefined
  let unsent: PlayerUpdate | undefined
  let timer: ReturnType<typeof setTimeout> | undefined
  const listeners = new Set<(action: PlayerAction) => void>()
  const mirrors = new ClientMirrors(typeof kernel === 'string' ? new URL(kernel).host : 'this process')
  const talks = new Map<string, JoinedTalk>()
  scenes = first.scenes.map(sceneInfoOf)

  function finalError(): PlayerError | undefined {
    return refusal ?? (line.goodbye?.isFinal ? line.goodbye : undefined)
  }

  /** The line to use, after a new login if the last one was lost. The kernel then resets every scene. */
  async function current(): Promise<PlayerLine> {
    if (!isClosed && !line.isOpen && !finalError()) {
      mirrors.onLoss()
      for (const talk of talks.values()) talk.onLoss()
      leftOver.push(...line.takePulls())
      reconnecting ??= logIn(line.welcome.session).finally(() => {
        reconnecting = undefined
      })
      line = await reconnecting.catch((error) => {
        if (error instanceof PlayerError && error.isFinal) refusal = error
        throw error
      })
      if (isClosed) line.leave()
    }
    if (isClosed) throw new Error('This player connection is closed.')
    const error = finalError()
    if (error) throw error
    flush()
    return line
  }

  function flush(): void {
    if (!unsent || !line.isOpen) return
    line.send({ $case: 'update', update: unsent })
    unsent = undefined
  }

  /** The first update of a while leaves at once, and later ones with the next request or when the timer ends. */
  function update(fields: Partial<PlayerUpdate>): void {
    unsent = { pose: undefined, ...unsent, ...fields }
    if (timer || isClosed) return
    flush()
    timer = setTimeout(() => {
      timer = undefined
      if (unsent && line.isOpen) update({})
    }, UPDATE_MS)
  }

  function move(to: Vector | Motion, teleports = pose.teleports): void {
    pose = poseOf(to, { yaw: pose.yaw, teleports })
    update({ pose })
  }

  function perform({ scene, name, json }: WireAction, origins: readonly SceneInfo[]): void {
    const action: PlayerAction = { scene, name, args: JSON.parse(json) }
    if (name === TALK) {
      talks.get(scene)?.receive(action.args)
      return
    }
    const origin = origins.find((it) => it.name === scene)?.origin
    if (name === 'movePlayerTo' && origin) move(destinationOf(action.args, origin), pose.teleports + 1)
    for (const listener of listeners) {
      // What a listener throws must not cost the caller the updates of this pull.
      new Promise((resolve) => resolve(listener(action))).catch((error) => console.error(error))
    }
  }

  async function pull(): Promise<SceneUpdate[]> {
    const from = await current()
    mirrors.flush(from)
    if (!options.stream || from !== hasPulled || performance.now() - from.heardAt > QUIET_MS)
      await from.call('pull', {})
    const pulls = [...leftOver.splice(0), ...from.takePulls()]
    hasPulled = from
    if (options.stream) from.stream()
    const before = scenes
    scenes = pulls.findLast((it) => it.scenes.length > 0)?.scenes.map(sceneInfoOf) ?? scenes
    for (const action of pulls.flatMap(({ actions }) => actions)) perform(action, [...scenes, ...before])
    const updates = updatesOf(pulls, scenes)
    for (const [name, talk] of talks) {
      if (!scenes.some((scene) => scene.name === name)) talk.onLoss()
      else if (updates.some(({ scene, reset }) => reset && scene === name)) talk.join()
    }
    mirrors.tick(from)
    return updates
  }

  async function readFile(scene: string, path: string): Promise<Uint8Array> {
    const pieces: Uint8Array<ArrayBuffer>[] = []
    for (let offset = 0, hasMore = true; hasMore; ) {
      const piece = await (await current()).call('readFile', { scene, path, offset })
      pieces.push(piece.content as Uint8Array<ArrayBuffer>)
      offset += piece.content.length
      hasMore = piece.hasMore
    }
    return new Uint8Array(await new Blob(pieces).arrayBuffer())
  }

  return {
    address: identity.address,
    get scenes() {
      return scenes
    },
    get position() {
      return pose.position as Vector
    },
    get start() {
      return start
    },
    get error() {
      return finalError()
    },
    mayDrive: () => false,
    pull,
    push: async (scene, data) => (await (await current()).call('push', { scene, data })).dropped,
    readFile,
    findFiles: (scene, all) =>
      findInBatches(all, PATHS_PER_CALL, async (paths) => (await current()).call('findFiles', { scene, paths })),
    move: (to) => move(to),
    teleport: (position) => move(position, pose.teleports + 1),
    setPresence(value) {
      const json = value === null ? '' : (JSON.stringify(value) ?? 'undefined')
      const error = json && presenceError(json, line.welcome.presenceBytes)
      if (error) throw new RangeError(error)
      presence = json
      update({ presence })
    },
    onAction(listener) {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
    requestEntities: (request) => mirrors.request(request),
    joinTalk(name) {
      const scene = name.normalize()
      const talk =
        talks.get(scene) ??
        new JoinedTalk(
          async (request, data = new Uint8Array()) =>
            (await (await current()).call('push', { scene, data, talk: JSON.stringify(request) })).dropped[0],
          () => talks.delete(scene),
        )
      if (!talks.has(scene) && hasPulled && scenes.some((it) => it.name === scene)) talk.join()
      talks.set(scene, talk)
      return talk
    },
    close() {
      mirrors.close()
      for (const talk of talks.values()) talk.onLoss()
      isClosed = true
      clearTimeout(timer)
      line.leave()
    },
  }
}

function poseOf(to: Vector | Motion, kept: Pick<Pose, 'yaw' | 'teleports'>): Pose {
  const motion: Motion = to && 'position' in to ? to : { position: to }
  const { position, velocity, yaw = kept.yaw, movementBlend = 0, stateFlags } = motion
  const copy = (point?: Vector): Vector | undefined => point && { x: point.x, y: point.y, z: point.z }
  const pose = { ...kept, position: copy(position), velocity: copy(velocity), yaw, movementBlend, stateFlags }
  const error = poseError(pose)
  if (error) throw new RangeError(error)
  return pose
}

/** Where `movePlayerTo` puts a player in the world, facing its target if it has one. */
function destinationOf(args: Record<string, Vector | undefined>, origin: Vector): Motion {
  const to = args.newRelativePosition as Vector
  const target = args.avatarTarget ?? args.cameraTarget
  const yaw = target && (Math.atan2(target.x - to.x, target.z - to.z) * 180) / Math.PI
  return { position: { x: origin.x + to.x, y: origin.y + to.y, z: origin.z + to.z }, yaw }
}
