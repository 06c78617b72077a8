import { html, type TemplateResult } from 'lit-html'
import { decode } from '../../../crdt/codec.js'
import type { ComponentValue } from '../../../proto/generated/scenelink/inspector.js'
import { builtInComponent, describedComponent } from '../../../scenes/components.js'
import { clipped } from '../names.js'
import { bytesName, numberName } from './format.js'

const MOST_FIELDS = 200
const DEEPEST = 8
const LONGEST_TEXT = 500
const BYTES_SHOWN = 64

interface JsonSchema {
  serializationType?: string
  properties?: Record<string, JsonSchema>
  items?: JsonSchema
}

function takesNoBytes({ serializationType, properties = {} }: JsonSchema): boolean {
  return serializationType === 'map' && Object.values(properties).every(takesNoBytes)
}

/** Whether a schema has an array of zero-byte items. Four bytes could then decode into billions of items. */
function isBottomless(schema: JsonSchema): boolean {
  if (schema.serializationType === 'array' && takesNoBytes(schema.items ?? {})) return true
  return Object.values(schema).some((part) => part && typeof part === 'object' && isBottomless(part))
}

function decoded({ componentId, schema }: ComponentValue, bytes: Uint8Array): unknown {
  try {
    const custom = schema && !isBottomless(JSON.parse(schema.jsonSchema)) ? describedComponent(schema) : undefined
    const component = builtInComponent(componentId) ?? custom
    return component ? decode(component.schema, bytes) : bytes
  } catch {
    return bytes
  }
}

function scalarView(value: unknown): TemplateResult {
  if (typeof value === 'string')
    return html`<span class="string">${JSON.stringify(clipped(value, LONGEST_TEXT))}</span>`
  if (typeof value === 'number') return html`<span class="number">${numberName(value)}</span>`
  if (!(value instanceof Uint8Array)) return html`<span class="keyword">${String(value)}</span>`
  const hex = Array.from(value.subarray(0, BYTES_SHOWN), (byte) => byte.toString(16).padStart(2, '0')).join(' ')
  return html`<span class="faint">${bytesName(value.length)}: ${hex}${value.length > BYTES_SHOWN ? ' …' : ''}</span>`
}

/** A vector, a rotation or a colour goes on one line. */
function tupleView(fields: [string, number][]): TemplateResult {
  const { r, g, b } = Object.fromEntries(fields)
  const swatch = r !== undefined && g !== undefined && b !== undefined && `background: color(srgb ${r} ${g} ${b})`
  return html`<span class="tuple">
    ${swatch ? html`<span class="swatch" .style=${swatch}></span>` : ''}
    ${fields.map(([name, value]) => html`<span><i>${name}</i><span class="number">${numberName(value)}</span></span>`)}
  </span>`
}

function valueView(value: unknown, depth: number, budget: { fields: number }): TemplateResult {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return scalarView(value)
  const fields = Object.entries(value).filter(([name, it]) => it !== undefined && name !== '$case')
  if (fields.length === 0) return html`<span class="faint">${Array.isArray(value) ? '[]' : '{}'}</span>`
  if (fields.every(([name, it]) => /^[xyzwrgba]$/.test(name) && typeof it === 'number')) return tupleView(fields)

  const shown = depth < DEEPEST ? fields.slice(0, Math.max(0, budget.fields)) : []
  budget.fields -= shown.length
  return html`<dl>
    ${shown.map(([name, it]) => html`<div><dt>${clipped(name, 64)}</dt><dd>${valueView(it, depth + 1, budget)}</dd></div>`)}
    ${shown.length < fields.length ? html`<div class="faint">${fields.length - shown.length} more</div>` : ''}
  </dl>`
}

export function componentView(component: ComponentValue): TemplateResult {
  const values = component.values.map((bytes) => decoded(component, bytes))
  if (values.length === 0) return html`<span class="faint">It is too large to show.</span>`
  return valueView(component.growOnly ? values : values[0], 0, { fields: MOST_FIELDS })
}
