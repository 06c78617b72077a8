import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Plugin } from 'esbuild'
import { isInside } from './files.js'

const COMPONENTS = /[\\/]engine[\\/]lww-element-set-component-definition\.js$/

/** Shows `scenes/engine/shortcuts.ts` what the pinned @dcl/ecs, in the folder `ecs`, keeps private about its components. */
export function tuneEngine(ecs: string, dist: string): Plugin {
  const wrapping = `
    import { notingCallbacks, notingState } from ${JSON.stringify(join(dist, 'scenes/engine/internals.js'))}
    createGetCrdtMessagesForLww = notingState(createGetCrdtMessagesForLww)
    createComponentDefinitionFromSchema = notingCallbacks(createComponentDefinitionFromSchema)`
  return {
    name: 'engine',
    setup(plugin) {
      plugin.onLoad({ filter: COMPONENTS }, async ({ path }) =>
        isInside(ecs, path) ? { contents: (await readFile(path, 'utf8')) + wrapping } : undefined,
      )
    },
  }
}
