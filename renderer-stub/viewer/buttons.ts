import type { PBPointerEvents_Entry } from '@dcl/ecs/dist-cjs/index.js'
import { BUTTONS } from '../simulation/pointer.js'

export type Button = keyof typeof BUTTONS
export type Entries = readonly PBPointerEvents_Entry[]

/** The values of `PointerEventType`. */
export const EVENT_TYPES = { up: 0, down: 1, enter: 2, leave: 3 }
/** The `InputAction` that stands for every button, and is the default. */
const ANY = 3

export const BUTTON_OF_KEY: Record<string, Button> = {
  KeyE: 'primary',
  KeyF: 'secondary',
  Digit1: 'action3',
  Digit2: 'action4',
  Digit3: 'action5',
  Digit4: 'action6',
  KeyW: 'moveForward',
  ArrowUp: 'moveForward',
  KeyS: 'moveBackward',
  ArrowDown: 'moveBackward',
  KeyD: 'moveRight',
  ArrowRight: 'moveRight',
  KeyA: 'moveLeft',
  ArrowLeft: 'moveLeft',
  Space: 'jump',
  ShiftLeft: 'modifier',
  ShiftRight: 'modifier',
}

/** The keys that go to the entity under the pointer. */
export const POINTING: readonly Button[] = ['primary', 'secondary', 'action3', 'action4', 'action5', 'action6']

export function listensFor(entries: Entries, gesture: keyof typeof EVENT_TYPES, button: Button): boolean {
  return entries.some(
    ({ eventType, eventInfo }) =>
      eventType === EVENT_TYPES[gesture] && [ANY, BUTTONS[button]].includes(eventInfo?.button ?? ANY),
  )
}

export function listensForPress(entries: Entries, button: Button): boolean {
  return listensFor(entries, 'down', button) || listensFor(entries, 'up', button)
}

/** The button with which an entity expects a hover event, if it listens for that event. */
export function buttonFor(entries: Entries, gesture: 'enter' | 'leave'): Button | undefined {
  return (Object.keys(BUTTONS) as Button[]).find((button) => listensFor(entries, gesture, button))
}
