import { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js'

/** The WHATWG "decode": UTF-8, unless a byte order mark says UTF-16. A bad byte becomes U+FFFD. */
export { decodeText }

export function placeIn(file: string, text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  return `${file}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
}

/** Decodes a file of settings, where a lost character can change a name or a path. */
export function decodeSettings(bytes: Uint8Array, file: string, warn: (text: string) => void): string {
  const text = decodeText(bytes)
  const lost = text.search(/\ufffd|\0/)
  if (lost >= 0) warn(`${placeIn(file, text, lost)}: this is not UTF-8, and is misread. Save the file as UTF-8.`)
  return text
}
