// `@dcl/react-ecs` knows one screen: it reads the root entity's canvas, and keeps the scale and insets in module
// variables. This file lets several of its renderers take turns, each with a canvas of its own.
import {
  engine,
  type IEngine,
  type PBUiCanvasInformation,
  pointerEventsSystem,
  type SystemFn,
  UiCanvasInformation,
} from '@dcl/ecs'
import { createReactBasedUiSystem, type ReactBasedUiSystem } from '@dcl/sdk/react-ecs'

type Canvas = PBUiCanvasInformation | null

export interface Renderer {
  readonly ui: ReactBasedUiSystem
  /** The systems that the renderer would have added to the engine, in the order in which they run. */
  readonly systems: readonly SystemFn[]
}

const NO_INSETS = { top: 0, left: 0, right: 0, bottom: 0 }
const UNIT_CANVAS = {
  width: 1,
  height: 1,
  devicePixelRatio: 1,
  screenInsetArea: NO_INSETS,
  interactableArea: NO_INSETS,
}

/** What a read of the root entity's canvas gives, while a renderer has its turn. */
let rootCanvas: Canvas | undefined

const { get, getOrNull, has } = UiCanvasInformation
const isRedirected = (entity: number): boolean => entity === engine.RootEntity && rootCanvas !== undefined
Object.assign(UiCanvasInformation, {
  get: (entity) => (isRedirected(entity) && rootCanvas) || get.call(UiCanvasInformation, entity),
  getOrNull: (entity) => (isRedirected(entity) ? (rootCanvas ?? null) : getOrNull.call(UiCanvasInformation, entity)),
  has: (entity) => (isRedirected(entity) ? rootCanvas !== null : has.call(UiCanvasInformation, entity)),
} satisfies Partial<typeof UiCanvasInformation>)

/** A renderer that only runs in `render`, and makes and removes its entities through `entities`. */
export function createRenderer(entities: Partial<Pick<IEngine, 'addEntity' | 'removeEntity'>>): Renderer {
  const added: { system: SystemFn; priority: number }[] = []
  const addSystem = (system: SystemFn, priority = 0): void => void added.push({ system, priority })
  const ui = createReactBasedUiSystem({ ...engine, ...entities, addSystem }, pointerEventsSystem)
  return { ui, systems: added.sort((a, b) => b.priority - a.priority).map(({ system }) => system) }
}

/** Its first system sets the scale to 1 and the insets to 0. Making it also defines the UI's components in time. */
const neutral = createRenderer({})
neutral.ui.setUiRenderer(() => null, { virtualWidth: 1, virtualHeight: 1, screenInset: 'none' })

function resetScreen(): void {
  rootCanvas = UNIT_CANVAS
  neutral.systems[0]?.(0)
  rootCanvas = undefined
}

/** Renders once. A renderer leaves alone what its canvas does not say, so the screen is reset before and after. */
export function render({ systems }: Renderer, canvas: Canvas): void {
  resetScreen()
  rootCanvas = canvas
  try {
    for (const system of systems) system(0)
  } finally {
    resetScreen()
  }
}
