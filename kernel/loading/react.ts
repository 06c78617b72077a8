// What a scene needs for a React UI: the packages, and JSX.
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type Loader, type Plugin, transform } from 'esbuild'

const HERE = fileURLToPath(new URL('.', import.meta.url))

export const REACT_PACKAGES = ['@dcl/sdk/react-ecs', '@dcl/react-ecs', 'react']

/** The module to inject, so that JSX works where no `tsconfig.json` or import says what it means. */
export const JSX_DEFAULTS = 'scenelink:jsx'

function find(file: string, folder: string): string | undefined {
  try {
    return createRequire(join(folder, 'index.js')).resolve(file)
  } catch {
    return undefined
  }
}

function findPackage(name: string, folders: string[]): string {
  const manifest = folders.map((folder) => find(`${name}/package.json`, folder)).find(Boolean)
  return manifest ? dirname(manifest) : name
}

/** The scene's own React UI if it has one installed, or else scenelink's. Hooks need all imports to get one React. */
export function reactAliases(folder: string): Record<string, string> {
  const sdk = find('@dcl/sdk/react-ecs', folder)
  const reactEcs = findPackage('@dcl/react-ecs', [sdk ? dirname(sdk) : folder, HERE])
  return {
    '@dcl/sdk/react-ecs': sdk ?? reactEcs,
    '@dcl/react-ecs': reactEcs,
    react: findPackage('react', [reactEcs, HERE]),
  }
}

/** esbuild keeps the imports of an injected module. It drops a pure call, so a scene without JSX bundles no React. */
export const SUPPLY_JSX: Plugin = {
  name: 'jsx',
  setup(plugin) {
    plugin.onResolve({ filter: /^scenelink:jsx$/ }, ({ path }) => ({ path, namespace: 'jsx' }))
    plugin.onLoad({ filter: /^/, namespace: 'jsx' }, () => ({
      contents: "export const React = /* @__PURE__ */ (() => require('react'))()",
      resolveDir: HERE,
    }))
  },
}

/** Text has no file name to say whether `<T>` starts a cast or an element. It is TSX if it has a tag and is not TypeScript. */
export async function loaderFor(text: string): Promise<Loader> {
  if (!/<\/|\/>/.test(text)) return 'ts'
  return transform(text, { loader: 'ts', logLevel: 'silent' }).then(
    () => 'ts',
    () => 'tsx',
  )
}
