// The scene.json and the script that stand for a hosted scene, in the realm and in an export.
import { formatParcel } from '../../pulse/protocol/parcels.js'
import type { Definition } from '../loading/definition.js'
import { baseOf, pointersOf } from './placement.js'
import { thinScript } from './thin-script.js'

export const THIN_MAIN = 'bin/index.js'

/** What explorers read of a scene.json. Only listed keys are passed on, since any other may hold a secret. */
const SHOWN_KEYS = [
  'display',
  'spawnPoints',
  'skyboxConfig',
  'featureToggles',
  'allowedMediaHostnames',
  'landscapeTerrain',
  'tags',
  'rating',
]

/** The script's socket and proof, and the restricted actions that a hosted scene may send. */
const PERMISSIONS = [
  'USE_WEBSOCKET',
  'USE_FETCH',
  'ALLOW_TO_MOVE_PLAYER_INSIDE_SCENE',
  'ALLOW_TO_TRIGGER_AVATAR_EMOTE',
  'OPEN_EXTERNAL_LINK',
]

export function thinSceneJson(scene: Definition, moreKeys: readonly string[] = []): object {
  const keys = [...SHOWN_KEYS, ...moreKeys]
  const kept = Object.fromEntries(Object.entries(scene.manifest.metadata).filter(([key]) => keys.includes(key)))
  const media = Array.isArray(kept.allowedMediaHostnames) && kept.allowedMediaHostnames.length > 0
  return {
    ...kept,
    display: { title: scene.name, ...kept.display },
    ecs7: true,
    runtimeVersion: '7',
    main: THIN_MAIN,
    scene: { base: formatParcel(baseOf(scene)), parcels: pointersOf(scene) },
    requiredPermissions: media ? [...PERMISSIONS, 'ALLOW_MEDIA_HOSTNAMES'] : PERMISSIONS,
  }
}

export function thinScriptOf({ name, manifest }: Definition, url: string, drawsPlayers: boolean): string {
  return thinScript({ url, scene: name, origin: manifest.origin, parcels: manifest.parcels, drawsPlayers })
}
