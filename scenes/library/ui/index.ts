// `scenelink/scene/ui`: a React UI for each player. It is an entry point of its own, so that other scenes bundle no React.
import { engine } from '@dcl/ecs'
import type { UiRendererOptions } from '@dcl/react-ecs'
import type { Unsubscribe } from '../../../crdt/mirror/types.js'
import { invalid } from '../../contract/errors.js'
import { playersLink } from '../players/api.js'
import { runtime } from '../runtime.js'
import { PlayerUi, type PlayerUiComponent } from './player-ui.js'

export type { PlayerUiComponent }

/** After the scene's own systems, so that a UI shows what they did in the same tick. */
const PRIORITY = Number.MIN_SAFE_INTEGER

/** What each `uiFor` call does in a tick. */
const updates = new Set<(dt: number) => void>()
/** Unmounted by the system, since a UI may be ended in the middle of its own render. */
const ended: PlayerUi[] = []

function renderPlayerUis(dt: number): void {
  for (const ui of ended.splice(0)) ui.unmount()
  for (const update of updates) update(dt)
}
engine.addSystem(renderPlayerUis, PRIORITY, 'scenelink/scene/ui')

/**
 * Renders a React UI for each player who has this scene, shown to that player alone and unmounted when they leave.
 * `options` are those of `setUiRenderer`, applied to each player's own canvas. The result ends the UI for all.
 */
export function uiFor(component: PlayerUiComponent, options?: UiRendererOptions): Unsubscribe {
  playersLink()
  if (typeof component !== 'function') throw invalid('uiFor() takes a function, such as (player) => <Hud />.')
  const { present, visitorListeners } = runtime().players
  const uis = new Map<string, PlayerUi>()

  function update(dt: number): void {
    for (const player of present) {
      if (!updates.has(update)) return
      const ui = uis.get(player) ?? new PlayerUi(player, component, options)
      uis.set(player, ui)
      ui.update(dt)
    }
  }

  function end(player: string): void {
    const ui = uis.get(player)
    if (ui) ended.push(ui)
    uis.delete(player)
  }

  updates.add(update)
  const stopListening = visitorListeners.add((player, isPresent) => {
    if (!isPresent) end(player)
  })
  return () => {
    updates.delete(update)
    stopListening()
    for (const player of uis.keys()) end(player)
  }
}
