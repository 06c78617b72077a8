import { Euler, Matrix4, Quaternion, Vector3 } from 'three'
import { ROOT_ENTITY } from '../../../crdt/entity.js'
import type { SceneInfo, SceneView } from '../../index.js'
import { readThing, type Thing } from './thing.js'

const BILLBOARD_X = 1
/** An entity whose position or scale exceeds this, or is NaN, is not drawn. */
const FURTHEST = 1e9

/** What a child entity inherits from its parents. */
interface Frame {
  readonly world: Matrix4
  readonly visible: boolean
}

const [position, scale] = [new Vector3(), new Vector3()]
const rotation = new Quaternion()
const angles = new Euler(0, 0, 0, 'YXZ')

/** Turns a billboard to the camera. It is read from its -Z side, so it takes the camera's own rotation. */
function face({ world, billboard }: Thing, heading: number, pitch: number): void {
  world.decompose(position, rotation, scale)
  world.compose(position, rotation.setFromEuler(angles.set(billboard & BILLBOARD_X ? pitch : 0, heading, 0)), scale)
}

/** The drawable entities of one scene, placed in world metres. Replaced when the scene is reset. */
export class Scenery {
  readonly things = new Map<number, Thing>()
  private readonly root: Frame
  private isPlaced = false
  /** The camera angles that the billboards were last turned to. Undefined if the scene has no billboard. */
  private facing: { heading: number; pitch: number } | undefined

  constructor(readonly info: SceneInfo) {
    const { x, y, z } = info.origin
    this.root = { world: new Matrix4().makeTranslation(x, y, z), visible: true }
  }

  read(view: SceneView, entities: Iterable<number>): void {
    for (const entity of entities) {
      const thing = entity === ROOT_ENTITY ? undefined : readThing(view, { scene: this.info.name, entity })
      if (thing) this.things.set(entity, thing)
      else this.things.delete(entity)
    }
    this.isPlaced = false
  }

  /** Computes world matrices. A loop, not a three.js tree, since parents can form a cycle or a chain of thousands. */
  place(heading: number, pitch: number): void {
    const { facing = { heading, pitch } } = this
    if (this.isPlaced && facing.heading === heading && facing.pitch === pitch) return
    this.isPlaced = true
    this.facing = undefined
    const frames = new Map<number, Frame>()

    for (const start of this.things.values()) {
      const chain: Thing[] = []
      let link: Thing | undefined = start
      for (; link && !frames.has(link.entity); link = this.things.get(link.parent)) {
        chain.push(link)
        // Marks the entity as visited, so that a cycle of parents is cut where it closes.
        frames.set(link.entity, this.root)
      }
      let frame = (link && frames.get(link.entity)) ?? this.root
      for (const thing of chain.reverse()) {
        thing.world.multiplyMatrices(frame.world, thing.local)
        if (thing.billboard) {
          this.facing ??= { heading, pitch }
          face(thing, heading, pitch)
        }
        thing.isShown = (thing.visible ?? frame.visible) && thing.world.elements.every((it) => Math.abs(it) < FURTHEST)
        frame = { world: thing.world, visible: thing.childrenVisible ?? frame.visible }
        frames.set(thing.entity, frame)
      }
    }
  }
}
