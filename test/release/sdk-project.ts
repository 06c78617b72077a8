// A scene project with the real SDK and scenelink's package, installed as an author does.
import { execFile } from 'node:child_process'
import { cpSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'

export const QUIETLY = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']

export async function runIn(cwd: string, command: string, args: string[], more = {}) {
  const env = { ...process.env, DCL_DISABLE_ANALYTICS: 'true', ...more }
  // The type checker writes its errors to stdout.
  return promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(error.message + error.stdout)
  })
}

export const GLOB_POLYFILL = join(import.meta.dirname, '../../sdk/glob-sync.cjs')

export function buildIn(project: string, ...flags: string[]) {
  const args = ['-r', GLOB_POLYFILL, 'node_modules/.bin/sdk-commands', 'build', '--skip-install', ...flags]
  return runIn(project, process.execPath, args)
}

/** Copies the project `scoreboard` to this folder. The package's tarball goes beside it. */
export async function installScoreboard(project: string): Promise<void> {
  const scratch = dirname(project)
  cpSync(join(import.meta.dirname, 'scoreboard'), project, { recursive: true })
  await runIn(project, 'npm', ['ci', '--include=dev', ...QUIETLY])
  const checkout = join(import.meta.dirname, '../..')
  const packed = await runIn(checkout, 'npm', ['pack', '--pack-destination', scratch, ...QUIETLY])
  const tarball = join(scratch, packed.stdout.trim().split('\n').at(-1))
  await runIn(project, 'npm', ['install', '--include=dev', tarball, ...QUIETLY])
}
