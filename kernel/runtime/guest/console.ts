import type { LogLine } from '../../events.js'
import { globals, post } from './host.js'

/** The error of a stack overflow, in QuickJS and in V8. */
const OVERFLOW = /^(InternalError: stack overflow|RangeError: Maximum call stack size exceeded)(\n|$)/

let lineLength = Number.POSITIVE_INFINITY

/** The host cuts a long line. One character past the limit is enough to show that the line is too long. */
export function log(level: LogLine['level'], text: string): void {
  post({ type: 'log', level, text: text.slice(0, lineLength + 1) })
}

/** V8 puts the message in `stack`, and QuickJS does not. */
function withStack(error: Error): string {
  const title = `${error.name}: ${error.message}`
  const frames = String(error.stack ?? '')
    .split('\n')
    .filter((line) => line.startsWith('    at '))
  return [title, ...frames].join('\n')
}

/** Logs an error that the scene did not catch. A stack overflow also stops the scene. */
export function reportError(error: unknown): void {
  const text = describe(error)
  log('exception', text)
  if (OVERFLOW.test(text)) post({ type: 'fatal', reason: 'it recursed until the stack overflowed' })
}

/** Runs a callback of the scene, whose failure must not keep the next from running. */
export function guarded(callback: () => void): void {
  try {
    callback()
  } catch (error) {
    reportError(error)
  }
}

/** Never throws, whatever the value's getters do. */
export function describe(value: unknown): string {
  try {
    if (value instanceof Error) return withStack(value)
    if (typeof value !== 'object' || value === null) return String(value)
    const json = JSON.stringify(value, (_key, part) => {
      if (part instanceof Set || part instanceof Map) return [...part]
      if (part instanceof Error) return { ...part, name: part.name, message: part.message }
      return typeof part === 'bigint' ? String(part) : part
    })
    return String(json)
  } catch {
    return '[a value that cannot be printed]'
  }
}

export function installConsole(longestLine: number): void {
  lineLength = longestLine
  const plain = (...values: unknown[]): void => log('log', values.map(describe).join(' '))
  const error = (...values: unknown[]): void => log('error', values.map(describe).join(' '))
  globals.console = { log: plain, info: plain, debug: plain, trace: plain, warn: error, error }
}
