import { html, type TemplateResult } from 'lit-html'
import { ControlRequest_Action as Action, Pace } from '../../../proto/generated/scenelink/inspector.js'
import { BRAND } from '../brand.js'
import { AVATARS } from '../selection.js'
import { counted, timeName } from './format.js'
import type { Model } from './model.js'
import { badge, type Tone } from './parts.js'

export interface Controls {
  /** Undefined if the browser cannot show the 3D stage, and so cannot host a guest. */
  readonly isGuest: boolean | undefined
  control(action: Action): void
  toggleGuest(): void
}

function statusOf({ absence, overview: { pace } }: Model): { word: string; tone: Tone } {
  if (absence) return absence
  if (pace === Pace.PACE_REAL_TIME) return { word: 'running', tone: 'good' }
  return { word: pace === Pace.PACE_PAUSED ? 'paused' : 'held by its host', tone: 'warn' }
}

export function toolbar(model: Model, { isGuest, control, toggleGuest }: Controls): TemplateResult {
  const { pace, timeMs, scenes, onlyWatches } = model.overview
  const isConnected = !model.absence
  const mayControl = isConnected && !onlyWatches
  const isPaused = isConnected && pace === Pace.PACE_PAUSED
  const players = scenes.find(({ name }) => name === AVATARS)?.entities ?? 0
  const time = timeName(timeMs) + (isPaused ? (Math.floor(timeMs % 1000) / 1000).toFixed(3).slice(1) : '')
  return html`<header class="toolbar">
    ${BRAND}
    <span role="status">${badge(statusOf(model))}</span>
    <span class="summary faint">${time} · ${counted(scenes.length, 'scene')} · ${counted(players, 'player')}${onlyWatches ? ' · watching only' : ''}</span>
    <button ?disabled=${!mayControl || pace === Pace.PACE_HELD} @click=${() => control(isPaused ? Action.RESUME : Action.PAUSE)}>
      ${isPaused ? 'Resume' : 'Pause'}
    </button>
    <button ?disabled=${!isPaused || !mayControl} @click=${() => control(Action.STEP)}>Step</button>
    <button class="primary" ?disabled=${!isGuest && (!mayControl || isGuest === undefined)}
      title="Walk among the other players, and see what a player sees" @click=${toggleGuest}>
      ${isGuest ? 'Leave' : 'Join as a guest'}
    </button>
  </header>`
}
