// The `~system` modules whose answers need nothing from the rest of the kernel.
import { subtle } from 'node:crypto'
import { readAsset } from '../../loading/assets.js'
import { readInScene } from '../../loading/files.js'
import { type SystemFunction, type SystemModules, Unavailable } from '../calls.js'
import type { RunSpec } from '../runner.js'
import { REALM, sceneIdOf } from './realm.js'

const SECONDS_A_DAY = 86_400
/** The SDK logs an error for any platform but this, `web` and `mobile`. */
const PLATFORM = 'desktop'

const NO_SCREEN = 'it has no client in front of a player'
const NO_WALLET = "it does not hold a player's wallet"

function unavailable(reason: string, ...methods: string[]): Record<string, SystemFunction> {
  const refusal = (method: string) => (): never => {
    throw new Unavailable(`${method}() is not available in scenelink, since ${reason}.`)
  }
  return Object.fromEntries(methods.map((method) => [method, refusal(method)]))
}

export function headlessModules({ info, seat, folder, metadata, limits }: RunSpec, now: () => number): SystemModules {
  const id = sceneIdOf(info)
  const metadataJson = JSON.stringify(metadata)
  const timeOfDay = (): object => ({ seconds: Math.floor(now() / 1000) % SECONDS_A_DAY })
  const done = (): object => ({})

  async function readFile({ fileName }: { fileName?: unknown }): Promise<object> {
    if (typeof fileName !== 'string') throw new Error("readFile() takes { fileName }, a path in the scene's folder.")
    // A copy reads what would be deployed, as in an explorer, and so never the server's `.env`.
    const content = await (seat ? readAsset : readInScene)(folder, fileName, limits)
    // Hashed on another thread, since this one may be the kernel's.
    const hash = await subtle.digest('SHA-256', content as Uint8Array<ArrayBuffer>)
    return { content, hash: Buffer.from(hash).toString('hex') }
  }

  return {
    // A scene in a folder has not been deployed, so no content server lists its files.
    Runtime: {
      getRealm: () => ({ realmInfo: { ...REALM, isConnectedSceneRoom: !!seat } }),
      getWorldTime: timeOfDay,
      readFile,
      getSceneInformation: () => ({ urn: id, content: [], metadataJson, baseUrl: '' }),
      getExplorerInformation: () => ({ agent: 'scenelink', platform: PLATFORM, configurations: {} }),
    },
    Scene: { getSceneInfo: () => ({ cid: id, metadata: metadataJson, baseUrl: '', contents: [] }) },
    EnvironmentApi: {
      getBootstrapData: () => ({ id, baseUrl: '', entity: { content: [], metadataJson }, useFPSThrottling: false }),
      isPreviewMode: () => ({ isPreview: REALM.isPreview }),
      getPlatform: () => ({ platform: PLATFORM }),
      areUnsafeRequestAllowed: () => ({ status: true }),
      getCurrentRealm() {
        const { baseUrl: domain, realmName: serverName, commsAdapter: protocol } = REALM
        return { currentRealm: { domain, layer: '', room: '', serverName, displayName: serverName, protocol } }
      },
      getExplorerConfiguration: () => ({ clientUri: '', configurations: {} }),
      getDecentralandTime: timeOfDay,
    },

    // No explorer shares a topic or a stream with the scene, so what it sends reaches nobody, and nothing arrives.
    CommsApi: {
      getActiveVideoStreams: () => ({ streams: [] }),
      subscribeToTopic: done,
      unsubscribeFromTopic: done,
      publishData: done,
      consumeMessages: () => ({ messages: [] }),
    },

    PortableExperiences: {
      getPortableExperiencesLoaded: () => ({ loaded: [] }),
      ...unavailable('only its operator loads and unloads scenes', 'spawn', 'kill', 'exit'),
    },
    RestrictedActions: {
      ...unavailable(NO_SCREEN, 'teleportTo', 'changeRealm', 'setCommunicationsAdapter'),
      ...unavailable(NO_SCREEN, 'triggerEmote', 'triggerSceneEmote', 'stopEmote'),
      ...unavailable(NO_SCREEN, 'openExternalUrl', 'openNftDialog', 'openExplorerUi', 'copyToClipboard'),
    },
    UserActionModule: unavailable(NO_SCREEN, 'requestTeleport'),
    EthereumController: {
      getUserAccount: done,
      ...unavailable(NO_WALLET, 'requirePayment', 'signMessage', 'convertMessageToObject', 'sendAsync'),
    },
    Testing: {
      ...unavailable('only "scenelink test" runs a scene\'s tests', 'logTestResult', 'plan'),
      ...unavailable(NO_SCREEN, 'setCameraTransform', 'takeAndCompareScreenshot'),
    },
  }
}
