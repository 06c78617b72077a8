import { html, nothing, type TemplateResult } from 'lit-html'
import type { DataDetail } from '../../../proto/generated/scenelink/inspector.js'
import { bytesName, counted } from './format.js'

/** A scene's stored data and its quotas. `data` is text if it cannot be read. */
export function dataCard(data: DataDetail | string | undefined): TemplateResult | typeof nothing {
  if (typeof data === 'string')
    return html`<article class="card data"><header><b>Stored data</b></header><p>${data}</p></article>`
  if (!data?.name) return nothing
  const { name, place, values, valueCount, playerCount, quotas } = data
  return html`<article class="card data">
    <header><b>Stored data</b><span class="aside">"${name}" in ${place}</span></header>
    ${quotas.map(
      ({ what, bytes, limit }) => html`<p class="quota">
        <span>${what}</span><meter aria-label=${what} max=${limit} high=${0.9 * limit} value=${bytes}></meter>
        <span class="faint">${bytesName(bytes)} of ${bytesName(limit)}</span>
      </p>`,
    )}
    ${values.map(({ key, value }) => html`<p class="stored"><b>${key}</b> ${value}</p>`)}
    <p class="faint">${counted(valueCount, 'value')} of the scene, and those of ${counted(playerCount, 'player')}</p>
  </article>`
}
