import { join, relative, resolve, sep } from 'node:path'
import { Command, InvalidArgumentError } from 'commander'
import { limitsWith } from '../kernel/limits.js'
import { readAssetRules } from '../kernel/loading/assets.js'
import { readDefinition } from '../kernel/loading/definition.js'
import { isInside } from '../kernel/loading/files.js'
import { listMedia } from '../kernel/loading/media-list.js'
import { projectFiles } from '../kernel/realm/project.js'
import { parsePublicUrl, socketUrlOf } from '../kernel/server/players-port.js'
import { type OutputFile, writeOutput } from './output-folder.js'
import { say } from './terminal.js'

interface ExportOptions {
  url: string
  out: string
  drawPlayers?: boolean
}

export function exportCommand(): Command {
  return new Command('export')
    .description("write a hosted scene's thin scene as a project that the SDK builds and deploys")
    .argument('<DIR>', "the scene's folder")
    .requiredOption('--url <URL>', "the address of the players' port, as in --public-url of run", parseUrl)
    .requiredOption('--out <FOLDER>', 'where to write it; only what an earlier export wrote there is replaced')
    .option('--draw-players', 'draw the other players, for a realm that has no comms of its own')
    .action(exportScene)
}

function parseUrl(text: string): string {
  try {
    return socketUrlOf(parsePublicUrl(text))
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message)
  }
}

async function exportScene(path: string, { url, out, drawPlayers = false }: ExportOptions): Promise<void> {
  const limits = limitsWith()
  const scene = await readDefinition(path, { limits, claim() {} })
  const folder = resolve(path)
  await checkApart(folder, resolve(out))
  const faults: string[] = []
  const media = await listMedia(folder, limits, (text) => faults.push(text))
  if (faults.length > 0) throw new Error(`${faults.join('\n')}\nCorrect that, or list the files in .dclignore.`)

  const files = new Map<string, OutputFile>(media.map(({ path, real }) => [path, { copyOf: real }]))
  for (const [name, text] of Object.entries(projectFiles(scene, url, drawPlayers))) files.set(name, { text })
  await writeOutput(resolve(out), files)

  const warn = (text: string): void => say(text, { level: 'warning' })
  for (const text of scene.manifest.warnings) warn(text)
  if (url.startsWith('ws:')) warn('explorers open ws:// only in a preview, so a deployment needs a wss:// address')
  if (scene.manifest.parcels.length === 0) warn(`${scene.name} has no parcels, so its thin scene stands at 0,0`)
  say(`wrote the thin scene of ${scene.name} to ${resolve(out)}, with ${media.length} of its files. Next:`)
  say('  in that folder: npm install && npm run deploy')
  say(`  add the deployment's entity id to "scenelink": { "deployments": [] } in ${join(path, 'scene.json')}`)
  say(`  scenelink run ${path} --public-port 7801 --public-url ${url}`)
}

/** A copy among the scene's own files would be served, and copied again by the next export. */
async function checkApart(folder: string, out: string): Promise<void> {
  if (!isInside(folder, out)) return
  const route = relative(folder, out).split(sep).join('/')
  if (route !== '' && (await readAssetRules(folder)).ignored.ignores(`${route}/`)) return
  throw new Error(`${out} is among the scene's own files. Give a folder outside, or one that .dclignore lists.`)
}
