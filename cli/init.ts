import { existsSync } from 'node:fs'
import { cp, readdir, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Command } from 'commander'
import { say } from './terminal.js'

const PACKAGE = resolve(fileURLToPath(import.meta.url), '../../..')

interface Starter {
  folder: string
  what: string
  scripts: { start: string; test: string }
  /** What it needs beside scenelink. */
  packages: Record<string, string>
}

const LINKED: Starter = {
  folder: join(PACKAGE, 'scenes/starter'),
  what: 'the scenes lamp and switch, and their test,',
  scripts: { start: 'scenelink run lamp switch --watch', test: 'node --test scenes.test.mjs' },
  packages: {},
}

const MULTIPLAYER: Starter = {
  folder: join(PACKAGE, 'scenes/multiplayer-starter'),
  what: 'the game tiles and its test',
  scripts: { start: 'scenelink run tiles --watch --public-port 7801', test: 'node --test tiles.test.mjs' },
  // A scene gets scenelink's own engine, so the SDK has to be of that version.
  packages: { '@dcl/sdk': createRequire(import.meta.url)('@dcl/ecs/package.json').version },
}

export function initCommand(): Command {
  return new Command('init')
    .description('write a starter pair of linked scenes, with a test; nothing is overwritten')
    .argument('[DIR]', 'where to write them', '.')
    .option('--multiplayer', "write a game that uses the SDK's syncEntity and MessageBus, in place of those")
    .action((folder: string, { multiplayer }) => init(folder, multiplayer ? MULTIPLAYER : LINKED))
}

async function init(folder: string, starter: Starter): Promise<void> {
  const taken = (await readdir(starter.folder)).filter((name) => existsSync(join(folder, name)))
  if (taken.length > 0) {
    throw new Error(`${resolve(folder)} already has ${taken.join(', ')}. Give another folder: scenelink init my-world`)
  }
  const manifest = join(folder, 'package.json')
  const hasManifest = existsSync(manifest)
  try {
    await cp(starter.folder, folder, { recursive: true })
    if (!hasManifest) await writeFile(manifest, packageJson(starter))
  } catch (error) {
    throw new Error(`${resolve(folder)} cannot be written to (${(error as NodeJS.ErrnoException).code}).`)
  }

  say(`wrote ${starter.what} to ${resolve(folder)}. In that folder:`)
  const missing = Object.entries(starter.packages).filter(([name]) => !isInstalled(name, manifest))
  const unlisted = hasManifest ? missing.map(([name, version]) => ` --save-dev ${name}@${version}`).join('') : ''
  if (missing.length > 0 || !isInstalled('scenelink', manifest)) say(`  npm install${unlisted}`)
  say(`  npx ${starter.scripts.start}`)
  say(`  ${starter.scripts.test}`)
}

/** The new project depends on this very copy of scenelink. */
function packageJson({ scripts, packages }: Starter): string {
  const devDependencies = { ...packages, scenelink: `file:${PACKAGE}` }
  return `${JSON.stringify({ private: true, scripts, devDependencies }, null, 2)}\n`
}

function isInstalled(name: string, from: string): boolean {
  try {
    createRequire(resolve(from)).resolve(`${name}/package.json`)
    return true
  } catch {
    return false
  }
}
