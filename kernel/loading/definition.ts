import { stat } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { LRUCache } from 'lru-cache'
import { NO_BYTES } from '../../crdt/bytes.js'
import { numberOf } from '../../crdt/entity.js'
import { MessageReader } from '../../crdt/framing.js'
import type { Limits } from '../limits.js'
import { readAssetRules } from './assets.js'
import { type Compiled, compile, packSourceMap } from './compile.js'
import { findInScene, readInScene, unlessMissing } from './files.js'
import { parseJson } from './json.js'
import { LoadError } from './load-error.js'
import { type Manifest, readManifest } from './manifest.js'
import { decodeSettings, decodeText } from './text.js'
import { parseVariables, type Variables } from './variables.js'

/** A scene without a folder. */
export type InlineScene = {
  name: string
  /** As in `scene.json`. Without either, the scene is portable. */
  base?: string
  parcels?: string[]
  /** The `scenelink` part of `scene.json`. */
  scenelink?: object
  /** As in `scene.json`: gives a scene that runs for each player a server. */
  authoritativeMultiplayer?: boolean
} & (
  | {
      /** TypeScript, whose relative imports start from the working directory. */
      source: string
    }
  | {
      /** A finished ADR-133 bundle. */
      bundle: string
    }
)

/** A scene's folder, or a scene given as text. */
export type SceneSource = string | InlineScene

export interface Definition {
  readonly name: string
  readonly source: SceneSource
  readonly folder: string | undefined
  readonly manifest: Manifest
  /** Absent for a scene that sleeps. */
  readonly code: string | undefined
  /** Deflated. */
  readonly sourceMap: Uint8Array | undefined
  readonly mainCrdt: Uint8Array | undefined
  /** Those of `.env`, for a scene that has a server. */
  readonly variables?: Variables
  /** The files whose change calls for a reload. */
  readonly inputs: readonly string[]
}

const TYPESCRIPT = /\.[cm]?tsx?$/i
const LEAST_MANIFEST = '{ "main": "index.ts" }'
const LONGEST_NAME = 100
/** Tests load the same text again and again, and compiling is most of what a load costs. */
const compiledInline = new LRUCache<string, Compiled>({ max: 32 })

export interface ReadOptions {
  readonly limits: Limits
  /** Is told the name that a scene wants as soon as that is known, even if the scene then fails to load. */
  claim(name: string, folder: string | undefined): void
  /** A folder's TypeScript keeps its `@dcl/sdk/testing` tests. */
  readonly hasTests?: boolean
  /** The code of a scene that may sleep is not read. */
  readonly startsAsleep?: boolean
}

export async function readDefinition(source: SceneSource, options: ReadOptions): Promise<Definition> {
  if (typeof source === 'string') return readFolder(source, options)
  const isInline = typeof source?.name === 'string' && ('source' in source || 'bundle' in source)
  if (isInline) return readInline(source, options)
  throw new LoadError('A scene is the path of its folder, or { name, source } with its TypeScript as text.')
}

/** What is kept of a scene while it sleeps. */
export function withoutCode(definition: Omit<Definition, 'code' | 'sourceMap'>): Definition {
  return { ...definition, code: undefined, sourceMap: undefined, mainCrdt: undefined }
}

async function readInline(source: InlineScene, { limits, claim, startsAsleep }: ReadOptions): Promise<Definition> {
  const { base, parcels, scenelink, authoritativeMultiplayer } = source
  const where = `The scene "${source.name}"`
  const name = checkedName(source.name, where)
  claim(name, undefined)
  const metadata = { main: 'inline', scene: { base, parcels }, scenelink, authoritativeMultiplayer }
  const manifest = readManifest(metadata, where, limits)
  const common = { name, source, folder: undefined, manifest, mainCrdt: undefined, inputs: [] }
  if (startsAsleep && manifest.maySleep) return withoutCode(common)
  if ('bundle' in source) return { ...common, code: source.bundle, sourceMap: undefined }

  const key = `${name}\n${source.source}`
  const entry = { folder: process.cwd(), name, text: source.source }
  const compiled = compiledInline.get(key) ?? (await compile(entry, 0, false, (text) => manifest.warnings.push(text)))
  // Text that imports files is not cached, since those may change.
  if (compiled.inputs.length === 0) compiledInline.set(key, compiled)
  return { ...common, code: compiled.code, sourceMap: compiled.sourceMap }
}

