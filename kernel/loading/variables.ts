// The variables that a scene's server reads with the SDK's `EnvVar`. No message here may quote a value.
import { parse } from 'dotenv'
import { LoadError } from './load-error.js'
import { decodeSettings } from './text.js'

export type Variables = Readonly<Record<string, string>>

/** The limits of Decentraland's service. */
const VALUE_BYTES = 10 * 1024
const ALL_BYTES = 256 * 1024
/** A shorter value, such as "true" or "100", is no secret, and hiding it would garble the log. */
const SHORTEST_SECRET = 8

export function checkVariables(variables: unknown, where: string): Variables {
  if (typeof variables !== 'object' || variables === null || Array.isArray(variables))
    throw new LoadError(`${where} must be an object such as { API_KEY: 'text' }.`)
  let total = 0
  for (const [name, value] of Object.entries(variables)) {
    if (typeof value !== 'string') throw new LoadError(`${where}: the variable ${JSON.stringify(name)} must be text.`)
    const bytes = Buffer.byteLength(value)
    if (bytes > VALUE_BYTES)
      throw new LoadError(`${where}: the variable ${JSON.stringify(name)} has over ${VALUE_BYTES} bytes.`)
    total += bytes
  }
  if (total > ALL_BYTES) throw new LoadError(`${where}: the variables have over ${ALL_BYTES} bytes together.`)
  return variables as Variables
}

/** Reads a file of `NAME=value` lines. Node 20's own parser takes a line of spaces for part of the next name. */
export function parseVariables(bytes: Uint8Array, file: string, warn: (text: string) => void): Variables {
  return checkVariables(parse(decodeSettings(bytes, file, warn)), file)
}

/** Returns a function that puts each variable's name in place of its value, also where that is quoted as JSON. */
export function maskerOf(variables: Variables): (text: string) => string {
  const secrets = Object.entries(variables)
    .filter(([, value]) => value.length >= SHORTEST_SECRET)
    .flatMap(([name, value]) => [value, JSON.stringify(value).slice(1, -1)].map((text) => ({ name, text })))
    .sort((a, b) => b.text.length - a.text.length)
  return (line) => secrets.reduce((masked, { name, text }) => masked.replaceAll(text, () => `[${name}]`), line)
}
