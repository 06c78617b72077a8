import { Euler, Matrix4, Quaternion, Vector3 } from 'three'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { SceneInfo, SceneView } from '../../index.js'
import { anchorOffset } from '../../simulation/geometry/anchor-points.js'
import type { Assets } from '../assets/assets.js'
import { Props } from './props/props.js'
import { readThing, type Thing } from './thing.js'

const BILLBOARD_X = 1
const BILLBOARD_Y = 2
/** The wallet of the stand-in who is a scene's `PlayerEntity` while no real player is. */
const NOBODY = /^(0x0+)?$/
/** An entity whose position or scale exceeds this, or is NaN, is not drawn. */
const FURTHEST = 1e9

/** What a child entity inherits from its parents. */
interface Frame {
  readonly world: Matrix4
  readonly visible: boolean
  readonly isAbsent?: boolean
}

/** What entities can follow or face that is not in their scene, in world metres. */
export interface Surroundings {
  readonly camera: Matrix4
  /** The visitor's avatar, while they are a player. It and their camera are then every scene's own. */
  readonly player: Matrix4 | undefined
  avatarOf(id: string): Matrix4 | undefined
}

const [position, scale, ahead] = [new Vector3(), new Vector3(), new Vector3()]
const rotation = new Quaternion()
const angles = new Euler(0, 0, 0, 'YXZ')
const offset = new Matrix4()

/** Turns a billboard about the axes that its mode allows. It is read from its -Z side, so +Z points away. */
function face({ world, billboard }: Thing, target: Matrix4): void {
  world.decompose(position, rotation, scale)
  ahead.setFromMatrixPosition(target).subVectors(position, ahead)
  if (!(billboard & BILLBOARD_Y)) ahead.x = 0
  if (!(billboard & BILLBOARD_X)) ahead.y = 0
  angles.set(-Math.atan2(ahead.y, Math.hypot(ahead.x, ahead.z)), Math.atan2(ahead.x, ahead.z), 0)
  world.compose(position, rotation.setFromEuler(angles), scale)
}

/** Puts an entity at an avatar's anchor point. Of its own Transform only the scale counts. */
function attach({ world, local }: Thing, avatar: Matrix4, anchorPointId: number): void {
  world
    .multiplyMatrices(avatar, offset.makeTranslation(...anchorOffset(anchorPointId)))
    .scale(scale.setFromMatrixScale(local))
}

/** The drawable entities of one scene, placed in world metres. Replaced when the scene is reset. */
export class Scenery {
  readonly things = new Map<number, Thing>()
  private readonly root: Frame
  readonly props: Props
  /** Never true of a scene in which something follows an avatar or the camera. */
  private isPlaced = false

  constructor(
    readonly info: SceneInfo,
    readonly assets: Assets,
  ) {
    this.props = new Props(assets)
    const { x, y, z } = info.origin
    this.root = { world: new Matrix4().makeTranslation(x, y, z), visible: true }
  }

  read(view: SceneView, entities: Iterable<number>): void {
    for (const entity of entities) {
      const thing = entity === ROOT_ENTITY ? undefined : readThing(view, { scene: this.info.name, entity })
      if (thing) this.things.set(entity, thing)
      else this.things.delete(entity)
      if (thing?.unplayable) this.assets.warn(`This page does not play or show ${thing.unplayable}.`)
    }
    this.isPlaced = false
  }

  dispose(): void {
    this.props.dispose()
    this.assets.dispose()
  }

  /** Computes world matrices. A loop, not a three.js tree, since parents can form a cycle or a chain of thousands. */
  place({ camera, player, avatarOf }: Surroundings): void {
    if (this.isPlaced) return
    this.isPlaced = true
    const frames = new Map<number, Frame>()
    if (player)
      frames.set(PLAYER_ENTITY, { world: player, visible: true }).set(CAMERA_ENTITY, { world: camera, visible: true })
    const ownPlayer = player ?? this.things.get(PLAYER_ENTITY)?.local.clone().premultiply(this.root.world)

    for (const start of this.things.values()) {
      const chain: Thing[] = []
      let link: Thing | undefined = start
      for (; link && !frames.has(link.entity); link = this.things.get(link.parent)) {
        chain.push(link)
        // Marks the entity as visited, so that a cycle of parents is cut where it closes.
        frames.set(link.entity, this.root)
      }
      let frame = frames.get(chain.at(-1)?.parent ?? ROOT_ENTITY) ?? this.root
      for (const thing of chain.reverse()) {
        const { attachment, billboard, facing, parent } = thing
        const avatarId = attachment?.avatarId?.toLowerCase() ?? ''
        const avatar = attachment && (NOBODY.test(avatarId) ? ownPlayer : avatarOf(avatarId))
        const target = facing === CAMERA_ENTITY ? camera : this.things.get(facing)?.world
        if (avatar) attach(thing, avatar, attachment.anchorPointId)
        else thing.world.multiplyMatrices(frame.world, thing.local)
        if (billboard & (BILLBOARD_X | BILLBOARD_Y) && target && facing !== thing.entity) face(thing, target)
        if (attachment || billboard || parent === PLAYER_ENTITY || parent === CAMERA_ENTITY) this.isPlaced = false

        // What is attached to an avatar that is not here is hidden, with its children.
        const isAbsent: boolean = !!frame.isAbsent || (!!attachment && !avatar)
        const isInRange = thing.world.elements.every((it) => Math.abs(it) < FURTHEST)
        thing.isShown = (thing.visible ?? frame.visible) && isInRange && !isAbsent
        frame = { world: thing.world, visible: thing.childrenVisible ?? frame.visible, isAbsent }
        frames.set(thing.entity, frame)
      }
    }
  }
}
