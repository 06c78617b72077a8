import type { Call } from '../../../proto/generated/scenelink/cluster.js'
import type { PlayerUpdate } from '../../../proto/generated/scenelink/player.js'
import type { PlayerPort } from '../../players/port/port.js'
import type { PlayerSession } from '../../players/port/session.js'
import type { RendererService } from '../../renderer/service.js'
import type { RendererSession } from '../../renderer/session.js'
import type { Scene } from '../../world/scene.js'

/** What opens a session on one kernel, for a renderer or for a player. */
export type Attachment = Extract<Call['request'], { $case: 'attach' | 'attachPlayer' }>

export type LocalSession = (RendererSession | PlayerSession) & Partial<Pick<PlayerSession, 'update' | 'onReplaced'>>

export interface SessionHost {
  readonly renderers: RendererService
  readonly players: PlayerPort
}

export function openSession(host: SessionHost, request: Attachment, shows: (scene: Scene) => boolean): LocalSession {
  if (request.$case === 'attach') return host.renderers.open(request.attach, shows)
  return host.players.roster.open(request.attachPlayer, shows)
}

export function mergeUpdates(earlier: PlayerUpdate | undefined, later: PlayerUpdate): PlayerUpdate {
  const { pose = earlier?.pose, presence = earlier?.presence, look = earlier?.look, emote = earlier?.emote } = later
  return { pose, presence, look, emote }
}
