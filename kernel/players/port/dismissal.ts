import type { Goodbye } from '../../../proto/generated/scenelink/player.js'

/** Why a connection is ended. The player is told both. */
export class Dismissal extends Error implements Goodbye {
  constructor(
    readonly code: 'refused' | 'replaced' | 'limit' | 'absent' | 'protocol' | 'closing',
    readonly reason: string,
  ) {
    super(reason)
  }
}
