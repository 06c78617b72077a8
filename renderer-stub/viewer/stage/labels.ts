import { html, render } from 'lit-html'
import type { Vector3 } from 'three'
import type { Lens } from './lens.js'

export interface Label {
  readonly kind: 'parcel' | 'avatar' | 'guest' | 'marker'
  readonly text: string
  readonly at: Vector3
  readonly colour?: string
}

/** Names are elements over the canvas, so they are sharp at any distance and a screen reader finds them. */
export function showLabels(container: HTMLElement, lens: Lens, labels: readonly Label[]): void {
  const shown = labels.flatMap(({ kind, text, at, colour = 'inherit' }) => {
    const point = lens.project(at)
    const style = point && `translate: ${point.x.toFixed(1)}px ${point.y.toFixed(1)}px; color: ${colour}`
    return style ? html`<div class="label ${kind}" .style=${style}><span>${text}</span></div>` : []
  })
  render(shown, container)
}
