// What the kernel and a scene's library agree on about players. The order of a component's fields is its format.
import type {
  IEngine,
  ISchema,
  LastWriteWinElementSetComponentDefinition,
  MapComponentDefinition,
  Schemas,
} from '@dcl/ecs'
import type { Vector } from '../../crdt/transform.js'

export const WALLET = /^0x[0-9a-f]{40}$/i

/** A role of `scene.json`. One without `players` is everyone's. */
export interface Role {
  readonly players?: readonly string[]
  readonly can: readonly string[]
}

export function mayDo(roles: readonly Role[], wallet: string, permission: string): boolean {
  return roles.some((role) => (role.players?.includes(wallet) ?? true) && role.can.includes(permission))
}

/** In a share's `with`, opens the share to players' explorers. */
export const PLAYERS = '@players'

/** The name under which a player asks for mirrors. No scene's name starts with `@`. */
export function requesterNameOf(wallet: string): string {
  return `@${wallet.toLowerCase()}`
}

/** The wallet behind a requester's name, or `null` if that is a scene or the host. */
export function playerBehind(requester: string): string | null {
  return requester.startsWith('@') && WALLET.test(requester.slice(1)) ? requester.slice(1) : null
}

/** The functions of `~system/RestrictedActions` that can be aimed at a player. */
export const ACTIONS = [
  'movePlayerTo',
  'teleportTo',
  'changeRealm',
  'triggerEmote',
  'triggerSceneEmote',
  'stopEmote',
  'openExternalUrl',
  'openNftDialog',
  'openExplorerUi',
  'copyToClipboard',
] as const

export type ActionName = (typeof ACTIONS)[number]

/** Whatever JSON object the player's client has set. Nothing in it is checked, so a reader must check what it uses. */
export type PresenceValue = { readonly [key: string]: unknown }

export interface PlayerCameraValue {
  /** In the scene's frame. */
  position: Vector
  rotation: Vector & { w: number }
}

/** The kernel and a scene each have their own copy of `@dcl/ecs`, so the definitions below are given one. */
type Engine = Pick<IEngine, 'defineComponent' | 'defineComponentFromSchema'>
type SchemaTypes = typeof Schemas

/** Who is shown an entity and its descendants. `showTo` writes it, and never deletes it. */
export function defineAudience(
  engine: Engine,
  schemas: SchemaTypes,
): MapComponentDefinition<{ isEveryone: boolean; players: string[] }> {
  return engine.defineComponent('scenelink::Audience', {
    isEveryone: schemas.Boolean,
    players: schemas.Array(schemas.String),
  })
}

export function definePlayerCamera(engine: Engine, schemas: SchemaTypes): MapComponentDefinition<PlayerCameraValue> {
  return engine.defineComponent('scenelink::PlayerCamera', { position: schemas.Vector3, rotation: schemas.Quaternion })
}

export function definePresence(engine: Engine): LastWriteWinElementSetComponentDefinition<PresenceValue> {
  const schema: ISchema<PresenceValue> = {
    serialize: (value, buffer) => buffer.writeUtf8String(JSON.stringify(value)),
    deserialize: (buffer) => JSON.parse(buffer.readUtf8String()),
    create: () => ({}),
    jsonSchema: { type: 'object', serializationType: 'utf8-string' },
  }
  return engine.defineComponentFromSchema('scenelink::Presence', schema)
}
