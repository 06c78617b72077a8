import { CAMERA_ENTITY, formatEntity, LAST_NUMBER } from '../../crdt/entity.js'
import { Filter } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import type {
  AttachRequest,
  FindFilesRequest,
  FindFilesResponse,
  PullResponse,
  PushRequest,
  ReadFileRequest,
  ReadFileResponse,
  SceneUpdate,
} from '../../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { AvatarMotion, CORE_IDS, ecs, Presence } from '../../scenes/components.js'
import { LAST_CORE_COMPONENT } from '../../scenes/contract/link.js'
import type { Scene } from '../world/scene.js'
import { type Conflict, conflictOfRenderer, settle } from '../world/tween-conflicts.js'
import type { World } from '../world/world.js'
import type { Write, Writer } from '../writes.js'
import { isPointerEvent, stamped } from './stamps.js'

const RENDERED_IDS = [...CORE_IDS, AvatarMotion.componentId, Presence.componentId]
const RENDERING = new Filter([{ from: 0, to: LAST_NUMBER, componentIds: RENDERED_IDS }])
const REASONS_RETURNED = 100
const WARNINGS_TAKEN = 100
export const UNLOADED = 'the scene has been unloaded'
export const NOT_PULLED = 'this renderer has not pulled the scene since it was loaded'
const NOT_DRIVING = 'another renderer drives this scene, so only pointer events are taken'

/** One renderer's connection: a subscription to each scene, and its right to write to them. */
export class RendererSession {
  /** The scenes of the latest pull. The array is replaced when they change, so callers compare it by identity. */
  scenes: SceneInfo[] = []
  private readonly subscriptions = new Map<string, { scene: Scene; subscription: Subscription; pulledAt: number }>()
  private listed = ''
  /** The scenes that the latest pull listed as drivable by this renderer. */
  private offered = new Set<Scene>()

  /** All sessions share `drivers`: by scene name, the one renderer that may write more than pointer events. */
  constructor(
    private readonly world: World,
    private readonly drivers: Map<string, RendererSession>,
    private readonly source: number,
    private readonly options: AttachRequest,
    private readonly shows: (scene: Scene) => boolean,
  ) {}

  pull(): PullResponse {
    const scenes = this.world.everyScene.filter((scene) => (this.options.copies || !scene.player) && this.shows(scene))
    for (const name of this.subscriptions.keys()) {
      const scene = this.world.find(name)
      if (!scene || scene.isAsleep || !this.shows(scene)) this.subscriptions.delete(name)
      if (!scene) this.drivers.delete(name)
    }
    if (this.options.player) for (const scene of scenes) this.claim(scene)

    const updates = scenes.flatMap((scene) => this.updateOf(scene) ?? [])
    const listed = scenes.map(({ info, stopped }) => `${info.id} ${stopped === undefined}`).join()
    const isListNew = listed !== this.listed || updates.some(({ reset }) => reset)
    this.listed = listed
    this.offered = new Set(scenes.filter((scene) => this.mayDrive(scene)))
    if (isListNew) this.scenes = scenes.map(({ info, stopped }) => ({ ...info, loaded: stopped === undefined }))
    return {
      scenes: isListNew ? this.scenes : [],
      updates,
      drivable: [...this.offered].map(({ name }) => name),
      actions: [],
    }
  }

