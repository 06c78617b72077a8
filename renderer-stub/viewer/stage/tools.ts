import { html, nothing, render } from 'lit-html'
import { clipped } from '../names.js'

const MOST_WARNINGS = 50
const LONGEST_WARNING = 400

/** The corner of the stage with its switches, and with what could not be drawn or played. */
export class Tools {
  showsColliders = false
  hasSound = true
  private readonly warnings = new Map<string, Set<string>>()

  constructor(
    private readonly container: HTMLElement,
    private readonly onSwitch: () => void,
  ) {
    this.draw()
  }

  /** Each warning is listed once, until its scene is reset. */
  warn(scene: string, fullText: string): void {
    const text = clipped(fullText, LONGEST_WARNING)
    const known = this.warnings.get(scene) ?? new Set()
    if (known.has(text) || known.size > MOST_WARNINGS) return
    this.warnings.set(scene, known.add(known.size < MOST_WARNINGS ? text : 'There are more warnings than are listed.'))
    this.draw()
  }

  forget(scene: string): void {
    if (this.warnings.delete(scene)) this.draw()
  }

  private draw(): void {
    const toggle = (label: string, field: 'showsColliders' | 'hasSound'): unknown => {
      const change = (): void => {
        this[field] = !this[field]
        this.onSwitch()
      }
      return html`<label><input type="checkbox" .checked=${this[field]} @change=${change} />${label}</label>`
    }
    const lines = [...this.warnings].flatMap(([scene, texts]) => [...texts].map((text) => `${scene}: ${text}`))
    const list = html`<details>
      <summary>${lines.length} ${lines.length === 1 ? 'warning' : 'warnings'}</summary>
      <ol>${lines.map((line) => html`<li>${line}</li>`)}</ol>
    </details>`
    const switches = [toggle('Colliders', 'showsColliders'), toggle('Sound', 'hasSound')]
    render([lines.length > 0 ? list : nothing, ...switches], this.container)
  }
}
