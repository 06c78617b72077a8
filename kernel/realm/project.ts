// A thin scene as a project that the SDK builds and deploys.
import type { Definition } from '../loading/definition.js'
import { thinSceneJson, thinScriptOf } from './thin-files.js'

const SDK_VERSION = '7.28.0'
/** What a deployment needs of a scene.json, beside what explorers read. */
const DEPLOYED_KEYS = ['worldConfiguration', 'isPortableExperience', 'owner', 'contact']

/**
 * Unless it is told `--customEntryPoint`, the SDK's build exports its own onStart and onUpdate beside the scene's. The
 * bundler drops a name that is exported twice, and then copies what a CommonJS module exports. So with both lines, the
 * thin script's two functions are the scene's in either kind of build.
 */
const ENTRY = `// Written by "scenelink export". The scene's code runs on the kernel, and thin.js shows it.
// Both lines are needed: together they replace the SDK's own onStart and onUpdate.
export { onStart, onUpdate } from './thin'
export * from './thin'
`
const TYPINGS = `export function onStart(): Promise<void>
export function onUpdate(dt: number): Promise<void>
`
const SCRIPTS = {
  build: 'sdk-commands build --production --customEntryPoint',
  deploy: 'npm run build && sdk-commands deploy --skip-build',
}

const jsonFile = (value: object): string => `${JSON.stringify(value, null, 2)}\n`

/** The project's text files, by their paths. */
export function projectFiles(scene: Definition, url: string, drawsPlayers: boolean): Record<string, string> {
  const devDependencies = { '@dcl/sdk': SDK_VERSION }
  return {
    'scene.json': jsonFile(thinSceneJson(scene, DEPLOYED_KEYS)),
    'package.json': jsonFile({ name: 'thin-scene', private: true, scripts: SCRIPTS, devDependencies }),
    'tsconfig.json': jsonFile({ extends: '@dcl/sdk/types/tsconfig.ecs7.json', include: ['src'] }),
    '.dclignore': 'src/thin.js\n',
    'src/index.ts': ENTRY,
    'src/thin.d.ts': TYPINGS,
    'src/thin.js': thinScriptOf(scene, url, drawsPlayers),
  }
}
