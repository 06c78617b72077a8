import { Euler, Matrix4, Quaternion, Vector3 } from 'three'
import type { SceneInfo, SceneView } from '../../index.js'
import { readThing, type Thing } from './thing.js'

const ROOT_ENTITY = 0
const BILLBOARD_X = 1

/** What a child takes from its parents. */
interface Frame {
  readonly world: Matrix4
  readonly visible: boolean
}

const [position, scale, away] = [new Vector3(), new Vector3(), new Vector3()]
const rotation = new Quaternion()
const angles = new Euler(0, 0, 0, 'YXZ')

/** A billboard is read from its -Z side, so +Z points away from the eye. */
function face({ world, billboard }: Thing, eye: Vector3): void {
  world.decompose(position, rotation, scale)
  const { x, y, z } = away.subVectors(position, eye)
  angles.set(billboard & BILLBOARD_X ? -Math.atan2(y, Math.hypot(x, z)) : 0, Math.atan2(x, z), 0)
  world.compose(position, rotation.setFromEuler(angles), scale)
}

/** One life of one scene, as things in world metres. */
export class Scenery {
  readonly things = new Map<number, Thing>()
  private readonly root: Frame
  private isPlaced = false
  /** Where the eye was when billboards were last turned, if there are any. */
  private facing: Vector3 | undefined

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

  /** A scene can make a ring of parents, or a chain of thousands, so this is a loop and no tree of three.js objects. */
  place(eye: Vector3): void {
    if (this.isPlaced && (this.facing?.equals(eye) ?? true)) return
    this.isPlaced = true
    this.facing = undefined
    const frames = new Map<number, Frame>()

    for (const start of this.things.values()) {
      const chain: Thing[] = []
      let link: Thing | undefined = start
      for (; link && !frames.has(link.entity); link = this.things.get(link.parent)) {
        chain.push(link)
        // A ring is cut where it closes.
        frames.set(link.entity, this.root)
      }
      let frame = (link && frames.get(link.entity)) ?? this.root
      for (const thing of chain.reverse()) {
        thing.world.multiplyMatrices(frame.world, thing.local)
        thing.isShown = thing.visible ?? frame.visible
        if (thing.billboard) {
          this.facing ??= eye.clone()
          face(thing, eye)
        }
        frame = { world: thing.world, visible: thing.childrenVisible ?? frame.visible }
        frames.set(thing.entity, frame)
      }
    }
  }
}