  /** Writes the renderer's messages to a scene, and returns the reasons for those that were dropped. */
  push({ scene: name, data, warnings }: PushRequest): string[] {
    if (this.options.onlyWatches) return ['this renderer may only watch']
    if (this.subscriptions.has(name) && (this.world.find(name)?.isAsleep ?? true)) return [UNLOADED]
    const scene = this.world.sceneNamed(name)
    if (!scene.hosted) return ['the avatar scene is written by Pulse alone']
    // Writes that were made before the scene reloaded would land on other entities.
    const held = this.subscriptions.get(scene.name)
    if (held?.scene !== scene) return [NOT_PULLED]
    const { logLineLength } = this.world.settings.limits
    if (this.mayDrive(scene))
      for (const line of warnings?.lines.slice(0, WARNINGS_TAKEN) ?? []) scene.warn(line.slice(0, logLineLength))

    const conflicts: Conflict[] = []
    const dropped: string[] = []
    const writer: Writer = {
      principal: { kind: 'renderer', name: String(this.source) },
      source: this.source,
      rightsError: (write) => this.rightsError(scene, write),
      onRefused: ({ check, reason }) => {
        if (dropped.length < REASONS_RETURNED) dropped.push(reason)
        // The refused value would beat later ones in the renderer's own CRDT, so the next pull sends a new snapshot.
        if (check === 'timestamp' || (reason === NOT_DRIVING && this.offered.has(scene)))
          this.subscriptions.delete(scene.name)
      },
      route: (write, commit) => {
        if (!isPointerEvent(write)) this.claim(scene)
        const conflict = conflictOfRenderer(scene.store, write, this.source, held.pulledAt)
        if (conflict) conflicts.push(conflict)
        if (write.componentId === ecs.TriggerAreaResult.componentId) scene.visitors.triggers.add(write, commit)
        else commit(stamped(scene, write))
      },
    }
    scene.gate.admit(writer, data)
    settle(scene.store, scene.gate, conflicts)
    return dropped
  }

  async readFile({ scene, path, summary }: ReadFileRequest): Promise<ReadFileResponse> {
    if (summary !== undefined) {
      // An empty summary says that the file was not found, which holds for a scene that has just been unloaded.
      const content = await this.world.find(scene.normalize())?.summaries.read(path, summary)
      return { content: content ?? new Uint8Array(), hasMore: false }
    }
    return { content: await this.world.sceneNamed(scene).files.readAsset(path), hasMore: false }
  }

  async findFiles({ scene, paths }: FindFilesRequest): Promise<FindFilesResponse> {
    return { found: (await this.world.find(scene.normalize())?.files.find(paths, false)) ?? paths.map(() => false) }
  }

  close(): void {
    for (const [name, driver] of this.drivers) {
      if (driver !== this) continue
      this.drivers.delete(name)
      this.world.find(name)?.visitors.triggers.changeDriver()
      this.world.find(name)?.inbox?.playAs(undefined)
    }
  }

  private updateOf(scene: Scene): SceneUpdate | undefined {
    let held = this.subscriptions.get(scene.name)
    if (held?.scene !== scene) {
      held = { scene, subscription: new Subscription(scene.store, RENDERING, this.source), pulledAt: 0 }
      this.subscriptions.set(scene.name, held)
    }
    held.pulledAt = scene.store.head
    const batch = held.subscription.pull()
    return batch && { scene: scene.name, reset: batch.reset, data: batch.bytes, missedEvents: batch.missedEvents }
  }

  private rightsError(scene: Scene, write: Write): string | undefined {
    const { entity, componentId } = write
    if (componentId === 0 || componentId > LAST_CORE_COMPONENT)
      return `component ${componentId} is not a core component`
    if (entity > CAMERA_ENTITY && !scene.store.isAlive(entity)) return `the scene has no entity ${formatEntity(entity)}`
    return isPointerEvent(write) || this.mayDrive(scene) ? undefined : NOT_DRIVING
  }

  private mayDrive({ name, hosted }: Scene): boolean {
    if (this.options.onlyWatches) return false
    const driver = this.drivers.get(name)
    return !!hosted && (!driver || driver === this || (driver.options.standby && !this.options.standby))
  }

  private claim(scene: Scene): void {
    if (!this.mayDrive(scene)) return
    if (this.drivers.get(scene.name) !== this) scene.visitors.triggers.changeDriver()
    this.drivers.set(scene.name, this)
    scene.inbox?.playAs(this.options.player.toLowerCase() || undefined)
  }
}
