import type { LogLine } from '../runner.js'
import { globals, post } from './host.js'

let lineLength = Number.POSITIVE_INFINITY

/** The host cuts a long line. One character past the limit is enough for it to see that it has to. */
export function log(level: LogLine['level'], text: string): void {
  post({ type: 'log', level, text: text.slice(0, lineLength + 1) })
}

/** V8 puts the message in `stack`, and QuickJS does not. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return describe(error)
  const title = `${error.name}: ${error.message}`
  const frames = String(error.stack ?? '')
    .split('\n')
    .filter((line) => line.startsWith('    at '))
  return [title, ...frames].join('\n')
}

/** Logs an error that the scene did not catch. One that ran out of stack stops the scene. */
export function reportError(error: unknown): void {
  const isOverflow = error instanceof Error && /^(stack overflow|Maximum call stack size exceeded)$/.test(error.message)
  log('exception', describeError(error))
  if (isOverflow) post({ type: 'fatal', reason: 'it recursed until the stack overflowed' })
}

/** Runs a callback of the scene, whose failure must not keep the next from running. */
export function guarded(callback: () => void): void {
  try {
    callback()
  } catch (error) {
    reportError(error)
  }
}

function describe(value: unknown): string {
  if (value instanceof Error) return describeError(value)
  if (typeof value !== 'object' || value === null) return String(value)
  try {
    return JSON.stringify(value, (_key, part) => {
      if (part instanceof Set || part instanceof Map) return [...part]
      if (part instanceof Error) return { ...part, name: part.name, message: part.message }
      return typeof part === 'bigint' ? String(part) : part
    })
  } catch {
    return '[an object that refers to itself]'
  }
}

export function installConsole(longestLine: number): void {
  lineLength = longestLine
  const writer =
    (level: LogLine['level']) =>
    (...values: unknown[]): void =>
      log(level, values.map(describe).join(' '))
  const plain = writer('log')
  const error = writer('error')
  globals.console = { log: plain, info: plain, debug: plain, trace: plain, warn: error, error }
}
