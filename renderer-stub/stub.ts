import type { Unsubscribe } from '../crdt/mirror/types.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'
import type { RendererConnection, SceneUpdate } from './connection.js'
import { type SceneDump, SceneView } from './scene-view.js'
import type { Viewpoint } from './simulation/camera.js'
import { Driver } from './simulation/driver.js'
import { type ClickOptions, Pointer } from './simulation/pointer.js'
import { Space } from './simulation/space.js'
import { type News, NO_NEWS, StubScene } from './stub-scene.js'

export interface StubOptions {
  /** With false, it only watches and clicks, and leaves the simulation to another renderer. Default: true. */
  drive?: boolean
}

export interface SceneChange {
  scene: string
  /** Whatever was known of this scene is void. */
  reset: boolean
  /** Those that gained, changed or lost a last-writer-wins component. */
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
  /** Presses and releases a button on an entity. It goes out with the next frame. */
  click(scene: string, entity: number, options?: ClickOptions): void
  /** Sets the canvas and the camera of the scenes that it drives. */
  setViewpoint(viewpoint: Viewpoint): void
  /** Calls back at the end of a frame for each scene that changed in it, by a pull or by the simulation. */
  onChange(listener: (change: SceneChange) => void): Unsubscribe
  /** Every scene's CRDT as plain data, by name. */
  dump(): Record<string, SceneDump>
}

interface Stage {
  readonly scene: StubScene
  readonly space: Space
  readonly pointer: Pointer
  driver: Driver | undefined
}

function stageFor(info: SceneInfo): Stage {
  const scene = new StubScene(info)
  const space = new Space(scene)
  return { scene, space, pointer: new Pointer(scene, space), driver: undefined }
}

export function createRendererStub(connection: RendererConnection, { drive = true }: StubOptions = {}): RendererStub {
  const stages = new Map<string, Stage>()
  const listeners = new Set<(change: SceneChange) => void>()
  let viewpoint: Viewpoint = {}
  let lastFrame: Promise<unknown> = Promise.resolve()

  function stageNamed(name: string): Stage {
    const stage = stages.get(name)
    if (!stage) throw new Error(`The renderer has no scene "${name}". It has: ${[...stages.keys()].join(', ')}.`)
    return stage
  }

  async function simulate(stage: Stage, { name, loaded }: SceneInfo, news: News, dt: number): Promise<boolean> {
    if (!drive || !loaded || !connection.mayDrive(name)) {
      stage.driver = undefined
      return false
    }
    if (stage.driver) return stage.driver.update(news, dt, viewpoint)
    stage.driver = new Driver(stage.scene, stage.space, (paths) => connection.findFiles(name, paths))
    // It has just seen the whole state, the news included.
    return stage.driver.update(NO_NEWS, dt, viewpoint)
  }

  async function runScene(info: SceneInfo, update: SceneUpdate | undefined, dt: number): Promise<boolean> {
    const { name } = info
    if (update?.reset) stages.set(name, stageFor(info))
    const stage = stageNamed(name)
    const news = update ? stage.scene.receive(update.bytes) : NO_NEWS
    const isClicking = stage.pointer.update(dt)
    const isSimulating = await simulate(stage, info, news, dt)
    const unsent = stage.scene.takeUnsent()
    if (!update && unsent.length === 0) return isClicking || isSimulating

    const written = stage.scene.takeNews()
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
    for (const name of stages.keys()) if (!names.has(name)) stages.delete(name)
    // Every scene gets its turn before a failure is passed on, since what was pulled does not come again.
    const runs = connection.scenes.map((info) => runScene(info, updates.get(info.name), dt))
    await Promise.allSettled(runs)
    return (await Promise.all(runs)).includes(true)
  }

  const view = (name: string): SceneView => new SceneView(() => stageNamed(name).scene.engine)

  return {
    update(dt) {
      const result = lastFrame.then(() => frame(dt))
      lastFrame = result.catch(() => {})
      return result
    },
    scene: view,
    click: (scene, entity, options = {}) => stageNamed(scene).pointer.add(entity, options),
    setViewpoint(next) {
      viewpoint = structuredClone(next)
    },
    onChange(listener) {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
    dump: () => Object.fromEntries([...stages.keys()].sort().map((name) => [name, view(name).dump()])),
  }
}
