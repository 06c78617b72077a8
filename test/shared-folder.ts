import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import type { TestContext } from 'vitest'

/** Skips a test, and prints why. */
export function skip(context: TestContext, reason: string): void {
  console.warn(`Skipped: ${reason}`)
  context.skip(reason)
}

/** Skips a test that lacks a program, and says so. CI installs every program, so there the test fails instead. */
export function need(context: TestContext, isThere: boolean, missing: string): void {
  if (isThere) return
  if (process.env.CI) throw new Error(missing)
  skip(context, missing)
}

/**
 * A path in the reference folder beside the repository, which holds other people's recordings. A clone comes without
 * that folder, so the test is skipped if the path is missing, in CI too.
 */
export function sharedPath(context: TestContext, path: string): string {
  const full = fileURLToPath(new URL(`../../shared/${path}`, import.meta.url))
  if (!existsSync(full)) skip(context, `../shared/${path} is not beside this checkout.`)
  return full
}
