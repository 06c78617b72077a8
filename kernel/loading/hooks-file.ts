import { stat } from 'node:fs/promises'
import { dirname, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, Plugin } from 'esbuild'
import type { PulseHooks } from '../../pulse/entitlements/hooks.js'
import type { KernelHooks } from '../../scenes/avatars/hooks.js'
import { LoadError } from './load-error.js'

/** One object can be given to both a Pulse server and a kernel. Each uses only its own hooks. */
export type Hooks = PulseHooks & KernelHooks

const NAMES = ['redeemTicket', 'allowEmote', 'playerComponents', 'seedPlayer', 'clampWearables', 'fetchProfile']
const OUR_OWN: Record<string, string> = {
  scenelink: new URL('../index.js', import.meta.url).href,
  'scenelink/pulse': new URL('../../pulse/index.js', import.meta.url).href,
}

const isInstalled = (path: string): boolean => path.split(sep).includes('node_modules')

/** The author's packages stay out of the bundle. It is run from a data: URL, so it imports them by file URL. */
const packagesInPlace = (supplied: object): Plugin => ({
  name: 'packages',
  setup(plugin) {
    plugin.onResolve({ filter: /^[@a-z]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (Object.hasOwn(OUR_OWN, path)) return { path: OUR_OWN[path], external: true }
      if (pluginData || Object.hasOwn(supplied, path) || isInstalled(importer)) return undefined
      const found = await plugin.resolve(path, { kind, resolveDir, pluginData: true })
      return isInstalled(found.path) ? { path: pathToFileURL(found.path).href, external: true } : undefined
    })
  },
})

async function bundle(file: string): Promise<string> {
  const [{ build }, { describeBuildFailure, SUPPLIED }] = await Promise.all([import('esbuild'), import('./bundler.js')])
  const { outputFiles } = await build({
    entryPoints: [file],
    write: false,
    bundle: true,
    format: 'esm',
    platform: 'node',
    conditions: [],
    logLevel: 'silent',
    alias: SUPPLIED,
    plugins: [packagesInPlace(SUPPLIED)],
    define: {
      'import.meta.url': JSON.stringify(pathToFileURL(file).href),
      'import.meta.dirname': JSON.stringify(dirname(file)),
    },
  }).catch((failure: BuildFailure) => {
    throw describeBuildFailure(failure, process.cwd())
  })
  // Without a sourceURL, each line of a stack trace would hold the whole data: URL.
  return `${outputFiles[0]?.text}\n//# sourceURL=hooks.bundle.js`
}

/**
 * Reads hooks from the named exports of a TypeScript or JavaScript file, which runs with all the rights of this process.
 * It gets `@dcl/sdk/ecs` as a scene does, so the two can share a file of component definitions.
 */
export async function loadHooks(path: string): Promise<Hooks> {
  const file = resolve(path)
  const isFile = (await stat(file).catch(() => undefined))?.isFile()
  if (!isFile) throw new LoadError(`There is no file ${path}. Give the path of a module that exports hooks.`)
  const code = Buffer.from(await bundle(file)).toString('base64')
  const exported = await import(`data:text/javascript;base64,${code}`).catch((error) => {
    throw new LoadError(`${path} threw while loading: ${String(error).replaceAll(code, '...')}`)
  })

  // A misspelt hook would leave open what it was meant to guard.
  const unknown = Object.keys(exported).find((name) => !NAMES.includes(name))
  if (unknown === undefined && Object.keys(exported).length > 0) return { ...exported }
  const problem = unknown === undefined ? 'exports nothing' : `exports "${unknown}", which is no hook`
  throw new LoadError(`${path} ${problem}. Export these by name, and nothing else: ${NAMES.join(', ')}.`)
}
