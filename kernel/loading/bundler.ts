import { existsSync } from 'node:fs'
import { readFile, realpath } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type BuildFailure, build, type Plugin } from 'esbuild'
import { SDK_POLL } from '../../scenes/contract/link.js'
import { BUNDLE_NAME } from './bundle-name.js'
import { tuneEngine } from './engine-tuning.js'
import { isInside } from './files.js'
import { LoadError } from './load-error.js'
import { JSX_DEFAULTS, loaderFor, REACT_PACKAGES, reactAliases, SUPPLY_JSX } from './react.js'

/** The code of a scene: a file, or text whose imports are looked up from `folder`, which is a real path. */
export type Entry = { folder: string } & ({ file: string } | { name: string; text: string })

export interface Bundle {
  code: string
  sourceMap: string
  /** The author's files that went into the bundle, without those of packages. */
  inputs: string[]
  /** All files that went into it, with a package's manifest in place of those of the pinned SDK. */
  files: string[]
}

const require = createRequire(import.meta.url)
const DIST = fileURLToPath(new URL('../..', import.meta.url))
const ECS = dirname(require.resolve('@dcl/ecs/package.json'))
const MATH = dirname(require.resolve('@dcl/ecs-math/package.json'))
const CODE = /\.[cm]?[jt]sx?$/i
/** Matches the folder of the innermost installed package in a path. */
const PACKAGE = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^.@\\/][^\\/]*(?=[\\/])/
/** Spares a plugin call for each of the engine's many files. esbuild's filters have no negative lookahead. */
const NOT_IN_ECS = [...ECS]
  .map((character) => character.replace(/[\\^$.*+?()[\]{}|-]/, '\\$&'))
  .reduceRight((rest, character) => `(?:[^${character}]|${character}${rest})`, '[^\\\\/]')
const OUTSIDE = "which is outside the scene's folder"
const INLINE = 'scenelink:inline'

/** Packages taken from scenelink's own install, so that two files make a scene and a scene has exactly one engine. */
export const SUPPLIED: Record<string, string> = {
  '@dcl/ecs': ECS,
  '@dcl/sdk/ecs': ECS,
  '@dcl/ecs-math': MATH,
  '@dcl/sdk/math': MATH,
  'scenelink/scene': join(DIST, 'scenes/library/index.js'),
  'scenelink/scene/text': join(DIST, 'scenes/library/text/index.js'),
  'scenelink/scene/ui': join(DIST, 'scenes/library/ui/index.js'),
}

/** scenelink's other entry points need Node. One clear error replaces one for each Node module that they import. */
const REFUSE_HOST_MODULES: Plugin = {
  name: 'host modules',
  setup(plugin) {
    plugin.onResolve({ filter: /^scenelink(\/(testing|pulse|renderer))?$/ }, ({ path }) => ({
      errors: [{ text: `"${path}" is for hosts and tests, and a scene imports "scenelink/scene"` }],
    }))
  },
}

/** The SDK's own entry point polls for the events of `MessageBus`. This lets ours do so, in a scene that has one. */
const OFFER_POLL: Plugin = {
  name: 'SDK events',
  setup(plugin) {
    plugin.onLoad({ filter: /[\\/]@dcl[\\/]sdk[\\/]observables\.js$/ }, async ({ path }) => ({
      contents: `${await readFile(path, 'utf8')}\nglobalThis.${SDK_POLL} = pollEvents`,
    }))
  },
}

function inlineModule(name: string, text: string, resolveDir: string): Plugin {
  return {
    name: 'inline',
    setup(plugin) {
      plugin.onResolve({ filter: /^scenelink:inline$/ }, () => ({
        path: join(resolveDir, `${name}.ts`),
        pluginData: INLINE,
      }))
      plugin.onLoad({ filter: /\.ts$/ }, async ({ pluginData }) =>
        pluginData === INLINE ? { contents: text, loader: await loaderFor(text), resolveDir } : undefined,
      )
    },
  }
}

/**
 * Lists the author's files in `inputs`, by the real path that each import resolves to. Scenes may share code, but with
 * `confinesData` other data must come from `folder` or a package: it would be a way around the bounds of `readFile`.
 */
