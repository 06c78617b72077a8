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

export function walletName(address: string): string {
  return `${address.slice(0, 6)}…${address.slice(-4)}`
}

/** The shortest text that reads back as this value, which for most components is a 32-bit float. */
export function numberName(value: number): string {
  if (Number.isInteger(value) || Math.fround(value) !== value) return String(value)
  const candidates = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)))
  return String(candidates.find((it) => Math.fround(it) === value))
}
