import { readFileSync, statSync } from 'node:fs'
import { parseJson } from '../../kernel/loading/json.js'
import { decodeSettings } from '../../kernel/loading/text.js'
import { complain } from '../terminal.js'

/** Room for some 200,000 banned wallets. */
const MAX_FILE_BYTES = 10 * 1024 * 1024

function readText(path: string): string {
  try {
    if (statSync(path).size <= MAX_FILE_BYTES) return decodeSettings(readFileSync(path), path, complain)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new Error(`${path} cannot be read (${code}). Give the path of a JSON file.`)
  }
  throw new Error(`${path} is larger than ${MAX_FILE_BYTES} bytes. Give the path of a settings file.`)
}

/** Reads one JSON object, which may have comments and trailing commas. An error names the line. */
export function readSettingsFile(path: string): Map<string, unknown> {
  const settings = parseJson(readText(path), path, '{}')
  if (typeof settings === 'object' && settings !== null && !Array.isArray(settings))
    return new Map(Object.entries(settings))
  throw new Error(`${path} must hold one JSON object, like { "name": 1 }.`)
}
