import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser'
import { LoadError } from './load-error.js'

/** Parsing recurses, and no real file comes near this. */
const DEEPEST = 100

export const BACKSLASH_FIX = 'Write a backslash as \\\\, or use /'

function fixFor(code: string, character: string): string {
  if (code === 'InvalidEscapeCharacter' || code === 'InvalidUnicode') return `${BACKSLASH_FIX}.`
  return /['‘’“”„]/.test(character) ? 'Use straight double quotes: ".' : 'Correct the JSON there.'
}

/** Parses JSON as people write it, with comments and trailing commas. A key given twice is ambiguous, and refused. */
export function parseJson(text: string, file: string, example: string): unknown {
  function fail(offset: number, problem: string): never {
    const lines = text.slice(0, offset).split(/\r\n|\r|\n/)
    throw new LoadError(`${file}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`)
  }

  function toValue({ type, children = [], value }: Node): unknown {
    if (type === 'array') return children.map(toValue)
    if (type !== 'object') return value
    const entries = new Map<string, unknown>()
    for (const property of children) {
      const [key, content] = property.children as [Node, Node]
      const parsed = toValue(content)
      const isRepeat = entries.has(key.value) && JSON.stringify(entries.get(key.value)) !== JSON.stringify(parsed)
      if (isRepeat) fail(key.offset, `"${key.value}" is given twice, with different values. Remove one.`)
      entries.set(key.value, parsed)
    }
    return Object.fromEntries(entries)
  }

  if (text.trim() === '') throw new LoadError(`${file} is empty. It needs at least ${example}.`)
  let depth = 0
  const enter = (offset: number): void => {
    if (++depth > DEEPEST) fail(offset, `this is nested too deeply, past ${DEEPEST} levels.`)
  }
  const leave = (): void => void depth--
  visit(text, { onArrayBegin: enter, onObjectBegin: enter, onArrayEnd: leave, onObjectEnd: leave })

  const errors: ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true })
  const [first] = errors
  if (first || !tree) {
    const code = first ? printParseErrorCode(first.error) : 'ValueExpected'
    const words = code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()
    const offset = first?.offset ?? 0
    fail(offset, `this is not valid JSON (${words}). ${fixFor(code, text.charAt(offset))}`)
  }
  return toValue(tree)
}
