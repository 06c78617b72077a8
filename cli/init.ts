import { existsSync } from 'node:fs'
import { cp, readdir, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Command } from 'commander'
import { say } from './terminal.js'

const PACKAGE = resolve(fileURLToPath(import.meta.url), '../../..')
const STARTER = join(PACKAGE, 'scenes/starter')
const SCRIPTS = { start: 'scenelink run lamp switch --watch', test: 'node --test scenes.test.mjs' }

export function initCommand(): Command {
  return new Command('init')
    .description('write a starter pair of linked scenes, with a test; nothing is overwritten')
    .argument('[DIR]', 'where to write them', '.')
    .action(init)
}

async function init(folder: string): Promise<void> {
  const taken = (await readdir(STARTER)).filter((name) => existsSync(join(folder, name)))
  if (taken.length > 0) {
    throw new Error(`${resolve(folder)} already has ${taken.join(', ')}. Give another folder: scenelink init my-world`)
  }
  const manifest = join(folder, 'package.json')
  try {
    await cp(STARTER, folder, { recursive: true })
    if (!existsSync(manifest)) await writeFile(manifest, packageJson())
  } catch (error) {
    throw new Error(`${resolve(folder)} cannot be written to (${(error as NodeJS.ErrnoException).code}).`)
  }

  say(`wrote the scenes lamp and switch, and their test, to ${resolve(folder)}. In that folder:`)
  if (!findsScenelink(manifest)) say('  npm install')
  say(`  npx ${SCRIPTS.start}`)
  say(`  ${SCRIPTS.test}`)
}

/** The new project depends on this very copy of scenelink. */
function packageJson(): string {
  return `${JSON.stringify({ private: true, scripts: SCRIPTS, devDependencies: { scenelink: `file:${PACKAGE}` } }, null, 2)}\n`
}

function findsScenelink(from: string): boolean {
  try {
    createRequire(resolve(from)).resolve('scenelink/package.json')
    return true
  } catch {
    return false
  }
}
