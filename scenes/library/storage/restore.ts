import { type Entity, Schemas } from '@dcl/ecs'
import { decode, encode, type Schema, withDefaults } from '../../../crdt/codec.js'
import { DELETE_ENTITY, MessageReader } from '../../../crdt/framing.js'
import type { Component } from '../../../crdt/mirror/types.js'
import type { KeptComponent, KeptEntities } from '../../../proto/generated/scenelink/storage.js'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import { LAST_CORE_COMPONENT } from '../../contract/link.js'
import { schemaOf } from '../../contract/options.js'
import { schemaDifference } from '../../contract/schema-diff.js'
import type { KeepOptions } from './types.js'

export interface Restored {
  live: Entity[]
  deleted: number[]
  /** Reads the values, through `migrate` where they are outdated. */
  values(): [Entity, Component, unknown][]
}

/** A core component is protobuf or a Transform, whose bytes keep their meaning from one SDK to the next. */
export function describe(component: Component): KeptComponent {
  const { componentId, name, jsonSchema } = schemaOf(component)
  return { componentId, name, jsonSchema: componentId > LAST_CORE_COMPONENT ? jsonSchema : '' }
}

/** Why a saved component's values cannot be restored as they are. */
function changeOf(saved: KeptComponent, current: Component | undefined): string | undefined {
  if (!current) return 'it is no longer in "components"'
  const difference = schemaDifference({ ...describe(current), growOnly: false }, { ...saved, growOnly: false })
  return difference && `${difference}, where "there" is the saved schema`
}

function savedSchemaOf(
  { componentId, jsonSchema }: KeptComponent,
  coreSchemaOf: (id: number) => Schema | undefined,
): Schema | undefined {
  try {
    return jsonSchema ? Schemas.fromJson(JSON.parse(jsonSchema)) : coreSchemaOf(componentId)
  } catch {
    return undefined
  }
}

/** Reads what was saved. Nothing is put into the engine yet, so that a failure leaves no part of it there. */
export function readSaved(
  saved: KeptEntities,
  { components, migrate }: KeepOptions,
  coreSchemaOf: (id: number) => Schema | undefined,
): Restored {
  const messages: [Entity, number, Uint8Array][] = []
  const deleted: number[] = []
  for (const message = new MessageReader(saved.data, () => {}); message.next(); ) {
    if (message.type === DELETE_ENTITY) deleted.push(message.entity)
    else messages.push([message.entity as Entity, message.componentId, message.value()])
  }

  function readerOf(description: KeptComponent): (entity: Entity, bytes: Uint8Array) => [Entity, Component, unknown][] {
    const { componentId, name } = description
    const current = components.find((it) => it.componentId === componentId)
    const change = changeOf(description, current)
    if (current && !change) return (entity, bytes) => [[entity, current, decode(current.schema, bytes)]]
    const schema = savedSchemaOf(description, coreSchemaOf)
    return (entity, bytes) => {
      const fix =
        'Give keepEntities() a "migrate" that returns the new value, or null to drop it. Nothing saved has changed.'
      if (!migrate)
        throw new ScenelinkError('schema-mismatch', `${name} has changed since it was saved: ${change}. ${fix}`)
      const value = migrate({ entity, component: name, value: schema ? decode(schema, bytes) : bytes })
      if (value === null) return []
      if (!current || value === undefined || value instanceof Promise)
        throw invalid(
          `migrate() must return ${current ? 'the new value, or ' : ''}null for ${name}, and cannot be async.`,
        )
      // Encoding throws now on a bad value, which would otherwise make the engine throw on every later tick.
      encode(current.schema, withDefaults(current.schema, value))
      return [[entity, current, value]]
    }
  }

  const readers = new Map(saved.components.map((it) => [it.componentId, readerOf(it)]))
  return {
    live: [...new Set(messages.map(([entity]) => entity))],
    deleted,
    values: () => messages.flatMap(([entity, componentId, bytes]) => readers.get(componentId)?.(entity, bytes) ?? []),
  }
}
