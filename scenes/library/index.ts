// `scenelink/scene`: the library that a scene imports. It imports `@dcl/ecs`, and so must be bundled with the scene.
import type { Component, Unsubscribe } from '../../crdt/mirror/types.js'
import { ScenelinkError } from '../contract/errors.js'
import type { SceneInfo } from '../contract/scene-info.js'
import type { Share, ShareOptions } from './owner/types.js'
import { requestRemotely } from './remote/remote-kernels.js'
import type { Mirror, RequestOptions } from './requester/types.js'
import { hasKernel, needKernel, runtime } from './runtime.js'

export type { Component, ForeignEntity, MirrorComponent } from '../../crdt/mirror/types.js'
export { type ErrorCode, ScenelinkError, StorageFailure } from '../contract/errors.js'
export type { AvatarMotionValue } from '../contract/motion.js'
export type { PlayerCameraValue, PresenceValue } from '../contract/players.js'
export type { SceneInfo } from '../contract/scene-info.js'
export { SHARED_SCREEN } from '../contract/talk.js'
export { AvatarMotion } from './avatar-motion.js'
export { getPlayerEntitlement } from './entitlements.js'
export { type InterpolateOptions, type Interpolation, interpolate } from './interpolate.js'
export { type MapOptions, type Mapping, mapEntities } from './mapping/mapping.js'
export type { EntitiesRequest, ForeignWrite, Share, ShareOptions } from './owner/types.js'
export { actingPlayer, actionsFor, can, entityOf, kick, onInput, Presence, showTo } from './players/api.js'
export { PlayerCamera } from './players/camera.js'
export { type ChatMessage, mute, onChat, onUpload, removeUpload, sendChat, type Upload } from './players/talk.js'
export type { PlayerActions, PlayerInput } from './players/types.js'
export type { AccessMode, Grant, Mirror, MirrorStatus, RequestOptions } from './requester/types.js'
export { keepEntities } from './storage/kept.js'
export type { KeepOptions, KeptEntities, ListOptions, OutdatedValue, SceneStorage, Values } from './storage/types.js'
export { storage } from './storage/values.js'

/** Lets other scenes mirror some of this scene's entities. */
export function shareEntities<W extends Component = Component>(options: ShareOptions<W>): Share {
  return runtime().owner.share(options as ShareOptions)
}

/** Resolves with a mirror that already holds the whole snapshot, or rejects with a `ScenelinkError`. */
export async function requestEntities(options: RequestOptions): Promise<Mirror> {
  if (options?.kernel === undefined) return needKernel(', or name the "kernel" to ask').requester.request(options)
  if (!hasKernel) return requestRemotely(options)
  const fix = 'Leave "kernel" out, and join the kernels into one world with --nats.'
  throw new ScenelinkError('unsupported', `A scene that a kernel hosts has no player's wallet to ask with. ${fix}`)
}

/** Calls back for each scene that is loaded, and then whenever one loads or unloads. */
export function watchScenes(callback: (scene: SceneInfo) => void): Unsubscribe {
  return runtime().watcher.watch(callback)
}
