import { html, nothing, type TemplateResult } from 'lit-html'
import { live } from 'lit-html/directives/live.js'
import {
  type EntityRow,
  ManageRequest_Action as Manage,
  type MirrorRow,
  type ShareRow,
} from '../../../proto/generated/scenelink/inspector.js'
import { LAST_CORE_COMPONENT } from '../../../scenes/contract/link.js'
import { entityName } from '../names.js'
import { AVATARS } from '../selection.js'
import { copiesCard } from './copies.js'
import { dataCard } from './data.js'
import { bytesName, componentName, counted, walletName } from './format.js'
import { badge, type Context, clauseView, manageButton, sceneLink, stateOf, trafficOf } from './parts.js'
import { playersCard } from './players.js'
import { componentView } from './values.js'

const MOST_CARDS = 50

function mirrorCard(context: Context, mirror: MirrorRow): TemplateResult {
  const { requester, owner, grant, reason, updates, bytes, maxRate } = mirror
  const limit = maxRate ? ` · at most ${Number(maxRate.toPrecision(3))} a second` : ''
  return html`<article class="card">
    <header>
      ${badge(stateOf(mirror))} ${sceneLink(context, requester)} <span class="faint">←</span> ${sceneLink(context, owner)}
      <span class="aside">${trafficOf(context.model, mirror)}</span>
    </header>
    ${grant.map(clauseView)} ${reason ? html`<p>${reason}</p>` : nothing}
    <p class="faint">${bytesName(bytes)} in ${counted(updates, 'update')}${limit}</p>
  </article>`
}

function shareCard(context: Context, { offer, restricted, scenes }: ShareRow): TemplateResult {
  const names = scenes.slice(0, MOST_CARDS).map((scene) => sceneLink(context, scene))
  return html`<article class="card">
    <header><span class="faint">shares with</span> ${restricted ? (names.length > 0 ? names : 'no scene') : 'every scene'}</header>
    ${offer && clauseView(offer)}
  </article>`
}

function sceneBody(context: Context, scene: string): TemplateResult {
  const { model, select } = context
  const mirrors = model.overview.mirrors.filter(({ requester, owner }) => requester === scene || owner === scene)
  const { shares = [], entities = [], entityCount = 0 } = model.scene ?? {}
  const kernel = model.overview.scenes.find(({ name }) => name === scene)?.kernel
  const absence = kernel
    ? `It runs on the kernel "${kernel}", whose inspector has its shares, entities and log.`
    : 'No scene of this name is loaded here.'
  const row = ({ entity, components }: EntityRow): TemplateResult =>
    html`<button class="entity" @click=${() => select({ scene, entity })}>
      <b>${entityName(entity)}</b> <span>${components.map(componentName).join(', ')}</span>
    </button>`
  const list = html`<input type="search" maxlength="200" aria-label="Find entities" .value=${live(model.search)}
      placeholder="Find entities by number or component"
      @input=${({ target }: InputEvent) => model.find((target as HTMLInputElement).value)} />
    ${entities.map(row)}
    ${entityCount > entities.length ? html`<p class="blank">${entityCount - entities.length} more</p>` : nothing}`
  const buttons = html`<p class="actions">
    ${manageButton(context, 'Reload', Manage.RELOAD, scene)} ${manageButton(context, 'Unload', Manage.UNLOAD, scene)}
  </p>`
  return html`${kernel === '' && scene !== AVATARS ? buttons : nothing} ${playersCard(model.scene)} ${copiesCard(model.copies)} ${mirrors.slice(0, MOST_CARDS).map((mirror) => mirrorCard(context, mirror))}
    ${shares.map((share) => shareCard(context, share))} ${dataCard(model.data)}
    ${kernel === '' ? list : html`<p class="blank">${absence}</p>`}`
}

/** Custom components come first, since they say most about what an entity is. */
function entityBody(context: Context): TemplateResult | typeof nothing {
  if (!context.model.entity) return nothing
  const { components, holder, hiddenFrom } = context.model.entity
  const custom = components.filter(({ componentId }) => componentId > LAST_CORE_COMPONENT)
  const core = components.filter(({ componentId }) => componentId <= LAST_CORE_COMPONENT)
  const cards = [...custom, ...core].map(
    (component) => html`<article class="card component">
      <header><b>${componentName(component.name)}</b><span class="aside">${bytesName(component.size)}</span></header>
      ${componentView(component)}
    </article>`,
  )
  return html`${holder ? html`<p class="holder">Held by ${sceneLink(context, holder)}</p>` : nothing}
    ${hiddenFrom.length > 0 ? html`<p class="holder">Hidden from ${hiddenFrom.map(walletName).join(', ')}</p>` : nothing}
    ${cards.length > 0 ? cards : html`<p class="blank">This entity is gone.</p>`}`
}

function loadForm({ manage }: Context): TemplateResult {
  function load({ key, target }: KeyboardEvent): void {
    const folder = (target as HTMLInputElement).value.trim()
    if (key === 'Enter' && folder) manage(Manage.LOAD, folder)
  }
  return html`<input type="search" maxlength="1000" aria-label="Load a scene" placeholder="Load a scene: its folder, then Enter" @keydown=${load} />`
}

export function detailPanel(context: Context): TemplateResult {
  const { scene, entity } = context.model.selection
  if (scene === undefined) {
    return html`<section class="detail" aria-label="Details">
      <h2>Details</h2>
      <p class="blank">Select a scene for its players, mirrors and shares, or click an entity for its components.</p>
      ${context.model.overview.mayLoad ? loadForm(context) : nothing}
    </section>`
  }
  return html`<section class="detail" aria-label="Details">
    <h2>
      ${sceneLink(context, scene)} ${entity === undefined ? nothing : html`<span>› entity ${entityName(entity)}</span>`}
      <button class="link aside" aria-label="Clear the selection" @click=${() => context.select({})}>✕</button>
    </h2>
    <div class="scroll">${entity === undefined ? sceneBody(context, scene) : entityBody(context)}</div>
  </section>`
}
