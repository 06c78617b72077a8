import { limitFunction } from 'p-limit'
import type { Component, Unsubscribe } from '../crdt/mirror/types.js'
import type { Vector } from '../crdt/transform.js'
import { ecs } from '../scenes/components.js'
import { copyOf } from '../scenes/contract/copies.js'
import { checkKeys } from '../scenes/contract/options.js'
import { AVATARS, type SceneInfo } from '../scenes/contract/scene-info.js'
import type { RendererConnection } from './connection.js'
import type { PlayerConnection } from './player-connection.js'
import type { SceneUpdate } from './pulls.js'
import { type SceneDump, SceneView } from './scene-view.js'
import { EYES, type Viewpoint } from './simulation/camera.js'
import { Colliders } from './simulation/colliders.js'
import { Crowd } from './simulation/crowd.js'
import { Driver, type SceneModel } from './simulation/driver.js'
import { Space } from './simulation/geometry/space.js'
import { Files, Reads } from './simulation/media/files.js'
import { PlayerViewpoint } from './simulation/player-viewpoint.js'
import { type ClickOptions, Pointer } from './simulation/pointer.js'
import { joinNews, type News, NO_NEWS, StubScene } from './stub-scene.js'

export interface StubOptions {
  /** With false, the stub only watches and clicks, and leaves the simulation to another renderer. Default: true. */
  drive?: boolean
  /**
   * With false, frames go on while models and sounds are read, and those are loading meanwhile. By default a frame waits
   * for them, so that a run can be repeated.
   */
  waitsForFiles?: boolean
  /** @internal For a stub on a kernel's thread, where its work for a scene counts against that scene. */
  budget?: {
    measure<T>(scene: string, work: () => T): T
    /** A scene with a debt is not simulated, and makes up for the time later. */
    debtOf(scene: string): number
  }
}

export interface TypeOptions {
  /** Whether Enter is pressed after the text. Default: true. */
  submit?: boolean
}

export interface SceneChange {
  scene: string
  /** The scene's state was replaced, so discard all that was known of it. */
  reset: boolean
  /** The entities that gained, changed or lost a last-writer-wins component. */
  entities: ReadonlySet<number>
}

/** A renderer without graphics. It keeps one CRDT for each scene, and answers what scenes wait for. */
export interface RendererStub {
  /**
   * One frame, `dt` seconds after the last: pulls, simulates, pushes. Resolves to whether anything came, went or is
   * still under way.
   */
  update(dt: number): Promise<boolean>
  /** A view that follows the scene of this name, through reloads too. */
  scene(name: string): SceneView
  /** Presses and releases a button on an entity. The events are pushed with the next frame. */
  click(scene: string, entity: number, options?: ClickOptions): void
  /** Replaces the text of a `UiInput`, with the next frame. */
  type(scene: string, entity: number, text: string, options?: TypeOptions): void
  /** Chooses an option of a `UiDropdown`, with the next frame. */
  select(scene: string, entity: number, index: number): void
  /** Sets the canvas and the camera: a player's own, or those of the scenes that this stub drives. */
  setViewpoint(viewpoint: Viewpoint): void
  /** Calls back at the end of a frame for each scene that changed in it, by a pull or by the simulation. */
  onChange(listener: (change: SceneChange) => void): Unsubscribe
  /** Every scene's CRDT as plain data, by name. */
  dump(): Record<string, SceneDump>
}

interface RenderedScene extends SceneModel {
  readonly pointer: Pointer
  readonly playerViewpoint: PlayerViewpoint | undefined
  driver: Driver | undefined
  /** What has happened since the driver's last frame, while it has to skip them. */
  skipped?: { news: News; dt: number }
}

