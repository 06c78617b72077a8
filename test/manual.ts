import { readFileSync } from 'node:fs'

/** The code blocks of a page of the manual, in order. One that the page says to save has its `path`. */
export function blocksOf(page: string | URL) {
  const blocks = readFileSync(page, 'utf8').matchAll(/(?:this as `([^`]+)`[^\n]*\n\n)?^```(\w+)\n(.*?)^```/gms)
  return [...blocks].map(([, path, language, text]) => ({ path, language, text }))
}
