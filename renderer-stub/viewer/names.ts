import { formatEntity, versionOf } from '../../crdt/entity.js'

const RESERVED = ['root', 'player', 'camera']

export function entityName(entity: number): string {
  return RESERVED[entity] ?? (versionOf(entity) === 0 ? String(entity) : formatEntity(entity))
}

export function clipped(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text
}
