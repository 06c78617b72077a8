import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import { LoadError } from './load-error.js'

/** Parses JSON as people write it, with comments and trailing commas. A key given twice is ambiguous, and refused. */
export function parseJson(text: string, file: string): unknown {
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

  if (text.trim() === '') throw new LoadError(`${file} is empty. It needs at least { "main": "index.ts" }.`)
  const errors: ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true })
  const [first] = errors
  if (first || !tree) {
    const code = first ? printParseErrorCode(first.error) : 'ValueExpected'
    const words = code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()
    const hint = code === 'InvalidEscapeCharacter' ? 'Write a backslash as \\\\, or use /.' : 'Correct the JSON there.'
    fail(first?.offset ?? 0, `this is not valid JSON (${words}). ${hint}`)
  }
  return toValue(tree)
}
