import type { PBUiTransform } from '@dcl/ecs/dist-cjs/index.js'
import { ROOT_ENTITY } from '../../../crdt/entity.js'
import { components, type SceneView } from '../../index.js'
import { readerOf } from '../reader.js'
import { inOrder } from './order.js'
import { Widget, type WidgetHost } from './widget.js'

/** A browser's layout is recursive, and a tree that is deep enough crashes the tab. */
const DEEPEST = 64
const MOST_WIDGETS = 10_000

/** Gives an element these children, and moves none that is in its place already. */
export function setChildren(parent: HTMLElement, children: readonly HTMLElement[]): void {
  const wanted = new Set<Element>(children)
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove()
  let next = parent.firstElementChild
  for (const child of children) {
    if (child === next) next = child.nextElementSibling
    else parent.insertBefore(child, next)
  }
}

/** The UI of one scene, until that scene is reset. */
export class WidgetTree {
  readonly element = Object.assign(document.createElement('div'), { className: 'ui-root' })
  private readonly widgets = new Map<number, Widget>()

  constructor(
    private readonly view: SceneView,
    private readonly host: WidgetHost,
  ) {
    this.update(view.entities())
  }

  update(entities: Iterable<number>): void {
    const { widgets } = this
    let isChanged = false
    for (const entity of entities) {
      const read = readerOf(this.view, entity)
      const transform = entity === ROOT_ENTITY ? undefined : (read(components.UiTransform) as PBUiTransform | undefined)
      if (!transform) {
        isChanged = widgets.delete(entity) || isChanged
      } else if (widgets.has(entity) || widgets.size < MOST_WIDGETS) {
        const widget = widgets.get(entity) ?? new Widget(entity, this.host)
        widgets.set(entity, widget)
        widget.update(transform, read)
        isChanged = true
      } else {
        this.host.warn(`A scene's UI has over ${MOST_WIDGETS} entities, and this page shows no more.`)
      }
    }
    if (isChanged) this.arrange()
  }

  /** Nests the elements from the root down. An entity whose parents do not lead to the root is not shown. */
  private arrange(): void {
    const families = new Map<number, Widget[]>()
    for (const widget of this.widgets.values()) {
      if (!families.has(widget.parent)) families.set(widget.parent, [])
      families.get(widget.parent)?.push(widget)
    }

    const fill = (parent: Pick<Widget, 'entity' | 'element' | 'parts'>, depth: number): void => {
      const family = families.get(parent.entity) ?? []
      const isTooDeep = depth === DEEPEST && family.length > 0
      if (isTooDeep) this.host.warn(`A scene's UI is over ${DEEPEST} entities deep, and this page shows no more.`)
      const children = isTooDeep ? [] : inOrder(family)
      setChildren(parent.element, [...parent.parts, ...children.map(({ element }) => element)])
      for (const child of children) fill(child, depth + 1)
    }
    const focused = document.activeElement as HTMLElement | null
    fill({ entity: ROOT_ENTITY, element: this.element, parts: [] }, 0)
    // An element that is moved loses the focus, and keeps its caret.
    if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true })
  }
}
