import type { ClickOptions, RendererStub } from '../../index.js'
import type { Selection } from '../selection.js'
import type { Pick, Stage } from './stage.js'

/** A pointer that moved further than this between press and release was turning the camera, not clicking. */
const CLICK_PIXELS = 5
const BUTTON_OF_KEY: Record<string, ClickOptions['button']> = {
  KeyE: 'primary',
  KeyF: 'secondary',
  Digit1: 'action3',
  Digit2: 'action4',
  Digit3: 'action5',
  Digit4: 'action6',
}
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
/** The values of `PointerEventType`. */
const EVENT_TYPES = { enter: 2, leave: 3 }

function hintOf({ thing }: Pick): string {
  const presses = thing?.pointerEvents.filter(({ eventType }) => eventType < EVENT_TYPES.enter) ?? []
  const hints = presses.map(({ eventInfo: { button = 3, hoverText = 'Interact' } = {} }) =>
    NAME_OF_ACTION[button] ? `${NAME_OF_ACTION[button]}: ${hoverText}` : '',
  )
  return [...new Set([...hints, thing?.model])].filter(Boolean).join(' · ').slice(0, 200)
}

export interface Listeners {
  stub(): RendererStub | undefined
  onSelect(selection: Selection): void
}

/** Turns the pointer and the keys into selections and scenes' pointer events. Returns the keys that are down. */
export function listenForInput(stage: Stage, hint: HTMLElement, { stub, onSelect }: Listeners): ReadonlySet<string> {
  const { canvas } = stage.lens
  const keys = new Set<string>()
  let pressed: MouseEvent | undefined
  let hovered: Pick | undefined

  function send(pick: Pick | undefined, options: ClickOptions): void {
    const listened = pick?.thing?.pointerEvents.map(({ eventType }) => eventType as number) ?? []
    const hover = options.gesture && EVENT_TYPES[options.gesture as keyof typeof EVENT_TYPES]
    if (!pick || (hover ? !listened.includes(hover) : listened.length === 0)) return
    try {
      stub()?.click(pick.scene, pick.entity, { ...options, ray: pick.ray })
    } catch {
      // The entity or its scene has gone since it was drawn.
    }
  }

  function hover(event: MouseEvent | undefined): void {
    const pick = event && stage.pick(event)
    if (pick?.scene !== hovered?.scene || pick?.entity !== hovered?.entity) {
      send(hovered, { gesture: 'leave' })
      send(pick, { gesture: 'enter' })
    }
    hovered = pick
    hint.textContent = pick ? hintOf(pick) : ''
    hint.style.translate = `${event?.offsetX ?? 0}px ${event?.offsetY ?? 0}px`
    canvas.style.cursor = pick?.thing?.pointerEvents.length ? 'pointer' : ''
  }

  canvas.addEventListener('pointermove', (event) => hover(event.buttons === 0 ? event : undefined))
  canvas.addEventListener('pointerleave', () => hover(undefined))
  canvas.addEventListener('pointerdown', (event) => {
    pressed = event
  })
  canvas.addEventListener('click', (event) => {
    if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > CLICK_PIXELS) return
    const pick = stage.pick(event)
    if (!event.altKey) send(pick, { button: 'pointer' })
    onSelect({ scene: pick?.scene, entity: pick?.thing?.entity })
  })

  addEventListener('keydown', (event) => {
    const isForStage = event.target === canvas || event.target === document.body
    if (!isForStage || event.ctrlKey || event.metaKey) return
    if (/^(Space|Arrow)/.test(event.code)) event.preventDefault()
    if (BUTTON_OF_KEY[event.code] && !event.repeat) send(hovered, { button: BUTTON_OF_KEY[event.code] })
    keys.add(event.code)
  })
  addEventListener('keyup', ({ code }) => keys.delete(code))
  addEventListener('blur', () => keys.clear())
  return keys
}
