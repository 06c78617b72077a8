// Every text in the inspector is bound through lit-html, which makes it a text node. Nothing is ever parsed as markup.
import { html, nothing, type TemplateResult } from 'lit-html'
import {
  type ClauseRow,
  ManageRequest_Action as Manage,
  type MirrorRow,
  MirrorState,
} from '../../../proto/generated/scenelink/inspector.js'
import { colourOf } from '../palette.js'
import type { Selection } from '../selection.js'
import { bytesName, componentName, rangeName } from './format.js'
import type { Model } from './model.js'

export interface Context {
  readonly model: Model
  select(selection: Selection): void
  manage(action: Manage, target: string): void
}

export type Tone = 'good' | 'note' | 'warn' | 'bad'

const STATES: Record<number, { word: string; tone: Tone }> = {
  [MirrorState.MIRROR_LIVE]: { word: 'live', tone: 'good' },
  [MirrorState.MIRROR_NARROWED]: { word: 'narrowed', tone: 'note' },
  [MirrorState.MIRROR_EMPTY]: { word: 'empty', tone: 'note' },
  [MirrorState.MIRROR_STALE]: { word: 'stale', tone: 'warn' },
  [MirrorState.MIRROR_WAITING]: { word: 'waiting', tone: 'warn' },
}

export function stateOf({ state }: MirrorRow): { word: string; tone: Tone } {
  return STATES[state] ?? { word: 'unknown', tone: 'warn' }
}

export function trafficOf(model: Model, mirror: MirrorRow): string {
  const { updates, bytes } = model.rateOf(mirror)
  return updates > 0 ? `${updates.toFixed(updates < 1 ? 1 : 0)}/s · ${bytesName(bytes)}/s` : 'idle'
}

export function badge({ word, tone }: { word: string; tone: Tone }): TemplateResult {
  return html`<span class="badge ${tone}">${word}</span>`
}

export function sceneLink({ select }: Context, scene: string): TemplateResult {
  return html`<button class="link" title=${scene} .style=${`color: ${colourOf(scene)}`} @click=${() => select({ scene })}>${scene}</button>`
}

/** A button that loads, reloads or unloads, if this page may. */
export function manageButton({ model, manage }: Context, label: string, action: Manage, target: string): unknown {
  const { onlyWatches, mayLoad } = model.overview
  if (onlyWatches || (action !== Manage.RELOAD && !mayLoad)) return nothing
  return html`<button class="action" ?disabled=${!!model.absence} @click=${() => manage(action, target)}>${label}</button>`
}

export function clauseView({ entityFrom, entityTo, components, having, channels }: ClauseRow): TemplateResult {
  const chips = components.map(
    ({ name, writable, entities }) =>
      html`<span class="chip ${entities === 0 ? 'unused' : ''}" title="The number is how many entities have it">
        ${componentName(name)} <b>${entities === 1000 ? '999+' : entities}</b>${writable ? html`<i>write</i>` : nothing}
      </span>`,
  )
  const conditions = [
    rangeName(entityFrom, entityTo),
    having.length > 0 && `having ${having.map(componentName).join(', ')}`,
    channels.length > 0 && `channels ${channels.join(', ')}`,
  ]
  return html`<div class="chips">${chips}<span class="faint">${conditions.filter(Boolean).join(' · ')}</span></div>`
}
