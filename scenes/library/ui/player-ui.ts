import { type Entity, engine, PlayerIdentityData, UiCanvasInformation } from '@dcl/ecs'
import type { ReactEcs, UiRendererOptions } from '@dcl/react-ecs'
import { Component, createElement, type ReactNode } from 'react'
import { entityOf, showTo } from '../players/api.js'
import { runtime } from '../runtime.js'
import { createRenderer, type Renderer, render } from './renderer.js'

/** A function component, so it may use hooks. `player` is a wallet in lower case. */
export type PlayerUiComponent = (player: string) => ReactEcs.JSX.ReactNode

const RETRY_SECONDS = 1

/** Without a boundary, React throws a render error at whoever set the state, which may be another player's callback. */
class ErrorBoundary extends Component<{ onError(error: unknown): void; children?: ReactNode }> {
  override state = { hasFailed: false }

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true }
  }

  override componentDidCatch(error: unknown): void {
    this.props.onError(error)
  }

  override render(): ReactNode {
    return this.state.hasFailed ? null : this.props.children
  }
}

/** The React tree of one `uiFor` call for one player. */
export class PlayerUi {
  /** All that React has made and not removed. It abandons the entities of a render that throws. */
  private readonly entities = new Set<Entity>()
  private readonly renderer: Renderer
  private readonly root: () => ReactEcs.JSX.ReactNode
  private playerEntity: Entity | null = null
  private hasFailed = false
  private lastError: string | undefined
  private secondsToRetry = 0

  constructor(
    private readonly player: string,
    component: PlayerUiComponent,
    private readonly options: UiRendererOptions | undefined,
  ) {
    this.renderer = createRenderer({
      addEntity: () => this.addEntity(),
      removeEntity: (entity) => {
        this.entities.delete(entity)
        return engine.removeEntity(entity)
      },
    })
    const Content = (): ReactNode => component(player) as ReactNode
    const onError = (error: unknown): void => this.fail(error)
    this.root = () => createElement(ErrorBoundary, { onError }, createElement(Content))
  }

  update(dt: number): void {
    this.secondsToRetry -= dt
    if (this.secondsToRetry > 0) return
    this.renderer.ui.setUiRenderer(this.root, this.options)
    this.render()
    if (!this.hasFailed) return
    this.unmount()
    this.hasFailed = false
    this.secondsToRetry = RETRY_SECONDS
  }

  unmount(): void {
    this.renderer.ui.setUiRenderer(() => null, { screenInset: 'none' })
    this.render()
    // React puts off the clean-up of effects, but no further than the next render.
    this.render()
    for (const entity of this.entities) engine.removeEntity(entity)
    this.entities.clear()
  }

  /** Each entity has its own audience, since React makes it before it has a parent, and may never give it one. */
  private addEntity(): Entity {
    const entity = engine.addEntity()
    showTo(entity, [this.player])
    this.entities.add(entity)
    return entity
  }

  private render(): void {
    if (this.playerEntity === null || PlayerIdentityData.getOrNull(this.playerEntity)?.address !== this.player)
      this.playerEntity = entityOf(this.player)
    try {
      render(this.renderer, this.playerEntity === null ? null : UiCanvasInformation.getOrNull(this.playerEntity))
    } catch (error) {
      this.fail(error)
    }
  }

  private fail(error: unknown): void {
    this.hasFailed = true
    if (String(error) === this.lastError) return
    this.lastError = String(error)
    runtime().link.reportError(error)
  }
}
