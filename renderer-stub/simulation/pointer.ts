import { vec3 } from 'gl-matrix'
import { CAMERA_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import type { Vector } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import { checkKeys } from '../../scenes/contract/options.js'
import type { StubScene } from '../stub-scene.js'
import { hitAt, hitOf, solidOf } from './shapes.js'
import { directionTo, FORWARD, type Space, toVec, unit } from './space.js'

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
const GESTURES = { click: [1, 0], down: [1], up: [0], enter: [2], leave: [3] }

const MOST_WAITING = 1024

export interface ClickOptions {
  /** Default: `'pointer'`, the left mouse button. `'primary'` is the E key and `'secondary'` the F key. */
  button?: keyof typeof BUTTONS
  /** Default: `'click'`, which is `'down'` and then `'up'`. `'enter'` and `'leave'` are for hovering. */
  gesture?: keyof typeof GESTURES
  /** In world metres. Default: from the scene's camera to the middle of the entity. */
  ray?: { origin: Vector; direction: Vector }
}

function chosen<Table extends object>(table: Table, key: keyof Table, what: string): Table[keyof Table] {
  if (Object.hasOwn(table, key)) return table[key]
  throw new RangeError(`There is no ${what} "${String(key)}". Use ${Object.keys(table).join(', ')}.`)
}

/** One scene's pointer events. Any renderer may send them, whether it drives the scene or not. */
export class Pointer {
  private waiting: { entity: number; button: number; states: readonly number[]; hit: ecs.RaycastHit | undefined }[] = []
  /** The entities that got a gesture in this frame. Each gets one, as the SDK calls a handler only once a tick. */
  private readonly served = new Set<number>()

  /** `eyes` gives a player's camera in world metres. A renderer's camera is in the scene's state. */
  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
    private readonly eyes?: () => Vector,
  ) {}

  add(entity: number, options: ClickOptions): void {
    checkKeys('click()', options, ['button', 'gesture', 'ray'])
    const { button = 'pointer', gesture = 'click', ray } = options
    const { engine, info } = this.scene
    const codes = { button: chosen(BUTTONS, button, 'button'), states: chosen(GESTURES, gesture, 'gesture') }
    if (entity !== ROOT_ENTITY && !engine.replica.contains(entity))
      throw new Error(`"${info.name}" renders no entity ${entity}.`)
    if (this.waiting.length >= MOST_WAITING)
      throw new Error(`${MOST_WAITING} clicks in "${info.name}" are waiting already. Let some frames pass.`)
    this.waiting.push({ entity, ...codes, hit: entity === ROOT_ENTITY ? undefined : this.hitOn(entity, ray) })
  }

  /** Sends this frame's gestures. Returns whether any gesture is still queued. */
  update(dt: number): boolean {
    if (dt > 0) this.served.clear()
    if (this.waiting.length === 0) return false
    this.waiting = this.waiting.filter(({ entity, button, states, hit }) => {
      if (this.served.has(entity)) return true
      this.served.add(entity)
      // The kernel numbers the events, and fills in the tick.
      const event = { button, hit, timestamp: 0, tickNumber: 0 }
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
    const direction = (given ? unit(toVec(given.direction)) : directionTo(origin, pose.position)) ?? FORWARD
    const mesh = scene.read(entity, ecs.MeshCollider)?.mesh ?? scene.read(entity, ecs.MeshRenderer)?.mesh
    const solid = mesh && solidOf(entity, mesh, pose)
    const length = Math.max(0, vec3.dot(vec3.subtract([], pose.position, origin), direction))
    const ray = { origin, direction }
    return (solid && hitOf(solid, ray)) ?? hitAt(entity, ray, length, vec3.negate([], direction))
  }
}
