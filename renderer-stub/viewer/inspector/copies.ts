import { html, nothing, type TemplateResult } from 'lit-html'
import type { ComparedRow, CopiesDetail, CopyRow } from '../../../proto/generated/scenelink/inspector.js'
import { SERVER } from '../../../scenes/contract/copies.js'
import { bytesName, componentName, counted, walletName } from './format.js'
import { badge } from './parts.js'

const titleOf = ({ name }: CopyRow): string => (name === SERVER ? 'server' : walletName(name))

/** The cells that differ from the most common value of their row are marked. */
function comparedRow({ entity, component, values, variants, differs }: ComparedRow): TemplateResult {
  const countOf = (variant: number): number => variants.filter((it) => it === variant).length
  const [usual] = [...variants].sort((a, b) => countOf(b) - countOf(a))
  return html`<tr class=${differs ? 'differs' : ''}>
    <th scope="row" title=${`${entity}, ${component}`}>${entity} <span class="faint">${componentName(component)}</span></th>
    ${values.map((value, at) => html`<td class=${variants[at] === usual ? '' : 'odd'} title=${value}>${value}</td>`)}
  </tr>`
}

/** The copies of a scene that runs for each player: their traffic in the room, and what they sync. */
export function copiesCard(detail: CopiesDetail | undefined): TemplateResult | typeof nothing {
  if (!detail?.isPerPlayer) return nothing
  const { copies, copyCount, rows, rowCount, differenceCount } = detail
  const line = (title: string, text: (copy: CopyRow) => string): TemplateResult =>
    html`<tr><th scope="row" class="faint">${title}</th>${copies.map((copy) => html`<td title=${text(copy)}>${text(copy)}</td>`)}</tr>`
  const verdict =
    differenceCount > 0
      ? badge({ word: counted(differenceCount, 'difference'), tone: 'warn' })
      : badge(rowCount > 0 ? { word: 'agree', tone: 'good' } : { word: 'nothing synced', tone: 'note' })
  const table = html`<div class="sideways"><table>
    <tr><td></td>${copies.map((copy) => html`<th scope="col" title=${copy.name}>${titleOf(copy)}</th>`)}</tr>
    ${line('Tick', ({ stopped, tickMs }) => (stopped === undefined ? `${tickMs.toFixed(1)} ms` : `stopped: ${stopped}`))}
    ${line('Sent', ({ sent, sentBytes }) => `${sent} · ${bytesName(sentBytes)}`)}
    ${line('Received', ({ received, receivedBytes }) => `${received} · ${bytesName(receivedBytes)}`)}
    ${line('Lost', ({ lost }) => String(lost))} ${rows.map(comparedRow)}
  </table></div>`
  return html`<article class="card tabular copies">
    <header><b>Copies</b> ${verdict}<span class="aside">${copies.length < copyCount ? `${copies.length} of ` : ''}${copyCount}</span></header>
    ${copies.length > 0 ? table : html`<p class="faint">A copy starts when a player comes near. Open the play page.</p>`}
    ${rowCount > rows.length ? html`<p class="faint">${rowCount - rows.length} more values</p>` : nothing}
  </article>`
}
