import { vec3 } from 'gl-matrix'
import { CAMERA_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import type { Vector } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import { LAYERS } from '../../scenes/contract/collider-rules.js'
import { checkKeys } from '../../scenes/contract/options.js'
import type { StubScene } from '../stub-scene.js'
import type { Colliders } from './colliders.js'
import { Collider } from './geometry/collider.js'
import { hitAt } from './geometry/shapes.js'
import { directionTo, FORWARD, type Space, toVec, unit } from './geometry/space.js'

/** The values of `InputAction`. */
export const BUTTONS = {
  pointer: 0,
  primary: 1,
  secondary: 2,
  moveForward: 4,
  moveBackward: 5,
  moveRight: 6,
  moveLeft: 7,
  jump: 8,
  walk: 9,
  action3: 10,
  action4: 11,
  action5: 12,
  action6: 13,
  modifier: 14,
}

/** The values of `PointerEventType` that each gesture sends. */
const GESTURES = { click: [1, 0], down: [1], up: [0], enter: [2], leave: [3], near: [4], away: [5] }

const MOST_WAITING = 1024
/** The tests of triangles that finding a click's hit may take. */
const EFFORT = 100_000

export interface ClickOptions {
  /** Default: `'pointer'`, the left mouse button. `'primary'` is the E key and `'secondary'` the F key. */
  button?: keyof typeof BUTTONS
  /** Default: `'click'`, which is `'down'` and then `'up'`. `'enter'` and `'leave'` hover, and `'near'` and `'away'` are proximity. */
  gesture?: keyof typeof GESTURES
  /** In world metres. Default: from the scene's camera to the middle of the entity. */
  ray?: { origin: Vector; direction: Vector }
  /** How far an analog control is pressed. */
  analog?: number
}

interface Gesture extends Pick<ecs.PBPointerEventsResult, 'button' | 'hit' | 'analog'> {
  entity: number
  states: readonly number[]
}

function chosen<Table extends object>(table: Table, key: keyof Table, what: string): Table[keyof Table] {
  if (Object.hasOwn(table, key)) return table[key]
  throw new RangeError(`There is no ${what} "${String(key)}". Use ${Object.keys(table).join(', ')}.`)
}

/** One scene's pointer events. Any renderer may send them, whether it drives the scene or not. */
export class Pointer {
  private waiting: Gesture[] = []
  /** The entities and the keys that got a gesture in this frame. Each gets one, as the SDK calls a handler only once a tick. */
  private readonly served = new Set<number | string>()

  /** `eyes` gives a player's camera in world metres. A renderer's camera is in the scene's state. */
  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
    private readonly colliders: Colliders,
    private readonly eyes?: () => Vector,
  ) {}

  add(entity: number, options: ClickOptions): void {
    checkKeys('click()', options, ['button', 'gesture', 'ray', 'analog'])
    const { button = 'pointer', gesture = 'click', ray, analog } = options
    const { engine, info } = this.scene
    const codes = { button: chosen(BUTTONS, button, 'button'), states: chosen(GESTURES, gesture, 'gesture') }
    if (entity !== ROOT_ENTITY && !engine.replica.contains(entity))
      throw new Error(`"${info.name}" renders no entity ${entity}.`)
    if (this.waiting.length >= MOST_WAITING)
      throw new Error(`${MOST_WAITING} clicks in "${info.name}" are waiting already. Let some frames pass.`)
    this.waiting.push({ entity, ...codes, analog, hit: entity === ROOT_ENTITY ? undefined : this.hitOn(entity, ray) })
  }

  /** Sends this frame's gestures. Returns whether any gesture is still queued. */
  update(dt: number): boolean {
    if (dt > 0) this.served.clear()
    if (this.waiting.length === 0) return false
    this.waiting = this.waiting.filter(({ entity, states, ...fields }) => {
      const subject = entity === ROOT_ENTITY ? `key ${fields.button}` : entity
      if (this.served.has(subject)) return true
      this.served.add(subject)
      // The kernel numbers the events, and fills in the tick.
      const event = { ...fields, timestamp: 0, tickNumber: 0 }
      for (const state of states) this.scene.append(entity, ecs.PointerEventsResult, { ...event, state })
      return false
    })
    return this.waiting.length > 0
  }

  /** The ray's hit on the entity's collider, or else its mesh. On a miss, the ray's point nearest to the entity. */
  private hitOn(entity: number, given: ClickOptions['ray']): ecs.RaycastHit {
    const { scene, space } = this
    const pose = space.poseOf(entity)
    const from = given?.origin ?? this.eyes?.()
    const origin = from
      ? vec3.subtract([], toVec(from), toVec(scene.info.origin))
      : space.poseOf(CAMERA_ENTITY).position
    const colliders = this.targetsOf(entity)
    const middle = colliders[0]?.pose.position ?? pose.position
    const direction = (given ? unit(toVec(given.direction)) : directionTo(origin, middle)) ?? FORWARD
    const ray = { origin, direction }
    const effort = { left: EFFORT }
    const [hit] = colliders.flatMap((it) => it.hitBy(ray, effort) ?? []).sort((a, b) => a.length - b.length)
    const length = Math.max(0, vec3.dot(vec3.subtract([], middle, origin), direction))
    return hit ?? hitAt(entity, ray, length, vec3.negate([], direction))
  }

  /** An entity's colliders, those of the pointer if it has any, or else its `MeshRenderer`. */
  private targetsOf(entity: number): Collider[] {
    const all = this.colliders.of(entity)
    const pointed = all.filter(({ facts }) => facts.mask & LAYERS.pointer)
    if (all.length > 0) return pointed.length > 0 ? pointed : all
    const mesh = this.scene.read(entity, ecs.MeshRenderer)?.mesh
    return [mesh && Collider.of({ entity, mask: 0 }, mesh, this.space.poseOf(entity))].filter((it) => it !== undefined)
  }
}
