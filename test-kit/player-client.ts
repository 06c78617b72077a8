import type { Transport } from '@dcl/rpc'
import type { MirrorEngine } from '../crdt/mirror/engine.js'
import type { Vector } from '../crdt/transform.js'
import type { Identity } from '../pulse/client/identity.js'
import { connectAsPlayer, type PlayerAction, type PlayerConnection } from '../renderer-stub/player-connection.js'
import { SceneView } from '../renderer-stub/scene-view.js'
import type { ClickOptions } from '../renderer-stub/simulation/pointer.js'
import { createRendererStub, type RendererStub, type TypeOptions } from '../renderer-stub/stub.js'
import { copyName } from '../scenes/contract/copies.js'
import type { PresenceValue } from '../scenes/contract/players.js'
import { createEngine } from './replicas.js'
import { TestScene, type TestSceneContext } from './test-scene.js'

/**
 * A scene as one player has it: what they are shown, and their input. The scene gets input in its next tick. If the
 * scene runs for each player, this is that player's copy.
 */
export class PlayerScene extends SceneView {
  private readonly copyName: string

  /** @internal */
  constructor(
    private readonly client: PlayerClient,
    readonly name: string,
    private readonly context: TestSceneContext,
  ) {
    const copy = copyName(name, client.connection.address)
    const hasCopies = (): boolean => !!context.world.scenes.get(name)?.room
    super(
      () => (hasCopies() ? (context.replicas.storeOf(copy) ?? createEngine(name)) : client.engineOf(name)),
      (componentId) => context.describe(copy, componentId),
      (component) => hasCopies() && context.checkName(component),
    )
    this.copyName = copy
  }

  /** The log of this player's copy, with the lines of their earlier copies. */
  get logs(): string[] {
    this.checkHasCopies()
    return this.context.logsOf(this.copyName)
  }

  /** Calls a function that the scene exports, in this player's copy. */
  // biome-ignore lint/suspicious/noExplicitAny: the test knows what its scene returns.
  async call<T = any>(name: string, ...args: unknown[]): Promise<T> {
    const { context, copyName: copy } = this
    this.checkHasCopies()
    await context.world.inTurn(() => context.world.copies.update())
    if (context.world.find(copy)) return new TestScene(context, copy).call(name, ...args)
    throw new Error(`${this.client.connection.address} has no copy of "${this.name}". Move them near it, and step.`)
  }

  /** Presses and releases a button on an entity, or with the entity 0 a key. The kernel checks it as any player's. */
  click(entity: number, options?: ClickOptions): void {
    this.client.input().click(this.name, entity, options)
  }

  /** Replaces the text of a `UiInput`, and presses Enter. */
  type(entity: number, text: string, options?: TypeOptions): void {
    this.client.input().type(this.name, entity, text, options)
  }

  select(entity: number, index: number): void {
    this.client.input().select(this.name, entity, index)
  }

  private checkHasCopies(): void {
    if (!this.context.world.sceneNamed(this.name).room)
      throw new Error(`"${this.name}" runs once, so no player has a copy. Use world.scene(), or perPlayer: true.`)
  }
}

export interface ClientSetup {
  openPlayerTransport(): Transport
  /** Throws for a name that no loaded scene has, and otherwise returns an empty state. */
  emptyScene(name: string): MirrorEngine
  onRefused(scene: string, text: string): void
}

/** A test player's client on the players' port: a connection, and a renderer stub on it. */
export class PlayerClient {
  readonly actions: PlayerAction[] = []
  readonly refusals: string[] = []
  /** Whether something waits to be sent before the next tick. */
  hasInput = false
  hasLeft = false
  private readonly stub: RendererStub

  static async open(
    setup: ClientSetup,
    options: { identity: Identity; position: Vector; presence?: PresenceValue },
  ): Promise<PlayerClient> {
    return new PlayerClient(setup, await connectAsPlayer(setup, options))
  }

  private constructor(
    private readonly setup: ClientSetup,
    readonly connection: PlayerConnection,
  ) {
    const { push } = connection
    connection.push = async (scene, bytes) => {
      const reasons = await push(scene, bytes)
      this.refusals.push(...reasons)
      for (const reason of reasons) setup.onRefused(scene, `The input of ${connection.address} was refused: ${reason}.`)
      return reasons
    }
    connection.onAction((action) => this.actions.push(action))
    this.stub = createRendererStub(connection)
  }

  /** The stub, for a call that leaves something to send. */
  input(): RendererStub {
    if (this.isGone) throw new Error(`${this.connection.address} has left.`)
    this.hasInput = true
    return this.stub
  }

  engineOf(name: string): MirrorEngine {
    const isShown = !this.isGone && this.connection.scenes.some((scene) => scene.name === name)
    return isShown ? this.stub.scene(name).current() : this.setup.emptyScene(name)
  }

  async update(dt: number): Promise<boolean> {
    this.hasInput = false
    return !this.isGone && this.stub.update(dt)
  }

  close(): void {
    this.hasLeft = true
    this.connection.close()
  }

  private get isGone(): boolean {
    return this.hasLeft || this.connection.error !== undefined
  }
}
