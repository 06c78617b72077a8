import { LAST_NUMBER } from '../../crdt/entity.js'
import type { Thresholds } from '../../crdt/store/threshold.js'
import {
  type ComponentSchema,
  EntityAccessMode,
  type RequestEntitiesUpdatesRequest,
} from '../../proto/generated/scenelink/scene_communication.js'
import { rangeError } from '../../scenes/contract/options.js'
import type { Bounds } from './clause.js'

const DEFAULT_TIMEOUT_MS = 10_000
export const LONGEST_NAME = 255

/** A scene's request for a mirror, checked and with defaults filled in. */
export interface MirrorRequest {
  /** The original message, which is forwarded if the owner is on another kernel. */
  readonly message: RequestEntitiesUpdatesRequest
  readonly scene: string | number
  readonly bounds: Bounds
  readonly schemas: readonly ComponentSchema[]
  readonly timeoutMs: number
  readonly intervalMs: number
  readonly thresholds: Thresholds | undefined
}

export function parseRequest(message: RequestEntitiesUpdatesRequest, mostComponents: number): MirrorRequest | string {
  const { sceneName, entityFrom, mode, maxRate, timeoutMs, positionThreshold, rotationThreshold, schemas } = message
  const entityTo = entityFrom === 0 && message.entityTo === 0 ? LAST_NUMBER : message.entityTo
  const error = rangeError(entityFrom, entityTo)
  if (error) return error
  if (sceneName.length > LONGEST_NAME) return `a scene's name has ${LONGEST_NAME} characters at most`
  if (Math.max(message.componentIds.length, schemas.length) > mostComponents)
    return `it names over ${mostComponents} components`
  if (mode !== EntityAccessMode.ACCESS_READ_ONLY && mode !== EntityAccessMode.ACCESS_WRITE)
    return `there is no mode ${mode}`
  if (maxRate !== undefined && !(maxRate > 0)) return `"maxRate" is ${maxRate}, but must be above 0`
  if (![timeoutMs, positionThreshold, rotationThreshold].every((amount) => amount === undefined || amount >= 0)) {
    return 'a timeout or threshold is negative'
  }

  const named = message.componentIds.length > 0 ? message.componentIds.map((id) => id >>> 0) : undefined
  const hasThreshold = positionThreshold !== undefined || rotationThreshold !== undefined
  return {
    message,
    scene: sceneName.normalize() || message.sceneId,
    bounds: {
      entityFrom,
      entityTo,
      componentIds: message.messagesOnly ? [] : named,
      isReadOnly: mode !== EntityAccessMode.ACCESS_WRITE,
    },
    schemas,
    timeoutMs: timeoutMs ?? DEFAULT_TIMEOUT_MS,
    intervalMs: maxRate ? 1000 / maxRate : 0,
    thresholds: hasThreshold ? { position: positionThreshold ?? 0, rotation: rotationThreshold ?? 0 } : undefined,
  }
}
