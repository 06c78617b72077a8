import { readFileSync, statSync } from 'node:fs'
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'

/** Room for some 200,000 banned wallets. */
const MAX_FILE_BYTES = 10 * 1024 * 1024

/** Windows tools write UTF-16, and put a byte order mark first. */
function decode(bytes: Buffer): string {
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder('utf-16be').decode(bytes)
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8').decode(bytes)
}

function readText(path: string): string {
  try {
    if (statSync(path).size <= MAX_FILE_BYTES) return decode(readFileSync(path))
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new Error(`${path} cannot be read (${code}). Give the path of a JSON file.`)
  }
  throw new Error(`${path} is larger than ${MAX_FILE_BYTES} bytes. Give the path of a settings file.`)
}

function parse(text: string, errors: ParseError[]): Node | undefined {
  try {
    return parseTree(text, errors, { allowTrailingComma: true })
  } catch {
    // Nested too deeply for the stack.
    return undefined
  }
}

/** Reads one JSON object, which may have comments and trailing commas. Throws with the line of a fault. */
export function readSettingsFile(path: string): Map<string, unknown> {
  const text = readText(path)
  const placeOf = (offset: number): string => `${path}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}`
  const errors: ParseError[] = []
  const root = parse(text, errors)
  if (errors[0]) {
    const fault = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase()
    throw new Error(`${placeOf(errors[0].offset)}: ${fault}. Write a JSON object, with straight double quotes.`)
  }
  if (root?.type !== 'object') throw new Error(`${path} must hold one JSON object, like { "name": 1 }.`)

  const settings = new Map<string, unknown>()
  for (const { children, offset } of root.children ?? []) {
    const [name, value] = (children ?? []).map(getNodeValue)
    if (settings.has(name)) throw new Error(`${placeOf(offset)}: ${JSON.stringify(name)} is set twice. Keep one.`)
    settings.set(name, value)
  }
  return settings
}
