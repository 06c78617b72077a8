import { html, nothing, type TemplateResult } from 'lit-html'
import type { SceneRow } from '../../../proto/generated/scenelink/inspector.js'
import { colourOf } from '../palette.js'
import { bytesName } from './format.js'
import { CHART_LOOKS } from './model.js'
import { badge, type Context } from './parts.js'

/** A chart's vertical scale is at least this many milliseconds, so that noise looks flat. */
const LEAST_SCALE_MS = 2
const FRAME_MS = 1000 / 30

function chart(times: readonly number[]): TemplateResult {
  const scale = Math.max(LEAST_SCALE_MS, ...times)
  const points = times.map((ms, index) => `${index + CHART_LOOKS - times.length},${(1 - ms / scale).toFixed(2)}`)
  return html`<svg class="chart" viewBox="0 0 ${CHART_LOOKS - 1} 1" preserveAspectRatio="none" aria-hidden="true">
    <polyline points=${points.join(' ')} />
  </svg>`
}

function row({ model, select }: Context, scene: SceneRow): TemplateResult {
  const { name, kernel, stopped, isAsleep, entities, stateBytes } = scene
  const times = model.charts.get(name) ?? []
  const latest = times.slice(-4)
  const tickMs = latest.reduce((sum, ms) => sum + ms, 0) / (latest.length || 1)
  const isSelected = model.selection.scene === name
  return html`<button class="scene" aria-pressed=${isSelected} .style=${`--scene: ${colourOf(name)}`}
      @click=${() => select(isSelected && model.selection.entity === undefined ? {} : { scene: name })}>
    <span class="dot ${stopped === undefined ? '' : 'stopped'}"></span>
    <span class="name">${name}</span>
    ${
      stopped === undefined && !isAsleep
        ? html`${chart(times)}<span class="figure ${tickMs > FRAME_MS ? 'bad' : ''}">${tickMs.toFixed(2)}</span>`
        : html`${badge(isAsleep && !stopped ? { word: 'asleep', tone: 'note' } : { word: 'stopped', tone: 'bad' })}<span></span>`
    }
    <span class="figure">${entities}</span>
    <span class="figure faint">${bytesName(stateBytes)}</span>
    ${kernel ? html`<span class="kernel faint">on ${kernel}</span>` : nothing}
  </button>`
}

export function scenesPanel(context: Context): TemplateResult {
  return html`<section class="scenes" aria-label="Scenes">
    <h2 class="scene"><span class="title">Scenes</span><span>tick ms</span><span>entities</span><span>state</span></h2>
    <div class="scroll">${context.model.overview.scenes.map((scene) => row(context, scene))}</div>
  </section>`
}
