// What a player's copy may not do. In an explorer it could not either.
import type { FromScene } from '../../../scenes/contract/link.js'
import type { Room } from './room.js'

const NO_SERVER =
  'This scene runs for each player, and no copy speaks for the others. Give it a server with ' +
  '"authoritativeMultiplayer": true in its scene.json, or run it once.'
const SERVER_ONLY = "Only the server's copy of this scene can. Do it where isServer() is true."

/** `what` is such as "share entities". */
export function refusalFor({ hasServer }: Room, what: string): string {
  return `A player's copy cannot ${what}. ${hasServer ? SERVER_ONLY : NO_SERVER}`
}

const FORBIDDEN: Partial<Record<FromScene['$case'], string>> = {
  share: 'share entities',
  kick: 'kick a player',
  talk: 'use chat or uploads',
}

/** Whether an event of a copy's library is left undone. That is said once for the scene. */
export function isRefused(room: Room, { $case }: FromScene): boolean {
  const what = FORBIDDEN[$case]
  if (what) room.notice(refusalFor(room, what))
  return what !== undefined
}
