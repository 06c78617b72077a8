import type { PlayerUpdate } from '../../../proto/generated/scenelink/player.js'
import type {
  FindFilesRequest,
  FindFilesResponse,
  PullResponse,
  PushRequest,
  ReadFileRequest,
  ReadFileResponse,
} from '../../../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { WorldAccess } from '../../players/port/logins.js'
import type { Session } from '../../renderer/service.js'
import { UNLOADED } from '../../renderer/session.js'
import type { Home, Peer } from '../peer.js'
import { type Attachment, type LocalSession, mergeUpdates, openSession } from './attachment.js'
import type { View } from './view.js'

/** One renderer's or player's connection to the whole world: a session on this kernel, and a view on each other. */
export class WorldSession implements Session, WorldAccess {
  onReplaced: (() => void) | undefined
  readonly ready: Promise<unknown>
  private readonly here: LocalSession
  private readonly views = new Map<Peer, View>()
  /** The view that supplies each remote scene. While two kernels list a name, the current view keeps supplying it. */
  private sources = new Map<string, View>()
  private listed: SceneInfo[] = []

  constructor(
    private readonly home: Home,
    private readonly request: Attachment,
    peers: Iterable<Peer>,
    private readonly onClose: () => void,
  ) {
    const { directory } = home
    this.here = openSession(
      home,
      request,
      ({ name }) => !directory.holderOf(name) && !this.sources.get(name)?.scenes.has(name),
    )
    this.here.onReplaced = () => this.onReplaced?.()
    this.ready = Promise.all([...peers].map((peer) => this.add(peer)))
  }

  add(peer: Peer): Promise<unknown> {
    const view = peer.openView(this.request)
    this.views.set(peer, view)
    return view.ready
  }

  remove(peer: Peer): void {
    this.views.get(peer)?.scenes.clear()
    this.views.delete(peer)
  }

  update(update: PlayerUpdate): void {
    // A kernel that is met later is given the player as they are then.
    if (this.request.$case === 'attachPlayer')
      this.request.attachPlayer.state = mergeUpdates(this.request.attachPlayer.state, update)
    this.here.update?.(update)
    for (const view of this.views.values()) void view.update(update)
  }

  /** Only this kernel's scenes come with patches, since a view merges what its reader has yet to pull. */
  pull(takesPatches?: boolean): PullResponse {
    const { updates, drivable, actions } = this.here.pull(takesPatches)
    const scenes = [...this.here.scenes]
    const own = new Set(scenes.map(({ name }) => name))
    const former = this.sources
    this.sources = new Map()
    for (const view of this.views.values()) {
      actions.push(...view.actions.splice(0))
      for (const [name, { info }] of view.scenes) {
        const holder = former.get(name)?.scenes.has(name) ? former.get(name) : view
        if (own.has(name) || this.sources.has(name) || holder !== view) continue
        this.sources.set(name, view)
        scenes.push(info)
        const update = view.pull(name)
        if (update) updates.push(update)
        if (view.drivable.has(name)) drivable.push(name)
      }
    }
    const isSame = scenes.length === this.listed.length && scenes.every((info, at) => info === this.listed[at])
    this.listed = scenes
    return { scenes: isSame && !updates.some(({ reset }) => reset) ? [] : scenes, updates, drivable, actions }
  }

  push(request: PushRequest): string[] | Promise<string[]> {
    const scene = request.scene.normalize()
    const view = this.sources.get(scene)
    if (!view) return this.here.push(request)
    return view.scenes.has(scene) ? view.push({ ...request, scene }) : [UNLOADED]
  }

  readFile(readFile: ReadFileRequest): Promise<ReadFileResponse> {
    return this.viewOf(readFile.scene)?.call({ $case: 'readFile', readFile }) ?? this.here.readFile(readFile)
  }

  findFiles(findFiles: FindFilesRequest): Promise<FindFilesResponse> {
    const nowhere = { found: findFiles.paths.map(() => false) }
    const far = this.viewOf(findFiles.scene)?.call({ $case: 'findFiles', findFiles })
    return far?.catch(() => nowhere) ?? this.here.findFiles(findFiles)
  }

  close(): void {
    this.here.close()
    for (const [peer, view] of this.views) peer.closeView(view)
    this.views.clear()
    this.onClose()
  }

  /** The view of a remote scene. It falls back on the directory, since a renderer may read files before it pulls. */
  private viewOf(scene: string): View | undefined {
    const name = scene.normalize()
    return this.sources.get(name) ?? this.views.get(this.home.directory.holderOf(name)?.kernel as Peer)
  }
}
