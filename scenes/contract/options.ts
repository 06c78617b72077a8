// Validates the options that authors pass. Scenes are often built without a type check, so types are checked too.
import { FIRST_SCENE_NUMBER, LAST_NUMBER } from '../../crdt/entity.js'
import { type Component, GROW_ONLY } from '../../crdt/mirror/types.js'
import type { ComponentSchema } from '../../proto/generated/scenelink/scene_communication.js'
import { invalid } from './errors.js'

export function checkKeys(call: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    throw invalid(`${call} takes an object of options.`)
  const unknown = Object.keys(options).find((key) => !known.includes(key))
  if (unknown) throw invalid(`${call} has no option "${unknown}". It takes ${known.join(', ')}.`)
}

export function rangeError(from: number, to: number): string | undefined {
  for (const [name, value] of Object.entries({ from, to })) {
    if (!Number.isInteger(value) || value < 0 || value > LAST_NUMBER) {
      return `"${name}" is ${value}, but must be an entity number from 0 to ${LAST_NUMBER} (an id without its version)`
    }
  }
  if (from > to) return `the range ${from} to ${to} is reversed. Swap "from" and "to"`
  if (to < FIRST_SCENE_NUMBER)
    return `the range ${from} to ${to} lies below ${FIRST_SCENE_NUMBER}, where nothing is shared`
  return undefined
}

export function rangeOf(
  call: string,
  options: { from?: number; to?: number },
): { entityFrom: number; entityTo: number } {
  const { from = 0, to = LAST_NUMBER } = options
  const fault = rangeError(from, to)
  if (fault) throw invalid(`${call}: ${fault}.`)
  return { entityFrom: from, entityTo: to }
}

export function idsOf(call: string, option: string, components: readonly Component[] = []): number[] {
  if (!Array.isArray(components) || !components.every((component) => component?.schema)) {
    throw invalid(`${call}: "${option}" must be an array of component definitions, such as [Transform].`)
  }
  return [...new Set(components.map(({ componentId }) => componentId))]
}

export function namesOf(call: string, option: string, names: readonly string[] = []): string[] {
  if (!Array.isArray(names) || !names.every((name) => typeof name === 'string' && name !== '')) {
    throw invalid(`${call}: "${option}" must be an array of names.`)
  }
  return [...names]
}

export function checkAmount(call: string, option: string, value: number | undefined): void {
  if (value !== undefined && !(typeof value === 'number' && value >= 0)) {
    throw invalid(`${call}: "${option}" is ${value}, but must be a number that is not negative.`)
  }
}

export function schemaOf({ componentId, componentName, componentType, schema }: Component): ComponentSchema {
  const jsonSchema = JSON.stringify(schema.jsonSchema ?? {})
  return { componentId, name: componentName, growOnly: componentType === GROW_ONLY, jsonSchema }
}