export function createRendererStub(connection: RendererConnection, { drive }?: StubOptions): RendererStub
export function createRendererStub(connection: RendererConnection, options: StubOptions = {}): RendererStub {
  const { drive = true, waitsForFiles = true, budget } = options
  const scenes = new Map<string, RenderedScene>()
  const listeners = new Set<(change: SceneChange) => void>()
  const player = 'address' in connection ? (connection as PlayerConnection) : undefined
  const crowd = new Crowd(() => scenes.get(AVATARS)?.scene)
  const reads = new Reads(connection)
  let viewpoint: Viewpoint = {}

  function createRendered(info: SceneInfo): RenderedScene {
    const scene = new StubScene(info, !!player)
    const space = new Space(scene, crowd)
    const files = new Files(scene, reads)
    const colliders = new Colliders(scene, space, files, crowd)
    const eyesAt = ({ x, y, z }: Vector): Vector => viewpoint.camera?.position ?? { x, y: y + EYES[1], z }
    const pointer = new Pointer(scene, space, colliders, player && (() => eyesAt(player.position)))
    const playerViewpoint = player && info.name !== AVATARS ? new PlayerViewpoint(scene) : undefined
    return { scene, space, files, colliders, pointer, playerViewpoint, driver: undefined }
  }

  function renderedNamed(name: string): RenderedScene {
    const rendered = scenes.get(name)
    if (!rendered) throw new Error(`The renderer has no scene "${name}". It has: ${[...scenes.keys()].join(', ')}.`)
    return rendered
  }

  /** The scene in which an entity is a UI control of the given kind. */
  function sceneOfControl(name: string, entity: number, control: Component): StubScene {
    const { scene } = renderedNamed(name)
    if (scene.read(entity, control)) return scene
    throw new Error(`"${name}" renders no ${control.componentName} on entity ${entity}.`)
  }

  /** As in explorers, only the rays of a scene without parcels meet other scenes. */
  function collidersBeyond({ name, parcels }: SceneInfo): Colliders[] {
    if (parcels.length > 0) return []
    const own = copyOf(name)?.player
    const isBeside = (other: string): boolean =>
      other !== name && other !== AVATARS && (copyOf(other)?.player ?? own) === own
    return [...scenes].flatMap(([other, { colliders }]) => (isBeside(other) ? colliders : []))
  }

  function simulate(info: SceneInfo, news: News, dt: number): boolean {
    const { name, loaded } = info
    const rendered = renderedNamed(name)
    if (!drive || !loaded || !connection.mayDrive(name)) {
      rendered.driver = undefined
      return false
    }
    const { skipped } = rendered
    const due = skipped ? { news: joinNews(skipped.news, news), dt: skipped.dt + dt } : { news, dt }
    rendered.skipped = budget?.debtOf(name) ? due : undefined
    if (rendered.skipped) return true
    rendered.driver ??= new Driver(rendered, crowd, () => collidersBeyond(info))
    return rendered.driver.update(due.news, due.dt, viewpoint)
  }

  function forget(name: string): void {
    scenes.get(name)?.files.close()
    scenes.delete(name)
  }

  function receive(info: SceneInfo, update: SceneUpdate | undefined): News {
    if (update?.reset) {
      forget(info.name)
      scenes.set(info.name, createRendered(info))
    }
    return update ? renderedNamed(info.name).scene.receive(update.bytes) : NO_NEWS
  }

  /** Returns whether anything came or went. */
  async function send({ name }: SceneInfo, update: SceneUpdate | undefined, news: News): Promise<boolean> {
    const { scene } = renderedNamed(name)
    const [unsent, warnings] = [scene.takeUnsent(), scene.takeWarnings()]
    if (!update && unsent.length === 0 && warnings.length === 0) return false

    const written = scene.takeNews()
    if (listeners.size > 0) {
      const entities = new Set([...news.values(), ...written.values()].flatMap((some) => [...some]))
      for (const listener of listeners) listener({ scene: name, reset: update?.reset ?? false, entities })
    }
    if (unsent.length > 0) await connection.push(name, unsent)
    if (warnings.length > 0) await connection.warn?.(name, warnings)
    return true
  }

  async function frame(dt: number): Promise<boolean> {
    if (!(dt >= 0 && Number.isFinite(dt))) throw new RangeError(`update() takes the seconds since the last, not ${dt}.`)
    const updates = new Map((await connection.pull()).map((update) => [update.scene, update]))
    const infos = connection.scenes
    const names = new Set(infos.map(({ name }) => name))
    for (const name of scenes.keys()) if (!names.has(name)) forget(name)

    // Every scene gets its turn before a failure is passed on, since what was pulled does not come again.
    const failures: unknown[] = []
    const fail = (error: unknown): undefined => void failures.push(error)
    const forEach = <T>(work: (info: SceneInfo, index: number) => T): (T | undefined)[] =>
      infos.map((info, index) => {
        try {
          return budget ? budget.measure(info.name, () => work(info, index)) : work(info, index)
        } catch (error) {
          return fail(error)
        }
      })

    // All scenes are brought up to date first, since one's rays and areas can meet another's entities.
    const news = forEach((info) => receive(info, updates.get(info.name)))
    const clicking = forEach(({ name, loaded }) => {
      const { playerViewpoint, pointer } = renderedNamed(name)
      if (loaded) playerViewpoint?.update(viewpoint, dt)
      return pointer.update(dt)
    })
    let simulating = forEach((info, index) => simulate(info, news[index] ?? NO_NEWS, dt))
    while (waitsForFiles && reads.isBusy && failures.length === 0) {
      await reads.finish().catch(fail)
      simulating = forEach((info) => simulate(info, NO_NEWS, 0))
    }
    const sends = forEach((info, index) => send(info, updates.get(info.name), news[index] ?? NO_NEWS).catch(fail))
    const sent = await Promise.all(sends)
    if (failures.length > 0) throw failures[0]
    return [clicking, simulating, sent].some((flags) => flags.includes(true))
  }

  const view = (name: string): SceneView => new SceneView(() => renderedNamed(name).scene.engine)

  return {
    update: limitFunction(frame, { concurrency: 1 }),
    scene: view,
    click: (scene, entity, options = {}) => renderedNamed(scene).pointer.add(entity, options),
    type(name, entity, value, options = {}) {
      checkKeys('type()', options, ['submit'])
      if (typeof value !== 'string') throw new TypeError(`type() takes a text, not ${value}.`)
      const result = { value, isSubmit: options.submit ?? true }
      sceneOfControl(name, entity, ecs.UiInput).put(entity, ecs.UiInputResult, result, { always: true })
    },
    select(name, entity, value) {
      if (!Number.isInteger(value)) throw new TypeError(`select() takes the index of an option, not ${value}.`)
      sceneOfControl(name, entity, ecs.UiDropdown).put(entity, ecs.UiDropdownResult, { value }, { always: true })
    },
    setViewpoint(next) {
      viewpoint = structuredClone(next)
    },
    onChange(listener) {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
    dump: () => Object.fromEntries([...scenes.keys()].sort().map((name) => [name, view(name).dump()])),
  }
}
