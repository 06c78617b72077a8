import type { PlayersLink } from '../../../scenes/contract/link.js'
import { ACTIONS } from '../../../scenes/contract/players.js'
import { PLAYER_ACTIONS } from '../bridge.js'
import { request } from './host.js'

type Actions = Record<string, (args?: object) => unknown>

/**
 * For a scene without the library, whose input waits in its inbox, has been taken by its engine, and is being handled.
 * The SDK takes input at the end of one update, and handles it in the next.
 */
export const inputOf: Record<'inbox' | 'engine' | 'update', string | undefined> = {
  inbox: undefined,
  engine: undefined,
  update: undefined,
}

/**
 * Makes `~system/RestrictedActions` go to the acting player while there is one. A scene's library says who that is.
 * In a player's copy they always go to its `owner`.
 */
export function aimActions(module: object, owner: string | undefined): Omit<PlayersLink, 'roles'> {
  let actingPlayer = (): string | null => inputOf.update ?? null
  const act: PlayersLink['act'] = (player, name, args = {}) =>
    request(PLAYER_ACTIONS, 'act', { player, name, json: JSON.stringify(args) }) as ReturnType<PlayersLink['act']>

  const actions = module as Actions
  const { movePlayerTo } = actions
  // As in explorers, a move that takes time is answered on arrival. The kernel cannot wait, since a tick waits for it.
  actions.movePlayerTo = async (args?: { duration?: number }) => {
    const answer = (await movePlayerTo?.(args)) as { success: boolean }
    const seconds = (answer.success && args?.duration) || 0
    if (seconds > 0) await new Promise((resolve) => setTimeout(resolve, seconds * 1000))
    return answer
  }
  for (const name of ACTIONS) {
    const unaimed = actions[name]
    actions[name] = (args) => {
      const player = owner ?? actingPlayer()
      return player === null ? unaimed?.(args) : act(player, name, args)
    }
  }
  return {
    act,
    aimActionsAt(player) {
      actingPlayer = player
    },
  }
}
