import { LAST_NUMBER } from '../../../crdt/entity.js'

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
