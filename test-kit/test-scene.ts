import type { Component } from '../crdt/mirror/types.js'
import type { SceneStatus } from '../kernel/events.js'
import type { SceneSource } from '../kernel/loading/definition.js'
import type { World } from '../kernel/world/world.js'
import type { ClickOptions } from '../renderer-stub/index.js'
import { SceneView } from '../renderer-stub/scene-view.js'
import type { Grant, MirrorStatus } from '../scenes/library/requester/types.js'
import { type Difference, type DifferenceOptions, differencesOf } from './differences.js'
import { createEngine, type Replicas, type SeenMirror } from './replicas.js'

export interface TestSceneContext {
  readonly world: World
  readonly replicas: Replicas
  logsOf(scene: string): string[]
  describe(scene: string, componentId: number): Component | undefined
  checkName(component: string): void
  click(scene: string, entity: number, options?: ClickOptions): void
  stepUntil<T>(promise: Promise<T>, what: string): Promise<T>
}

/** What the kernel has delivered to a scene's mirror. The scene's own unconfirmed writes are not in it. */
export class MirrorView extends SceneView {
  /** @internal */
  constructor(
    owner: string,
    private readonly seen: () => SeenMirror | undefined,
    { describe, checkName }: TestSceneContext,
  ) {
    super(
      () => seen()?.engine ?? createEngine(owner),
      (componentId) => describe(owner, componentId),
      checkName,
    )
  }

  /** `undefined` until a request has been granted. The view is empty until then. */
  get status(): MirrorStatus | undefined {
    return this.seen()?.status as MirrorStatus | undefined
  }

  get grant(): Grant | undefined {
    const { from, to, componentIds, mode } = this.seen()?.grant ?? {}
    return mode && ({ from, to, componentIds, mode } as Grant)
  }
}

/** A scene in a test world. It reads what the scene has pushed, custom components too, and follows it through reloads. */
export class TestScene extends SceneView {
  readonly name: string

  /** @internal */
  constructor(
    private readonly context: TestSceneContext,
    name: string,
  ) {
    super(
      () => context.replicas.storeOf(context.world.sceneNamed(name).name) ?? createEngine(name),
      (componentId) => context.describe(name, componentId),
      context.checkName,
    )
    this.name = name
  }

  get status(): SceneStatus {
    return this.context.world.sceneNamed(this.name).status
  }

  /** This scene's log lines, including those from before a reload. */
  get logs(): string[] {
    return this.context.logsOf(this.name)
  }

  /** This scene's mirror of another. Where it has several, `index` chooses by the order in which they were granted. */
  mirror(owner: string, index = 0): MirrorView {
    const { replicas, world } = this.context
    const seen = (): SeenMirror | undefined => replicas.mirrorsOf(this.name, owner)[index]
    if (!seen()) world.sceneNamed(owner)
    return new MirrorView(owner, seen, this.context)
  }

  /** Presses and releases a button on an entity. The scene receives the events in its next tick. */
  click(entity: number, options?: ClickOptions): void {
    this.context.click(this.name, entity, options)
  }

  /**
   * Calls a function that the scene's main file exports. Arguments and result pass as JSON. What it changes is pushed
   * with the next tick. If it is async and waits for the kernel, the world is stepped until it has finished.
   */
  // biome-ignore lint/suspicious/noExplicitAny: the test knows what its scene returns.
  async call<T = any>(name: string, ...args: unknown[]): Promise<T> {
    const { world } = this.context
    const { returned } = await world.inTurn(() => world.sceneNamed(this.name).call(name, args))
    return this.context.stepUntil(returned as Promise<T>, `${name}() in "${this.name}"`)
  }

  /** Where the copies of a scene that runs for each player disagree on what they sync. Empty if they all agree. */
  differences(options: DifferenceOptions = {}): Difference[] {
    return differencesOf(this.context.world, this.name, options)
  }

  /** Ends the server's copy. The players' copies run on without it. */
  stopServer(): void {
    this.context.world.serverOf(this.name).end('a test has stopped its server')
  }

  /** Starts the server's copy anew, with its stored data. The players' copies run on. */
  restartServer(): Promise<void> {
    return this.context.world.restartServer(this.name)
  }

  /** Starts the scene again, from its files or from `source`. */
  async reload(source?: SceneSource): Promise<void> {
    await this.context.world.reload(this.name, source)
  }

  unload(): Promise<void> {
    return this.context.world.unload(this.name)
  }
}
