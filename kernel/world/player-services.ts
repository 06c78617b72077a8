// The `~system` modules about players. They read the stores that feed a scene's player entities, so both agree.

import { createHash } from 'node:crypto'
import type { RpcServerPort } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import { CAMERA_ENTITY, PLAYER_ENTITY } from '../../crdt/entity.js'
import type { Store } from '../../crdt/store/store.js'
import type { Vector } from '../../crdt/transform.js'
import type { UserData } from '../../proto/generated/decentraland/common/sdk/user_data.js'
import { PlayersServiceDefinition } from '../../proto/generated/decentraland/kernel/apis/players.js'
import type { MovePlayerToRequest } from '../../proto/generated/decentraland/kernel/apis/restricted_actions.js'
import { UserIdentityServiceDefinition } from '../../proto/generated/decentraland/kernel/apis/user_identity.js'
import type { AvatarScene } from '../../scenes/avatars/avatar-scene.js'
import { ecs } from '../../scenes/components.js'
import { areaOf } from '../loading/manifest.js'
import { MovePlayerService } from '../runtime/system/move-player.js'
import { KERNEL } from '../writes.js'
import { Glide } from './inbox/glide.js'
import { GUEST, standingAt } from './inbox/static-entities.js'
import type { Scene } from './scene.js'
import type { PlayerStatus } from './sdk-events.js'

type Avatars = Pick<AvatarScene, 'statusOf'>

function hexOf({ r, g, b } = { r: 0, g: 0, b: 0 }): string {
  return `#${Buffer.from(Uint8ClampedArray.of(r * 255, g * 255, b * 255)).toString('hex')}`
}

function userDataOf(store: Store, entity: number, avatars: Avatars): UserData | undefined {
  const identity = store.read(entity, ecs.PlayerIdentityData)
  const base = store.read(entity, ecs.AvatarBase)
  if (!identity || !base) return undefined
  return {
    userId: identity.address,
    publicKey: identity.isGuest ? undefined : identity.address,
    hasConnectedWeb3: !identity.isGuest,
    displayName: base.name,
    version: avatars.statusOf(identity.address).profileVersion,
    avatar: {
      bodyShape: base.bodyShapeUrn,
      skinColor: hexOf(base.skinColor),
      hairColor: hexOf(base.hairColor),
      eyeColor: hexOf(base.eyesColor),
      wearables: [...(store.read(entity, ecs.AvatarEquippedData)?.wearableUrns ?? [])],
      snapshots: { face256: '', body: '' },
    },
  }
}

/** As on Decentraland's servers, a server is a new guest at each start. The SDK names synced entities after it. */
function serverData(start: string): UserData {
  const userId = `0x${createHash('sha256').update(start).digest('hex').slice(0, 40)}`
  return { userId, hasConnectedWeb3: false, displayName: GUEST.name, version: 0, avatar: undefined }
}

/** Returns a function that lists the scene's players. `start` is text that differs for each start of the scene. */
export function registerPlayerServices(
  port: RpcServerPort<object>,
  { store, gate, inbox, hosted, isServer }: Scene,
  avatars: Avatars,
  start: string,
): () => PlayerStatus[] {
  if (!hosted) return () => []
  const { manifest } = hosted.definition
  const covers = areaOf(manifest)
  const local = (): UserData | undefined => (isServer ? serverData(start) : userDataOf(store, PLAYER_ENTITY, avatars))

  function isInScene({ x, y, z }: Vector): boolean {
    return Number.isFinite(x + y + z) && covers({ x: x + manifest.origin.x, y, z: z + manifest.origin.z })
  }

  function everybody(): { userId: string; isInside: boolean; data(): UserData | undefined }[] {
    const position = store.read(PLAYER_ENTITY, ecs.Transform)?.position
    const others = (inbox?.players?.others() ?? []).map(({ avatar, address, isInside }) => ({
      userId: address,
      isInside,
      data: () => hosted && userDataOf(hosted.avatars, avatar, avatars),
    }))
    if (isServer) return others
    return [
      { userId: local()?.userId ?? GUEST.address, isInside: !!position && isInScene(position), data: local },
      ...others,
    ]
  }

  /** Moves the default guest, and only within the scene. A real player is moved only by that player's client. */
  async function movePlayerTo(request: MovePlayerToRequest): Promise<{ success: boolean }> {
    const { newRelativePosition: position, avatarTarget, cameraTarget, duration = 0 } = request
    const targets = [avatarTarget, cameraTarget].reduce((sum, it) => sum + (it ? it.x + it.y + it.z : 0), 0)
    const isValid = position && isInScene(position) && Number.isFinite(targets + duration)
    if (!isValid || !inbox || local()?.userId !== GUEST.address) return { success: false }
    const [avatar, camera] = [PLAYER_ENTITY, CAMERA_ENTITY].map((entity) => store.read(entity, ecs.Transform))
    const to = {
      position,
      avatarTarget,
      cameraTarget,
      rotations: { avatar: avatar?.rotation, camera: camera?.rotation },
    }
    inbox.glide = avatar && duration > 0 ? new Glide(avatar.position, to, duration) : undefined
    if (!inbox.glide) gate.admit(KERNEL, standingAt(to))
    return { success: true }
  }

  registerService(port, MovePlayerService, async () => ({ movePlayerTo }))
  registerService(port, UserIdentityServiceDefinition, async () => ({
    getUserData: async () => ({ data: local() }),
    getUserPublicKey: async () => ({ address: local()?.publicKey }),
  }))
  registerService(port, PlayersServiceDefinition, async () => ({
    getConnectedPlayers: async () => ({ players: everybody() }),
    getPlayersInScene: async () => ({ players: everybody().filter(({ isInside }) => isInside) }),
    getPlayerData: async ({ userId }) => ({
      data: everybody()
        .find((player) => player.userId === userId.toLowerCase())
        ?.data(),
    }),
  }))
  return () =>
    everybody().map(({ userId, isInside }, index) => ({
      userId,
      isInside,
      isLocal: index === 0 && !isServer,
      ...avatars.statusOf(userId),
    }))
}
