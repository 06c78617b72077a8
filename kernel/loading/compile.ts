import { realpath } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type BuildFailure, build, type Metafile, type Plugin } from 'esbuild'
import { BUNDLE_NAME } from './bundle-name.js'
import { isInside } from './files.js'
import { LoadError } from './load-error.js'

export interface Compiled {
  code: string
  sourceMap: string
  /** The author's files that went into it. */
  inputs: string[]
}

/** The code of a scene: a file, or text whose imports are looked up from `folder`. */
export type Entry = { folder: string } & ({ file: string } | { name: string; text: string })

const require = createRequire(import.meta.url)
const DIST = fileURLToPath(new URL('../..', import.meta.url))
const ECS = dirname(require.resolve('@dcl/ecs/package.json'))
const MATH = dirname(require.resolve('@dcl/ecs-math/package.json'))
const CODE = /\.[cm]?[jt]sx?$/i
const INLINE = 'scenelink:inline'

/** These come from our own install, so that two files make a scene, and so that it has exactly one engine. */
export const SUPPLIED: Record<string, string> = {
  '@dcl/ecs': ECS,
  '@dcl/sdk/ecs': ECS,
  '@dcl/ecs-math': MATH,
  '@dcl/sdk/math': MATH,
  'scenelink/scene': join(DIST, 'scenes/library/index.js'),
}

/** The other entry points are for Node, and would fail on each of its modules that they import. */
const REFUSE_HOST_MODULES: Plugin = {
  name: 'host modules',
  setup(plugin) {
    plugin.onResolve({ filter: /^scenelink(\/(testing|pulse|renderer))?$/ }, ({ path }) => ({
      errors: [{ text: `"${path}" is for hosts and tests, and a scene imports "scenelink/scene"` }],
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
      plugin.onLoad({ filter: /\.ts$/ }, ({ pluginData }) =>
        pluginData === INLINE ? { contents: text, loader: 'ts', resolveDir } : undefined,
      )
    },
  }
}

/** Bundles TypeScript as ADR-133 asks. New entities get numbers above `lastStaticNumber`, the highest in `main.crdt`. */
export async function compile(entry: Entry, lastStaticNumber: number): Promise<Compiled> {
  const folder = await realpath(entry.folder)
  const contents = [
    `import { asBundle } from ${JSON.stringify(join(DIST, 'scenes/entry.js'))}`,
    `import * as scene from ${JSON.stringify('file' in entry ? entry.file : INLINE)}`,
    'module.exports = asBundle(scene)',
  ].join('\n')

  try {
    const { outputFiles, metafile } = await build({
      stdin: { contents, resolveDir: folder },
      absWorkingDir: folder,
      outfile: BUNDLE_NAME,
      write: false,
      bundle: true,
      format: 'cjs',
      platform: 'browser',
      target: 'es2020',
      sourcemap: 'external',
      sourcesContent: false,
      metafile: true,
      logLevel: 'silent',
      external: ['~system/*'],
      alias: SUPPLIED,
      plugins: [REFUSE_HOST_MODULES, ...('text' in entry ? [inlineModule(entry.name, entry.text, folder)] : [])],
      define: {
        DEBUG: 'false',
        'process.env.NODE_ENV': '"production"',
        DCL_MAX_COMPOSITE_ENTITY: String(lastStaticNumber),
      },
    })
    const textOf = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? ''
    const inputs = authorsFiles(metafile, folder)
    // Scenes may share code. Data from elsewhere would be a way around the bounds of `readFile`.
    const stray = 'file' in entry && inputs.find(({ path, isCode }) => !isCode && !isInside(folder, path))
    if (stray) {
      const fix = 'Only code can be imported from there. Move the file into the folder.'
      throw new LoadError(
        `${relative('.', entry.file)} imports ${stray.path}, which is outside the scene's folder. ${fix}`,
      )
    }
    return { code: textOf('.js'), sourceMap: textOf('.map'), inputs: inputs.map(({ path }) => path) }
  } catch (error) {
    throw describeBuildFailure(error as Partial<BuildFailure>, folder)
  }
}

/** esbuild lists a file that was imported `with { type: 'text' }` under its path and those words. */
function authorsFiles({ inputs }: Metafile, folder: string): { path: string; isCode: boolean }[] {
  return Object.entries(inputs)
    .map(([key, { with: attributes }]) => ({
      path: resolve(folder, key.replace(/ with \{ type: '\w+' \}$/, '')),
      isCode: !attributes?.type && CODE.test(key),
    }))
    .filter(({ path }) => !path.includes('node_modules') && !path.startsWith(DIST) && !path.endsWith('<stdin>'))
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

function fixFor(fault: string): string {
  if (fault.startsWith('Could not resolve')) {
    return `Check the path, or install the package beside it: only ${Object.keys(SUPPLIED).join(', ')} are supplied.`
  }
  if (fault.startsWith('Top-level await')) return 'Move it into "export async function main()".'
  return 'Correct it, then load it again.'
}
