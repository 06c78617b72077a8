// The calls of `scenelink/scene` about the players of a scene that runs once.
import {
  type Entity,
  engine,
  type LastWriteWinElementSetComponentDefinition,
  PlayerIdentityData,
  Schemas,
} from '@dcl/ecs'
import { FIRST_SCENE_NUMBER, numberOf } from '../../../crdt/entity.js'
import type { Unsubscribe } from '../../../crdt/mirror/types.js'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import type { PlayersLink } from '../../contract/link.js'
import { ACTIONS, defineAudience, definePresence, mayDo, type PresenceValue } from '../../contract/players.js'
import { runtime } from '../runtime.js'
import type { PlayerActions, PlayerInput } from './types.js'
import { walletOf } from './wallets.js'

/** Their wallets fit into one value of a component many times over. */
const LARGEST_AUDIENCE = 4096

export const Audience: ReturnType<typeof defineAudience> = /* @__PURE__ */ defineAudience(engine, Schemas)

/** On each player of the scene `avatars` who has set one: a little JSON, such as a name and a colour. */
export const Presence: LastWriteWinElementSetComponentDefinition<PresenceValue> = /* @__PURE__ */ definePresence(engine)

/** A kernel without players would ignore `showTo`, and show everything to its renderers. */
export function playersLink(): PlayersLink {
  const { players } = runtime().link
  if (players) return players
  throw new ScenelinkError('unsupported', 'This kernel has no players. Update scenelink.')
}

/** Calls back with each pointer, key, UI and trigger event of each player, before the systems of the tick in which it arrives. */
export function onInput(callback: (input: PlayerInput) => void): Unsubscribe {
  playersLink()
  return runtime().players.inputListeners.add(callback)
}

/** The wallet of the player whose input is being handled, in `onInput` or a callback of the SDK. Otherwise `null`. */
export function actingPlayer(): string | null {
  return runtime().players.acting
}

/** Only these players receive the entity and its descendants, in the world and in the UI. `null` shows it to all again. */
export function showTo(entity: Entity, players: readonly (string | null)[] | null): void {
  playersLink()
  if (!Number.isInteger(entity) || numberOf(entity) < FIRST_SCENE_NUMBER)
    throw invalid(`showTo() takes an entity from engine.addEntity(), not ${entity}.`)
  // Hidden first, so that a call which throws leaves nothing showing.
  const audience = Audience.createOrReplace(entity, { isEveryone: players === null, players: [] })
  if (players === null) return
  if (!Array.isArray(players)) throw invalid('showTo() takes an array of players, or null for everyone.')
  if (players.length > LARGEST_AUDIENCE)
    throw new ScenelinkError('limit', `showTo() takes ${LARGEST_AUDIENCE} players at most, not ${players.length}.`)
  audience.players = [...new Set(players.map((player) => walletOf('showTo()', player)))]
}

/** The entity that a player has in this scene, or `null` if they have none yet. */
export function entityOf(player: string | null): Entity | null {
  const wallet = walletOf('entityOf()', player)
  for (const [entity, { address }] of engine.getEntitiesWith(PlayerIdentityData)) if (address === wallet) return entity
  return null
}

/** `~system/RestrictedActions`, aimed at one player who stands in the scene. */
export function actionsFor(player: string | null): PlayerActions {
  const wallet = walletOf('actionsFor()', player)
  const { act } = playersLink()
  const actions = ACTIONS.map((name) => [name, (args?: object) => act(wallet, name, args)])
  return Object.fromEntries(actions)
}

/** Whether one of the player's roles in this scene's `scene.json` has this permission. */
export function can(player: string | null, permission: string): boolean {
  if (player === null) return false
  return mayDo(playersLink().roles, walletOf('can()', player), permission)
}

/** Puts a player out of this scene, for as long as the limit `kickMs` says, and tells them the reason. */
export function kick(player: string | null, reason = ''): void {
  playersLink()
  runtime().connection.send({ $case: 'kick', kick: { player: walletOf('kick()', player), reason: String(reason) } })
}
