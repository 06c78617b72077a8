import { html, nothing, type TemplateResult } from 'lit-html'
import { repeat } from 'lit-html/directives/repeat.js'
import type { LogRow } from '../../../proto/generated/scenelink/inspector.js'
import { timeName } from './format.js'
import { type Context, sceneLink } from './parts.js'

const TONES: Record<string, string> = { error: 'bad', exception: 'bad', warning: 'warn' }

export function logPanel(context: Context): TemplateResult {
  const { log, focus } = context.model
  const line = ({ timeMs, scene, level, text }: LogRow): TemplateResult =>
    html`<li class=${TONES[level] ?? ''}><time>${timeName(timeMs)}</time>${sceneLink(context, scene)}<span>${text}</span></li>`
  return html`<section class="log" aria-label="Log">
    <h2>Log <span class="aside">${focus ?? 'every scene'}</span></h2>
    <div class="scroll"><ol>${repeat(log, ({ sequence }) => sequence, line)}</ol></div>
    ${log.length === 0 ? html`<p class="blank">Nothing has been logged.</p>` : nothing}
  </section>`
}