async function readFolder(
  path: string,
  { limits, claim, hasTests = false, startsAsleep }: ReadOptions,
): Promise<Definition> {
  const folder = resolve(path)
  const where = join(path, 'scene.json')
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) {
    throw new LoadError(`${path} is not a folder. Give the folder that holds the scene's scene.json.`)
  }

  const optional = <T>(reading: Promise<T>): Promise<T | undefined> =>
    unlessMissing(reading).catch((error) => Promise.reject(new LoadError(`${where}: ${error.message}`)))
  const read = (file: string): Promise<Uint8Array | undefined> => optional(readInScene(folder, file, limits))

  const json = await read('scene.json')
  if (!json) throw new LoadError(`${where} is missing. Create it, with at least ${LEAST_MANIFEST}.`)
  const warnings: string[] = []
  const warn = (text: string): unknown => warnings.push(text)
  let manifest: Manifest | undefined
  try {
    manifest = readManifest(parseJson(decodeSettings(json, where, warn), where, LEAST_MANIFEST), where, limits)
  } finally {
    // A folder whose scene.json is broken still claims its own name.
    claim((manifest?.name ?? basename(folder)).normalize(), folder)
  }
  await readAssetRules(folder, warn).catch((error) => warn(`${path}: renderers are served no file. ${error.message}`))
  const dotenv = manifest.isAuthoritative ? await read('.env') : undefined
  const variables = dotenv && parseVariables(dotenv, join(path, '.env'), warn)
  manifest.warnings.unshift(...warnings)
  const { main, sdk } = manifest
  const name = checkedName(manifest.name ?? basename(folder), where)
  const mainCrdt = await read('main.crdt')
  const file = await optional(findInScene(folder, main))
  const common = { name, source: folder, folder, manifest, mainCrdt, variables }
  const inputs = ['scene.json', 'main.crdt', ...(manifest.isAuthoritative ? ['.env'] : [])].map((it) =>
    join(folder, it),
  )

  const sdk6 = new LoadError(`${where} belongs to an SDK6 scene, and scenelink runs SDK7 only. Migrate it to SDK7.`)
  if (sdk?.startsWith('6')) throw sdk6
  if (sdk !== undefined && !sdk.startsWith('7'))
    throw new LoadError(`${where}: "runtimeVersion" is "${sdk}", and scenelink runs SDK7 only. Set it to "7".`)
  if (!file) {
    if (sdk === undefined && /"decentraland-ecs"/.test(decodeText((await read('package.json')) ?? NO_BYTES))) throw sdk6
    const fix = TYPESCRIPT.test(main)
      ? 'Create it, or correct "main".'
      : 'Build the scene (npm run build), or correct "main".'
    throw new LoadError(`${where} names "${main}" as its main, but there is no such file. ${fix}`)
  }

  if (startsAsleep && manifest.maySleep) return withoutCode({ ...common, inputs })
  if (TYPESCRIPT.test(main)) {
    const compiled = await compile({ folder, file }, lastNumberIn(mainCrdt), hasTests, (text) =>
      manifest.warnings.push(text),
    )
    return { ...common, ...compiled, inputs: [...inputs, ...compiled.inputs] }
  }
  const code = decodeText((await read(main)) ?? NO_BYTES)
  if (!/onUpdate|onStart/.test(code) || (sdk === undefined && /\bdcl\.(addEntity|onUpdate|loadModule)\b/.test(code))) {
    if (/\bdcl\.|\bnew Entity\(/.test(code)) throw sdk6
    throw new LoadError(
      `${join(path, main)} exports neither onStart nor onUpdate. Build it with the SDK, or name a .ts file as "main".`,
    )
  }
  const mapFile = await read(`${main}.map`).catch(() => undefined)
  return { ...common, code, sourceMap: mapFile && packSourceMap(decodeText(mapFile)), inputs: [...inputs, file] }
}

/** Accents are composed, since macOS stores a folder's name decomposed and an author types it composed. */
function checkedName(name: string, where: string): string {
  if (name !== '' && name.length <= LONGEST_NAME && !/^@|\p{Cc}/u.test(name)) return name.normalize()
  const rule = `1 to ${LONGEST_NAME} characters, no control characters and no @ in front`
  throw new LoadError(`${where}: ${JSON.stringify(name)} cannot be a scene's name (${rule}). Set "scenelink.name".`)
}

function lastNumberIn(crdt: Uint8Array | undefined): number {
  let last = 0
  const message = new MessageReader(crdt ?? NO_BYTES, () => {})
  while (message.next()) last = Math.max(last, numberOf(message.entity))
  return last
}
