import { invalid } from '../../contract/errors.js'
import { WALLET } from '../../contract/players.js'

/** Checks the argument by which an author names a player. */
export function walletOf(call: string, player: unknown): string {
  if (typeof player === 'string' && WALLET.test(player)) return player.toLowerCase()
  const hint = player === null ? " actingPlayer() is null outside a player's input." : ''
  throw invalid(`${call} takes a player's wallet address, not ${JSON.stringify(player)}.${hint}`)
}
