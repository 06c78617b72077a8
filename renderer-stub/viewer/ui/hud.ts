import type { RendererConnection, RendererStub, SceneChange } from '../../index.js'
import { Textures } from './textures.js'
import { setChildren, WidgetTree } from './widget-tree.js'

interface Source extends Pick<RendererConnection, 'readFile'> {
  readonly stub: RendererStub
  warn(text: string): void
}

/** Input for an entity or a scene that has gone since it was drawn is dropped. */
function ifStillThere(send: () => void): void {
  try {
    send()
  } catch {}
}

/** The UI of the scenes around a player, laid over the stage. */
export class Hud {
  private readonly trees = new Map<string, WidgetTree>()

  constructor(
    private readonly container: HTMLElement,
    private readonly source: Source,
  ) {}

  apply({ scene, reset, entities }: SceneChange): void {
    if (reset) this.trees.delete(scene)
    this.trees.get(scene)?.update(entities)
  }

  /** Shows the UI of these scenes and of no other, the last on top. */
  show(scenes: readonly string[]): void {
    const { trees } = this
    for (const scene of trees.keys()) if (!scenes.includes(scene)) trees.delete(scene)
    const elements = scenes.map((scene) => (trees.get(scene) ?? this.open(scene)).element)
    setChildren(this.container, elements)
  }

  private open(scene: string): WidgetTree {
    const { stub, readFile, warn } = this.source
    const tree = new WidgetTree(stub.scene(scene), {
      textures: new Textures((path) => readFile(scene, path)),
      click: (entity, options) => ifStillThere(() => stub.click(scene, entity, options)),
      type: (entity, text, submit) => ifStillThere(() => stub.type(scene, entity, text, { submit })),
      select: (entity, index) => ifStillThere(() => stub.select(scene, entity, index)),
      warn,
    })
    this.trees.set(scene, tree)
    return tree
  }
}
