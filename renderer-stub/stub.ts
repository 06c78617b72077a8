import { limitFunction } from 'p-limit'
import type { Component, Unsubscribe } from '../crdt/mirror/types.js'
import type { Vector } from '../crdt/transform.js'
import { ecs } from '../scenes/components.js'
import { checkKeys } from '../scenes/contract/options.js'
import { AVATARS, type SceneInfo } from '../scenes/contract/scene-info.js'
import type { RendererConnection } from './connection.js'
import type { PlayerConnection } from './player-connection.js'
import type { SceneUpdate } from './pulls.js'
import { type SceneDump, SceneView } from './scene-view.js'
import { EYES, type Viewpoint } from './simulation/camera.js'
import { Driver } from './simulation/driver.js'
import { PlayerViewpoint } from './simulation/player-viewpoint.js'
import { type ClickOptions, Pointer } from './simulation/pointer.js'
import { Space } from './simulation/space.js'
import { joinNews, type News, NO_NEWS, StubScene } from './stub-scene.js'

export interface StubOptions {
  /** With false, the stub only watches and clicks, and leaves the simulation to another renderer. Default: true. */
  drive?: boolean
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

interface RenderedScene {
  readonly scene: StubScene
  readonly space: Space
  readonly pointer: Pointer
  readonly playerViewpoint: PlayerViewpoint | undefined
  driver: Driver | undefined
  /** What has happened since the driver's last frame, while it has to skip them. */
  skipped?: { news: News; dt: number }
}

export function createRendererStub(
  connection: RendererConnection,
  { drive = true, budget }: StubOptions = {},
): RendererStub {
  const scenes = new Map<string, RenderedScene>()
  const listeners = new Set<(change: SceneChange) => void>()
  const player = 'address' in connection ? (connection as PlayerConnection) : undefined
  let viewpoint: Viewpoint = {}

  function createRendered(info: SceneInfo): RenderedScene {
    const scene = new StubScene(info, !!player)
    const space = new Space(scene)
    const eyesAt = ({ x, y, z }: Vector): Vector => viewpoint.camera?.position ?? { x, y: y + EYES[1], z }
    const pointer = new Pointer(scene, space, player && (() => eyesAt(player.position)))
    const playerViewpoint = player && info.name !== AVATARS ? new PlayerViewpoint(scene) : undefined
    return { scene, space, pointer, playerViewpoint, driver: undefined }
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

  async function simulate(
    rendered: RenderedScene,
    { name, loaded }: SceneInfo,
    news: News,
    dt: number,
  ): Promise<boolean> {
    if (!drive || !loaded || !connection.mayDrive(name)) {
      rendered.driver = undefined
      return false
    }
    const { skipped } = rendered
    const due = skipped ? { news: joinNews(skipped.news, news), dt: skipped.dt + dt } : { news, dt }
    rendered.skipped = budget?.debtOf(name) ? due : undefined
    if (rendered.skipped) return true
    if (rendered.driver) return rendered.driver.update(due.news, due.dt, viewpoint)
    rendered.driver = new Driver(rendered.scene, rendered.space, (paths) => connection.findFiles(name, paths))
    // A new driver has read the whole state, which includes this frame's changes.
    return rendered.driver.update(NO_NEWS, dt, viewpoint)
  }

  async function runScene(info: SceneInfo, update: SceneUpdate | undefined, dt: number): Promise<boolean> {
    const { name } = info
    if (update?.reset) scenes.set(name, createRendered(info))
    const rendered = renderedNamed(name)
    const news = update ? rendered.scene.receive(update.bytes) : NO_NEWS
    if (info.loaded) rendered.playerViewpoint?.update(viewpoint, dt)
    const isClicking = rendered.pointer.update(dt)
    const isSimulating = await simulate(rendered, info, news, dt)
    const unsent = rendered.scene.takeUnsent()
    if (!update && unsent.length === 0) return isClicking || isSimulating

    const written = rendered.scene.takeNews()
    if (listeners.size > 0) {
      const entities = new Set([...news.values(), ...written.values()].flatMap((some) => [...some]))
      for (const listener of listeners) listener({ scene: name, reset: update?.reset ?? false, entities })
    }
    if (unsent.length > 0) await connection.push(name, unsent)
    return true
  }

  async function frame(dt: number): Promise<boolean> {
    if (!(dt >= 0 && Number.isFinite(dt))) throw new RangeError(`update() takes the seconds since the last, not ${dt}.`)
    const updates = new Map((await connection.pull()).map((update) => [update.scene, update]))
    const names = new Set(connection.scenes.map(({ name }) => name))
    for (const name of scenes.keys()) if (!names.has(name)) scenes.delete(name)
    // Every scene gets its turn before a failure is passed on, since what was pulled does not come again.
    const runs = connection.scenes.map((info) => {
      const run = (): Promise<boolean> => runScene(info, updates.get(info.name), dt)
      return budget ? budget.measure(info.name, run) : run()
    })
    await Promise.allSettled(runs)
    return (await Promise.all(runs)).includes(true)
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
