import { html, nothing, render } from 'lit-html'
import type { Vector2, Vector3 } from 'three'
import type { Lens } from './lens.js'

/** What a player is doing at the moment. */
export interface Marks {
  readonly isSpeaking?: boolean
  readonly reaction?: string
}

export interface Label extends Marks {
  readonly kind: 'avatar' | 'guest' | 'marker'
  readonly text: string
  /** A player's chosen colour, as `#rrggbb`. */
  readonly colour?: string
  readonly at: Vector3
}

/** The approximate size of a name label, in pixels. */
const NAME = { width: 66, height: 15 }

/**
 * Shows labels as HTML elements over the canvas, so that they are sharp at any distance and screen readers find them.
 * An avatar's label fades out if it would cover an earlier label.
 */
export function showLabels(container: HTMLElement, lens: Lens, labels: readonly Label[]): void {
  const taken: Vector2[] = []
  const shown = labels.flatMap(({ kind, text, colour, at, isSpeaking, reaction }) => {
    const point = lens.project(at)
    if (!point) return []
    const isCovered =
      kind === 'avatar' &&
      !isSpeaking &&
      !reaction &&
      taken.some(({ x, y }) => Math.abs(x - point.x) < NAME.width && Math.abs(y - point.y) < NAME.height)
    if (!isCovered) taken.push(point)
    const style = `translate: ${point.x.toFixed(1)}px ${point.y.toFixed(1)}px; opacity: ${isCovered ? 0 : 1}`
    const dot = colour ? html`<i .style=${`background: ${colour}`}></i>` : nothing
    const emoji = reaction ? html`<b>${reaction}</b>` : nothing
    return html`<div class="label ${kind} ${isSpeaking ? 'speaking' : ''}" .style=${style}>${emoji}<span>${dot}${text}</span></div>`
  })
  render(shown, container)
}
