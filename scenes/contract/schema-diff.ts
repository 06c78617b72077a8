import type { ComponentSchema } from '../../proto/generated/scenelink/scene_communication.js'

/** The parts of an `@dcl/ecs` `jsonSchema` that decide what bytes mean. */
interface Description {
  serializationType?: string
  properties?: Record<string, Description>
  items?: Description
  optionalJsonSchema?: Description
  enumObject?: object
}

/** Names the first field in which the requester's definition of a component differs from the owner's, if one does. */
export function schemaDifference(here: ComponentSchema, there: ComponentSchema): string | undefined {
  if (here.growOnly !== there.growOnly)
    return `it is grow-only ${here.growOnly ? 'here but not there' : 'there but not here'}`
  if (here.jsonSchema === there.jsonSchema) return undefined
  try {
    return difference(JSON.parse(here.jsonSchema), JSON.parse(there.jsonSchema), [])
  } catch {
    return 'one of the schemas cannot be read'
  }
}

function difference(here: Description, there: Description, path: string[]): string | undefined {
  const field = path.length > 0 ? `the field "${path.join('.')}"` : 'its value'
  if (here.serializationType !== there.serializationType) {
    return `${field} is ${here.serializationType} here and ${there.serializationType} there`
  }
  if (JSON.stringify(here.enumObject) !== JSON.stringify(there.enumObject))
    return `${field} has other enum members there`

  const innerHere = here.items ?? here.optionalJsonSchema
  const innerThere = there.items ?? there.optionalJsonSchema
  if (innerHere && innerThere) return difference(innerHere, innerThere, path)
  return fieldsDifference(here.properties ?? {}, there.properties ?? {}, path)
}

function fieldsDifference(
  here: Record<string, Description>,
  there: Record<string, Description>,
  path: string[],
): string | undefined {
  const keysHere = Object.keys(here)
  const keysThere = Object.keys(there)
  const named = (key: string): string => `the field "${[...path, key].join('.')}"`

  const onlyHere = keysHere.find((key) => !Object.hasOwn(there, key))
  if (onlyHere !== undefined) return `${named(onlyHere)} is missing there`
  const onlyThere = keysThere.find((key) => !Object.hasOwn(here, key))
  if (onlyThere !== undefined) return `${named(onlyThere)} is missing here`

  for (const [index, key] of keysHere.entries()) {
    // Fields are written one after another without names, so their order is part of the format.
    if (keysThere[index] !== key) return `${named(key)} comes at another position there`
    const inner = difference(here[key] as Description, there[key] as Description, [...path, key])
    if (inner) return inner
  }
  return undefined
}
