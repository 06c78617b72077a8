import { type JSONVisitor, type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser'
import { LoadError } from './load-error.js'
import { placeIn } from './text.js'

/** Parsing recurses, and no real file comes near this. */
const DEEPEST = 100
const SYNTAX = { allowTrailingComma: true }

export const BACKSLASH_FIX = 'Write a backslash as \\\\, or use /'

function fixFor(code: string, token: string): string {
  if (/[\0\ufffd]/.test(token) && code === 'InvalidSymbol') return 'Save the file as UTF-8.'
  if (code === 'InvalidEscapeCharacter' || code === 'InvalidUnicode') return `${BACKSLASH_FIX}.`
  return /^['‘’“”„]/.test(token) ? 'Use straight double quotes: ".' : 'Correct the JSON there.'
}

export function parseJson(text: string, file: string, example: string, deepest = DEEPEST): unknown {
  function fail(offset: number, problem: string): never {
    throw new LoadError(`${placeIn(file, text, offset)}: ${problem}`)
  }

  /** The library's own `parse` would silently take the last value of a key that is given twice. */
  function toValue({ type, children = [], value }: Node): unknown {
    if (type !== 'object') return type === 'array' ? children.map(toValue) : value
    const entries = new Map<string, unknown>()
    for (const [key, content] of children.map((property) => property.children as [Node, Node])) {
      const parsed = toValue(content)
      if (entries.has(key.value) && JSON.stringify(entries.get(key.value)) !== JSON.stringify(parsed))
        fail(key.offset, `"${key.value}" is given twice, with different values. Remove one.`)
      entries.set(key.value, parsed)
    }
    return Object.fromEntries(entries)
  }

  const checkDepth: JSONVisitor['onArrayBegin'] = (offset, _length, _line, _column, pathOf) => {
    if (pathOf().length >= deepest) fail(offset, `this is nested too deeply, past ${deepest} levels.`)
  }
  const onError: JSONVisitor['onError'] = (error, offset, length) => {
    const code = printParseErrorCode(error)
    const words = code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()
    fail(offset, `this is not valid JSON (${words}). ${fixFor(code, text.slice(offset, offset + length))}`)
  }
  if (text.trim() === '') throw new LoadError(`${file} is empty. It needs at least ${example}.`)
  visit(text, { onArrayBegin: checkDepth, onObjectBegin: checkDepth, onError }, SYNTAX)
  return toValue(parseTree(text, [], SYNTAX) as Node)
}
