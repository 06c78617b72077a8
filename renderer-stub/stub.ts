import type { RendererConnection } from './connection.js'
import { type ClickOptions, click } from './pointer.js'
import { type SceneDump, SceneView } from './scene-view.js'
import { StubScene } from './stub-scene.js'

/** A renderer without graphics. It keeps one CRDT for each scene, and answers what scenes wait for. */
export interface RendererStub {
  /** One frame, `dt` seconds after the last: pulls, simulates, pushes. Resolves to whether anything came or went. */
  update(dt: number): Promise<boolean>
  /** A view that follows the scene of this name, through reloads too. */
  scene(name: string): SceneView
  /** Presses and releases a button on an entity. It goes out with the next frame. */
  click(scene: string, entity: number, options?: ClickOptions): void
  /** Every scene's CRDT as plain data, by name. */
  dump(): Record<string, SceneDump>
}

export function createRendererStub(connection: RendererConnection): RendererStub {
  const scenes = new Map<string, StubScene>()
  const errors: unknown[] = []

  function sceneNamed(name: string): StubScene {
    const scene = scenes.get(name)
    if (!scene) throw new Error(`The renderer has no scene "${name}". It has: ${[...scenes.keys()].join(', ')}.`)
    return scene
  }

  async function pull(): Promise<boolean> {
    const updates = await connection.pull()
    const infos = new Map(connection.scenes.map((info) => [info.name, info]))
    for (const name of scenes.keys()) if (!infos.has(name)) scenes.delete(name)
    for (const { scene: name, reset, bytes } of updates) {
      const info = infos.get(name)
      if (reset && info) scenes.set(name, new StubScene(info, (error) => errors.push(error)))
      const { engine } = sceneNamed(name)
      engine.feed(bytes)
      engine.announce()
    }
    return updates.length > 0
  }

  async function push(): Promise<boolean> {
    const unsent = [...scenes]
      .map(([name, scene]) => ({ name, bytes: scene.takeUnsent() }))
      .filter(({ bytes }) => bytes.length > 0)
    await Promise.all(unsent.map(({ name, bytes }) => connection.push(name, bytes)))
    return unsent.length > 0
  }

  const view = (name: string): SceneView => new SceneView(() => sceneNamed(name).engine)

  return {
    async update(_dt) {
      const pulled = await pull()
      const pushed = await push()
      if (errors.length > 0) throw errors.splice(0)[0]
      return pulled || pushed
    },
    scene: view,
    click: (scene, entity, options = {}) => click(sceneNamed(scene), entity, options),
    dump: () => Object.fromEntries([...scenes.keys()].sort().map((name) => [name, view(name).dump()])),
  }
}
