import type { Vector3 } from 'three'
import type { ClickOptions, RendererStub } from '../../index.js'
import { BUTTON_OF_KEY, type Button, buttonFor, EVENT_TYPES, listensForPress, POINTING } from '../buttons.js'
import type { Selection } from '../selection.js'
import type { Pick, Stage } from './stage.js'

/** A pointer that moved further than this between press and release was turning the camera, not clicking. */
const CLICK_PIXELS = 5
/** Metres, for an entry of `PointerEvents` that gives none. */
const DEFAULT_REACH = 10
/** The hover hint's name for each `InputAction`. 3 means any button, and is the default. */
const NAME_OF_ACTION: Record<number, string> = {
  0: 'Click',
  1: 'E',
  2: 'F',
  3: 'Click',
  10: '1',
  11: '2',
  12: '3',
  13: '4',
}

function hintOf({ thing }: Pick): string {
  const presses = thing?.pointerEvents.filter(({ eventType }) => eventType < EVENT_TYPES.enter) ?? []
  const hints = presses.map(({ eventInfo: { button = 3, hoverText = 'Interact' } = {} }) =>
    NAME_OF_ACTION[button] ? `${NAME_OF_ACTION[button]}: ${hoverText}` : '',
  )
  return [...new Set([...hints, thing?.model?.src])].filter(Boolean).join(' · ').slice(0, 200)
}

function isInReach({ thing, point }: Pick, position: Vector3): boolean {
  const isNear = ({
    maxDistance,
    maxPlayerDistance = DEFAULT_REACH,
  }: {
    maxDistance?: number
    maxPlayerDistance?: number
  }): boolean => point.distanceTo(position) <= (maxDistance ?? maxPlayerDistance)
  return thing?.pointerEvents.some(({ eventInfo = {} }) => isNear(eventInfo)) ?? false
}

/** The visitor, while they are a player. */
export interface PlayerControls {
  readonly position: Vector3
  walkTo(point: Vector3): void
  /** Tells the scenes around the player of a button that is aimed at no entity. Returns what releases it. */
  press(button: Button): () => void
}

export interface Listeners {
  stub(): RendererStub | undefined
  player(): PlayerControls | undefined
  onSelect?(selection: Selection): void
}

/** Turns the pointer and the keys into selections and scenes' pointer events. Returns the keys that are down. */
export function listenForInput(stage: Stage, hint: HTMLElement, listeners: Listeners): ReadonlySet<string> {
  const { stub, player, onSelect } = listeners
  const { canvas } = stage.lens
  const keys = new Set<string>()
  const releases = new Map<string, () => void>()
  let pressed: MouseEvent | undefined
  let hovered: Pick | undefined
  /** The hovered entity, unless it is out of a player's reach. */
  let entered: Pick | undefined

  function send(pick: Pick, options: ClickOptions): void {
    try {
      stub()?.click(pick.scene, pick.entity, { ...options, ray: pick.ray })
    } catch {
      // The entity or its scene has gone since it was drawn.
    }
  }

  function sendHover(pick: Pick | undefined, gesture: 'enter' | 'leave'): void {
    const button = buttonFor(pick?.thing?.pointerEvents ?? [], gesture)
    if (pick && button) send(pick, { gesture, button })
  }

  /** Returns whether the entity took the press. The kernel takes from a player only what an entity listens for. */
  function sendPress(pick: Pick | undefined, button: Button): boolean {
    const entries = pick?.thing?.pointerEvents ?? []
    const isTaken = player() ? listensForPress(entries, button) : entries.length > 0
    if (pick && isTaken) send(pick, { button })
    return isTaken
  }

  function hover(event: MouseEvent | undefined): void {
    const pick = event && stage.pick(event)
    const position = player()?.position
    const reached = pick && position && !isInReach(pick, position) ? undefined : pick
    if (reached?.scene !== entered?.scene || reached?.entity !== entered?.entity) {
      sendHover(entered, 'leave')
      sendHover(reached, 'enter')
    }
    hovered = pick
    entered = reached
    hint.textContent = pick ? hintOf(pick) : ''
    hint.style.translate = `${event?.offsetX ?? 0}px ${event?.offsetY ?? 0}px`
    canvas.style.cursor = pick?.thing?.pointerEvents.length ? 'pointer' : ''
  }

  function release(code: string): void {
    keys.delete(code)
    releases.get(code)?.()
    releases.delete(code)
  }

  canvas.addEventListener('pointermove', (event) => hover(event.buttons === 0 ? event : undefined))
  canvas.addEventListener('pointerleave', () => hover(undefined))
  canvas.addEventListener('pointerdown', (event) => {
    pressed = event
  })
  canvas.addEventListener('click', (event) => {
    if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > CLICK_PIXELS) return
    const pick = stage.pick(event)
    if (!event.altKey && !sendPress(pick, 'pointer')) {
      const goal = pick?.point ?? stage.groundAt(event)
      const releasePointer = player()?.press('pointer')
      releasePointer?.()
      if (goal) player()?.walkTo(goal)
    }
    onSelect?.({ scene: pick?.scene, entity: pick?.thing?.entity })
  })

  addEventListener('keydown', (event) => {
    const { code, target } = event
    if (code === 'Escape' && player()) canvas.focus()
    const isForStage = target === canvas || target === document.body
    if (!isForStage || event.ctrlKey || event.metaKey) return
    if (/^(Space|Arrow)/.test(code)) event.preventDefault()
    const button = keys.has(code) ? undefined : BUTTON_OF_KEY[code]
    keys.add(code)
    if (!button || (POINTING.includes(button) && sendPress(hovered, button))) return
    const releaseButton = player()?.press(button)
    if (releaseButton) releases.set(code, releaseButton)
  })
  addEventListener('keyup', ({ code }) => release(code))
  addEventListener('blur', () => keys.forEach(release))
  return keys
}