function trackInputs(folder: string, inputs: Set<string>, confinesData: boolean): Plugin {
  return {
    name: 'inputs',
    setup(plugin) {
      plugin.onLoad({ filter: new RegExp(`^${NOT_IN_ECS}`), namespace: 'file' }, async ({ path, with: attributes }) => {
        if (isInside(DIST, path)) return undefined
        const real = await realpath(path)
        const [installed] = PACKAGE.exec(real) ?? []
        if (installed && !isInside(installed, folder)) return undefined
        inputs.add(real)
        const isAllowed = !confinesData || isInside(folder, real) || (CODE.test(real) && !attributes.type)
        return isAllowed ? undefined : { errors: [{ text: `it imports ${real}, ${OUTSIDE}` }] }
      })
    },
  }
}

/** Bundles TypeScript as ADR-133 asks. New entities get numbers above `lastStaticNumber`, the highest in `main.crdt`. */
export async function bundle(entry: Entry, lastStaticNumber: number, hasTests = false): Promise<Bundle> {
  const { folder } = entry
  const contents = [
    `import { asBundle } from ${JSON.stringify(join(DIST, 'scenes/entry.js'))}`,
    `import * as scene from ${JSON.stringify('file' in entry ? entry.file : INLINE)}`,
    'module.exports = asBundle(scene)',
  ].join('\n')

  const inputs = new Set<string>()
  const inline = 'text' in entry ? [inlineModule(entry.name, entry.text, folder)] : []
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: folder },
    absWorkingDir: folder,
    outfile: BUNDLE_NAME,
    write: false,
    metafile: true,
    bundle: true,
    format: 'cjs',
    platform: 'browser',
    target: 'es2020',
    sourcemap: 'external',
    sourcesContent: false,
    logLevel: 'silent',
    external: ['~system/*'],
    alias: { ...SUPPLIED, ...reactAliases(folder) },
    inject: [JSX_DEFAULTS],
    plugins: [
      REFUSE_HOST_MODULES,
      SUPPLY_JSX,
      ...inline,
      trackInputs(folder, inputs, 'file' in entry),
      OFFER_POLL,
      tuneEngine(ECS, DIST),
    ],
    define: {
      // Without it, `test` of @dcl/sdk/testing does nothing.
      DEBUG: String(hasTests),
      'process.env.NODE_ENV': '"production"',
      DCL_MAX_COMPOSITE_ENTITY: String(lastStaticNumber),
    },
  }).catch((failure) => Promise.reject(describeBuildFailure(failure, folder)))
  const textOf = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? ''
  const read = Object.keys(metafile.inputs).map((path) => resolve(folder, path))
  const files = read.map((path) => (isInside(ECS, path) ? join(ECS, 'package.json') : path))
  const own = [
    fileURLToPath(import.meta.url),
    join(DIST, 'kernel/loading/engine-tuning.js'),
    require.resolve('esbuild/package.json'),
  ]
  const real = [...new Set([...files, ...own])].filter((path) => existsSync(path))
  return {
    code: textOf('.js'),
    sourceMap: textOf('.map'),
    inputs: [...inputs],
    files: [...real, join(folder, 'package.json')],
  }
}

export function describeBuildFailure(failure: Partial<BuildFailure>, folder: string): unknown {
  const [first, ...others] = failure.errors ?? []
  if (!first) return failure
  const { location, text } = first
  const place = location
    ? `${relative('.', resolve(folder, location.file))}:${location.line}:${location.column + 1}`
    : folder
  const more = others.length > 0 ? ` (and ${others.length} more)` : ''
  return new LoadError(`${place} does not compile: ${text}${more}. ${fixFor(text)}`)
}

function fixFor(problem: string): string {
  if (problem.startsWith('Could not resolve')) {
    const supplied = [...Object.keys(SUPPLIED), ...REACT_PACKAGES].join(', ')
    return `Check the path, or install the package beside it: only ${supplied} are supplied.`
  }
  if (problem.endsWith(OUTSIDE)) return 'Only code can be imported from there. Move the file into the folder.'
  if (problem.startsWith('Top-level await')) return 'Move it into "export async function main()".'
  return 'Correct it, then load it again.'
}
