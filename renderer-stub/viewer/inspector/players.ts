import { html, nothing, type TemplateResult } from 'lit-html'
import type { PlayerRow, SceneDetail } from '../../../proto/generated/scenelink/inspector.js'
import { bytesName, walletName } from './format.js'

function row({ address, name, shown, hidden, sentBytes, receivedBytes, refusals }: PlayerRow): TemplateResult {
  return html`<tr>
    <th scope="row" title=${address}><bdi>${name}</bdi> <span class="faint">${walletName(address)}</span></th>
    <td>${shown + hidden === 0 ? '' : hidden > 0 ? `${shown} of ${shown + hidden}` : 'all'}</td>
    <td>${bytesName(sentBytes)}</td><td>${bytesName(receivedBytes)}</td>
    <td class=${refusals > 0 ? 'odd' : ''}>${refusals}</td>
  </tr>`
}

/** The players who have the selected scene. */
export function playersCard(scene: SceneDetail | undefined): TemplateResult | typeof nothing {
  if (!scene?.playerCount) return nothing
  const { players, playerCount } = scene
  return html`<article class="card tabular">
    <header><b>Players</b><span class="aside">${players.length < playerCount ? `${players.length} of ` : ''}${playerCount}</span></header>
    <div class="sideways"><table>
      <tr><td></td>${['Shown', 'Sent to', 'From', 'Refused'].map((title) => html`<th scope="col">${title}</th>`)}</tr>
      ${players.map(row)}
    </table></div>
  </article>`
}
