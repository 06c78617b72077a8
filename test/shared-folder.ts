import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** Skips a test that lacks something from outside the repository, and says so. In CI nothing may be skipped. */
export function need(context, isThere: boolean, missing: string): void {
  if (isThere) return
  if (process.env.CI) throw new Error(missing)
  console.warn(`Skipped: ${missing}`)
  context.skip(missing)
}

/** A path in the reference folder beside the repository, which holds other people's recordings. */
export function sharedPath(context, path: string): string {
  const full = fileURLToPath(new URL(`../../shared/${path}`, import.meta.url))
  need(context, existsSync(full), `../shared/${path} is not beside this checkout.`)
  return full
}
