import * as z from 'zod'
import type { ActRequest, ActResponse } from '../../../proto/generated/scenelink/scene_communication.js'
import type { ActionName } from '../../../scenes/contract/players.js'
import { type Limits, limitMessage } from '../../limits.js'
import { areaOf, type Manifest } from '../../loading/manifest.js'
import type { Visitors } from './visitors.js'

const point = z.object({ x: z.number(), y: z.number(), z: z.number() })
const text = z.string()

/** The arguments that a client acts on are checked here, so that no client has to. Others pass as they are. */
const ARGUMENTS: Record<ActionName, z.ZodType> = {
  movePlayerTo: z.looseObject({
    newRelativePosition: point,
    cameraTarget: point.optional(),
    avatarTarget: point.optional(),
  }),
  teleportTo: z.looseObject({ worldCoordinates: z.object({ x: z.int(), y: z.int() }) }),
  changeRealm: z.looseObject({ realm: text }),
  triggerEmote: z.looseObject({ predefinedEmote: text }),
  triggerSceneEmote: z.looseObject({ src: text }),
  stopEmote: z.looseObject({}),
  openExternalUrl: z.looseObject({ url: z.url({ protocol: /^https?$/ }) }),
  openNftDialog: z.looseObject({ urn: text }),
  openExplorerUi: z.looseObject({}),
  copyToClipboard: z.looseObject({ text }),
}

interface ActingScene {
  readonly baseName: string
  readonly visitors: Visitors
  warn(text: string): void
}

/** Carries out one scene's restricted actions. As in explorers, only a player who stands in the scene takes one. */
export function actionsOf(
  scene: ActingScene,
  manifest: Manifest,
  limits: Limits,
): (request: ActRequest) => ActResponse {
  const covers = areaOf(manifest)
  const { origin } = manifest

  function refusalOf({ player, name, json }: ActRequest): string | undefined {
    if (!Object.hasOwn(ARGUMENTS, name)) return 'there is no such action'
    if (Buffer.byteLength(json) > limits.actionBytes) return `it is too large: ${limitMessage(limits, 'actionBytes')}`
    const { data, error } = ARGUMENTS[name as ActionName].safeParse(JSON.parse(json))
    if (error) return `"${error.issues[0]?.path.join('.')}" is wrong: ${error.issues[0]?.message}`

    const visitor = scene.visitors.present.get(player)
    if (!visitor || !covers(visitor.position)) return "that player is not in the scene's parcels"
    const to = name === 'movePlayerTo' && (data as { newRelativePosition: z.output<typeof point> }).newRelativePosition
    if (to && !covers({ x: origin.x + to.x, y: to.y, z: origin.z + to.z })) return 'the place is outside the scene'
    const isSent = visitor.perform({ scene: scene.baseName, name, json: JSON.stringify(data) })
    return isSent ? undefined : `that player has yet to take earlier ones: ${limitMessage(limits, 'pendingActions')}`
  }

  return (request) => {
    const refusal = refusalOf(request)
    if (refusal) scene.warn(`${request.name.slice(0, 40)}() did not reach its player, because ${refusal}.`)
    return { success: refusal === undefined }
  }
}
