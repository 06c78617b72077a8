import { html, type TemplateResult } from 'lit-html'

export const BRAND: TemplateResult = html`<h1>
  <svg viewBox="0 0 22 22" aria-hidden="true"><rect x="1" y="1" width="13" height="13" rx="3" /><rect x="8" y="8" width="13" height="13" rx="3" /></svg>
  <span>scenelink</span>
</h1>`
