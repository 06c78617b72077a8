// The stage's part of a page, with what lies over it: the scenes' UI, and above that the page's own messages.
import { html, nothing, type TemplateResult } from 'lit-html'
import { keyed } from 'lit-html/directives/keyed.js'
import type { Guest } from './guest.js'
import type { Messages, Prompt } from './messages.js'

export const GUEST_HELP = 'W A S D or click to walk · Shift to run · Space to jump · drag to turn'

interface Extras {
  alert?: string
  help?: string
  /** What the player can do once the kernel has ended the connection for good. */
  remedies?: TemplateResult
}

export const find = <T extends HTMLElement>(selector: string): T => document.querySelector(selector) as T

/** On a touch screen these stand in for keys. A tap on the ground walks there. */
const TOUCH_KEYS = html`<div class="touch-keys">
  ${Object.entries({ E: 'KeyE', F: 'KeyF', Jump: 'Space' }).map(([label, code]) => {
    const send = (type: string) => (): boolean =>
      find('canvas').dispatchEvent(new KeyboardEvent(type, { code, bubbles: true }))
    return html`<button @pointerdown=${send('keydown')} @pointerup=${send('keyup')} @pointercancel=${send('keyup')}>${label}</button>`
  })}
  <p>Tap the ground to walk</p>
</div>`

function promptCard(messages: Messages, prompt: Prompt): unknown {
  const { title, quote, note, accept } = prompt
  // The second click of a double click must not accept the question that has taken this one's place.
  const answer = (isAccepted: boolean) => (event: MouseEvent) => event.detail < 2 && messages.answer(prompt, isAccepted)
  const card = html`<div class="card" role="alertdialog" aria-label=${title}>
    <strong>${title}</strong>
    ${quote ? html`<blockquote>${quote}</blockquote>` : nothing}
    ${note ? html`<p class="faint">${note}</p>` : nothing}
    <div class="choices">
      <button @click=${answer(false)}>${accept ? 'No' : 'OK'}</button>
      ${accept ? html`<button class="primary" @click=${answer(true)}>${accept.label}</button>` : nothing}
    </div>
  </div>`
  return keyed(prompt, card)
}

function statusCard({ status }: Guest, remedies: Extras['remedies']): unknown {
  if (status.kind !== 'away' && status.kind !== 'ended') return nothing
  return html`<div class="card" role="alert">
    <strong>${status.kind === 'away' ? 'Not connected. Trying again…' : 'You are no longer in the world'}</strong>
    <p class="faint">${status.reason}</p>
    ${status.kind === 'ended' ? html`<div class="choices">${remedies}</div>` : nothing}
  </div>`
}

export function stagePanel(guest: Guest | undefined, { alert, help, remedies }: Extras): TemplateResult {
  const isOffline = guest !== undefined && guest.status.kind !== 'live'
  const messages = guest?.messages
  const notices = [...(alert ? [alert] : []), ...(messages?.notices.keys() ?? [])]
  const [prompt] = [...(messages?.kicks.values() ?? []), ...(messages?.prompts ?? [])]
  return html`<section class="stage ${isOffline ? 'offline' : ''}" aria-label="Stage">
    <canvas tabindex="0"></canvas>
    <div class="labels"></div>
    ${help ? html`<p class="help">${help}</p>` : nothing}
    <div class="scene-ui" ?inert=${isOffline}></div>
    <div class="tools"></div>
    ${guest ? TOUCH_KEYS : nothing}
    <div class="hint"></div>
    <div class="messages">
      ${guest ? statusCard(guest, remedies) : nothing}
      ${messages && prompt ? promptCard(messages, prompt) : nothing}
      ${notices.map((text) => html`<p class="notice" role="alert">${text}</p>`)}
    </div>
  </section>`
}
