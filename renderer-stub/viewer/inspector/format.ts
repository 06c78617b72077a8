import { formatEntity, LAST_NUMBER, versionOf } from '../../../crdt/entity.js'

const RESERVED = ['root', 'player', 'camera']

export function entityName(entity: number): string {
  return RESERVED[entity] ?? (versionOf(entity) === 0 ? String(entity) : formatEntity(entity))
}

export function componentName(name: string): string {
  return name.replace(/^core::/, '')
}

export function rangeName(from: number, to: number): string {
  return to === LAST_NUMBER ? `entities from ${from}` : `entities ${from} to ${to}`
}

export function bytesName(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.round(bytes))) / 3))
  const amount = bytes / 1000 ** power
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${['B', 'kB', 'MB', 'GB'][power]}`
}

export function timeName(ms: number): string {
  const seconds = Math.floor(ms / 1000)
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`
}

export function clipped(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text
}
