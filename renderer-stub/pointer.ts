import { ecs } from '../scenes/components.js'
import type { StubScene } from './stub-scene.js'

/** The values of `InputAction` and `PointerEventType`. */
const BUTTONS = { pointer: 0, primary: 1, secondary: 2 } as const
const DOWN = 1
const UP = 0

export interface ClickOptions {
  /** Default: `'pointer'`, the left mouse button. `'primary'` is the E key and `'secondary'` the F key. */
  button?: keyof typeof BUTTONS
}

/** A press and a release on an entity. */
export function click(scene: StubScene, entity: number, { button = 'pointer' }: ClickOptions): void {
  if (!Object.hasOwn(BUTTONS, button))
    throw new RangeError(`There is no button "${button}". Use ${Object.keys(BUTTONS).join(', ')}.`)
  if (!scene.engine.replica.contains(entity)) throw new Error(`"${scene.info.name}" renders no entity ${entity}.`)
  // The SDK takes only events whose timestamp is above all that it has seen in the scene.
  const earlier = [...scene.engine.getEntitiesWith(ecs.PointerEventsResult)].flatMap(([, events]) => [...events])
  scene.pointerClock = Math.max(scene.pointerClock, ...earlier.map(({ timestamp }) => timestamp))

  for (const state of [DOWN, UP]) {
    const hit = {
      entityId: entity,
      length: 0,
      position: undefined,
      globalOrigin: undefined,
      direction: undefined,
      normalHit: undefined,
    }
    scene.append(entity, ecs.PointerEventsResult, {
      button: BUTTONS[button],
      state,
      hit,
      timestamp: ++scene.pointerClock,
      tickNumber: 0,
    })
  }
}
