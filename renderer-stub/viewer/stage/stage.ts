import { Euler, Matrix4, Plane, Quaternion, Vector3 } from 'three'
import { LAYERS } from '../../../scenes/contract/collider-rules.js'
import type { SceneChange, SceneInfo, SceneView, Viewpoint } from '../../index.js'
import { Assets } from '../assets/assets.js'
import { entityName } from '../names.js'
import type { Walker } from '../player/walker.js'
import { AVATARS, type Selection, type Target } from '../selection.js'
import { Batches } from './batches.js'
import { Figure } from './figure.js'
import { boundsOf, covers, drawGround, namesOnGround } from './ground.js'
import { type Label, type Marks, showLabels } from './labels.js'
import { Lens, mirrored } from './lens.js'
import type { MeshOwner } from './props/model.js'
import { Scenery, type Surroundings } from './scenery.js'
import { type Listener, offsetFrom, Sounds } from './sounds.js'
import { type Inscription, Texts } from './texts.js'
import { matrixOf, type Thing } from './thing.js'
import { Tools } from './tools.js'

/** Only this many texts and name labels are shown: those nearest to the camera's target. */
const MOST_TEXTS = 128
const MOST_LABELS = 48
/** If the scenes span more metres than this, the first view shows only the first scene. */
const WIDEST_VIEW = 400
const GUEST_DISTANCE = 22
/** The cap on a frame's `dt` in seconds, so that nothing jumps after a long frame. */
const LONGEST_FRAME = 0.25
const GROUND = new Plane(new Vector3(0, 1, 0))
const HEAD = new Vector3(0, 2, 0)

const standingAt = ({ position, yaw }: { position: Vector3; yaw: number }): Matrix4 =>
  new Matrix4().makeRotationY(yaw).setPosition(position)

const placeOf = ({ world }: Inscription): Vector3 => new Vector3().setFromMatrixPosition(world)

function nearest<T>(items: T[], most: number, distanceOf: (item: T) => number): T[] {
  if (items.length <= most) return items
  const measured = items.map((item) => ({ item, distance: distanceOf(item) }))
  return measured
    .sort((a, b) => a.distance - b.distance)
    .slice(0, most)
    .map(({ item }) => item)
}

/** What is under the pointer. A scene's ground is reported as its entity 0, without a `thing`. */
export interface Pick extends Target {
  thing: Thing | undefined
  ray: { origin: Vector3; direction: Vector3 }
  /** Where the ray meets it, in world metres. */
  point: Vector3
}

/** The part of a connection that the stage reads from. */
interface Source {
  readonly scenes: readonly SceneInfo[]
  readFile(scene: string, path: string): Promise<Uint8Array>
}

/** Draws the scenes in 3D. A frame is painted only when something has changed. */
export class Stage {
  readonly lens: Lens
  private readonly sceneries = new Map<string, Scenery>()
  private readonly solids = new Batches()
  private readonly ground = new Batches()
  private readonly texts = new Texts()
  private readonly tools: Tools
  private readonly sounds: Sounds
  /** By the id of their avatar, in lower case. */
  private readonly wearers = new Map<string, Figure>()
  private figures = new Map<string, Figure>()
  private scenes: readonly SceneInfo[] = []
  private sceneNames: Inscription[] = []
  private selection: Selection = {}
  private marks: ReadonlyMap<string, Marks> = new Map()
  private guest: Walker | undefined
  private isStale = true
  private readonly invalidate = (): void => {
    this.isStale = true
  }

  constructor(
    canvas: HTMLCanvasElement,
    private readonly overlay: HTMLElement,
    toolbox: HTMLElement,
  ) {
    this.lens = new Lens(canvas, this.invalidate)
    this.lens.world.add(this.ground, this.solids, this.texts)
    this.sounds = new Sounds(this.invalidate)
    this.tools = new Tools(toolbox, () => {
      this.invalidate()
      canvas.focus()
    })
  }

  apply(source: Source, { scene, reset, entities }: SceneChange, view: SceneView): void {
    const info = reset ? source.scenes.find(({ name }) => name === scene) : undefined
    if (info) this.open(info, source)
    this.sceneries.get(scene)?.read(view, entities)
    this.isStale ||= reset || entities.size > 0
  }

  showScenes(scenes: readonly SceneInfo[]): void {
    if (scenes === this.scenes) return
    const isOtherWorld = !this.scenes.some(
      ({ parcels: [base] }) =>
        base && scenes.some(({ parcels }) => parcels.some(({ x, z }) => x === base.x && z === base.z)),
    )
    this.scenes = scenes
    this.sceneNames = namesOnGround(scenes)
    const names = new Set(scenes.map(({ name }) => name))
    for (const name of this.sceneries.keys()) if (!names.has(name)) this.close(name)
    const first = scenes.find(({ parcels }) => parcels.length > 0)
    if (first) {
      const all = boundsOf(scenes)
      this.lens.frame(
        all.getSize(new Vector3()).length() > WIDEST_VIEW ? boundsOf([first]) : all,
        isOtherWorld && !this.guest,
      )
    }
    drawGround(this.ground, scenes, this.selection.scene)
    this.isStale = true
  }

  /** Highlights a scene or an entity, and turns the camera to it if it is out of view. */
  select(selection: Selection): void {
    this.selection = selection
    // An entity that has changed since the last frame has no world matrix yet.
    for (const scenery of this.sceneries.values()) scenery.place(this.surroundings())
    const thing = this.thingAt(selection)
    const bounds = boundsOf(this.scenes.filter(({ name }) => name === selection.scene))
    const place = thing ? placeOf(thing) : bounds.isEmpty() ? undefined : bounds.getCenter(new Vector3())
    if (place && Number.isFinite(place.lengthSq()) && !this.guest && !this.lens.project(place)) this.lens.lookAt(place)
    drawGround(this.ground, this.scenes, selection.scene)
    this.isStale = true
  }

  follow(guest: Walker | undefined): void {
    this.guest = guest
    if (guest) this.lens.lookAt(guest.position.clone().setY(1), GUEST_DISTANCE)
    this.isStale = true
  }

  /** Replaces the marks on the avatars' labels, by wallet. */
  mark(marks: ReadonlyMap<string, Marks>): void {
    this.isStale ||= JSON.stringify([...marks]) !== JSON.stringify([...this.marks])
    this.marks = marks
  }

  /** Returns whether the scene has a surface for it. */
  showScreen(scene: string, video: HTMLVideoElement | undefined): boolean {
    const screen = this.sceneries.get(scene)?.assets.screen
    if (screen) screen.video = video
    return screen !== undefined
  }

  /** Where a player is, as the visitor hears it. */
  offsetOf(player: string): Vector3 | undefined {
    const figure = this.wearers.get(player)
    return figure && offsetFrom(this.listener, figure.position.clone())
  }

  viewpoint(): Viewpoint {
    const { canvas, eye, pitch, heading } = this.lens
    const { x, y, z, w } = new Quaternion().setFromEuler(new Euler(pitch, heading, 0, 'YXZ'))
    return {
      canvas: { width: canvas.clientWidth, height: canvas.clientHeight, devicePixelRatio },
      camera: { position: { ...eye }, rotation: { x, y, z, w } },
    }
  }

  pick(event: MouseEvent): Pick | undefined {
    const caster = this.lens.rayThrough(event)
    const ray = { origin: mirrored(caster.ray.origin), direction: mirrored(caster.ray.direction) }
    const hits = caster.intersectObject(this.lens.world).flatMap((hit) => {
      const { parent, userData } = hit.object
      const owner = parent instanceof Batches ? parent.targetOf(hit) : (userData as MeshOwner)
      const thing = owner && this.thingAt(owner)
      // A model's points and lines have no owner.
      if (owner?.scene === undefined || thing?.isShown === false) return []
      const { mask, isInvisible } = owner as MeshOwner
      const blocks = mask === undefined ? thing?.hasCollider : (mask & LAYERS.pointer) !== 0
      const pick = { scene: owner.scene, entity: owner.entity, thing, ray, point: mirrored(hit.point) }
      return { pick, blocks, isInvisible }
    })
    // As in a Decentraland client, only a collider stands in the way of a click.
    const stop = hits.find(
      ({ pick, blocks, isInvisible }) => blocks || (!isInvisible && pick.thing?.pointerEvents.length),
    )?.pick
    return stop?.thing?.pointerEvents.length ? stop : hits.find(({ isInvisible }) => !isInvisible)?.pick
  }

  /** The point of the ground's plane that is under the pointer, in world metres. */
  groundAt(event: MouseEvent): Vector3 | undefined {
    const point = this.lens.rayThrough(event).ray.intersectPlane(GROUND, new Vector3())
    return point ? mirrored(point) : undefined
  }

  /** Draws frames from now on. `keys` holds the codes of the pressed keys. */
  animate(keys: ReadonlySet<string>): void {
    let lastAt = performance.now()
    const frame = (now: number): void => {
      requestAnimationFrame(frame)
      this.update(Math.min(LONGEST_FRAME, Math.max(0, now - lastAt) / 1000), keys)
      lastAt = now
    }
    requestAnimationFrame(frame)
  }

  /** Draws one frame, `dt` seconds after the last. */
  private update(dt: number, keys: ReadonlySet<string>): void {
    const { lens, guest } = this
    if (guest?.walk(dt, lens.heading, keys)) {
      lens.lookAt(guest.position.clone().setY(1))
      this.isStale = true
    }
    for (const { assets } of this.sceneries.values()) if (assets.screen?.draw()) this.isStale = true
    if (!this.isStale) return
    this.isStale = false

    const { target } = lens
    const { showsColliders, hasSound } = this.tools
    const { listener } = this
    const texts = [...this.sceneNames]
    const names: Label[] = []
    const figures = new Map<string, Figure>()
    this.solids.begin()
    for (const scenery of this.sceneries.values()) {
      const { info, things, assets } = scenery
      // As in explorers, only the scenes in which one stands are heard.
      const isAudible = info.parcels.length === 0 || covers(info, listener.position)
      scenery.place(this.surroundings())
      if (scenery.props.draw(things.values(), { dt, showsColliders, solids: this.solids })) this.isStale = true
      for (const thing of things.values()) {
        this.sounds.play(thing, assets, listener, isAudible)
        if (showsColliders) for (const solid of thing.outlines) this.solids.draw(solid, matrixOf(solid, thing.world))
        if (!thing.isShown) continue
        if (thing.text?.text) texts.push(thing)
        if (thing.avatar) names.push(this.drawAvatar(thing, figures, dt))
      }
    }
    this.solids.end()
    this.sounds.isMuted = !hasSound
    this.sounds.endFrame()
    const present = new Set(figures.values())
    for (const [id, figure] of this.wearers) if (!present.has(figure)) this.setWearer(id, undefined)
    this.figures = figures
    this.texts.show(nearest(texts, MOST_TEXTS, (thing) => placeOf(thing).distanceTo(target)))
    lens.render()

    const labels = nearest(names, MOST_LABELS, ({ at }) => at.distanceTo(target))
    showLabels(this.overlay, lens, [...this.marker(), ...labels])
  }

  private get listener(): Listener {
    return { position: this.guest?.position ?? this.lens.target, heading: this.lens.heading }
  }

  private thingAt({ scene = '', entity = 0 }: Selection): Thing | undefined {
    return this.sceneries.get(scene)?.things.get(entity)
  }

  private open(info: SceneInfo, source: Source): void {
    const { name } = info
    this.close(name)
    const assets = new Assets({
      readFile: (path) => source.readFile(name, path),
      warn: (text) => this.tools.warn(name, text),
      onLoad: this.invalidate,
    })
    const scenery = new Scenery(info, assets)
    this.sceneries.set(name, scenery)
    this.lens.world.add(scenery.props)
  }

  private close(name: string): void {
    this.sceneries.get(name)?.dispose()
    this.sceneries.delete(name)
    this.tools.forget(name)
  }

  private surroundings(): Surroundings {
    const { lens, guest, wearers } = this
    const camera = new Matrix4().makeRotationFromEuler(new Euler(lens.pitch, lens.heading, 0, 'YXZ'))
    return {
      camera: camera.setPosition(lens.eye),
      player: guest && standingAt(guest),
      avatarOf: (id) => (wearers.has(id) ? standingAt(wearers.get(id) as Figure) : undefined),
    }
  }

  /** What is attached to an avatar that has come or gone follows in the next frame. */
  private setWearer(id: string, figure: Figure | undefined): void {
    if (figure) this.wearers.set(id, figure)
    else this.wearers.delete(id)
    this.isStale = true
  }

  /** Draws an avatar and returns its label. The guest is drawn at its local position, ahead of the kernel's. */
  private drawAvatar(thing: Thing, figures: Map<string, Figure>, dt: number): Label {
    const { scene, entity, world, teleports, profile } = thing
    const avatar = thing.avatar as NonNullable<Thing['avatar']>
    const key = `${entity} ${avatar.id} ${scene}`
    const figure = this.figures.get(key) ?? new Figure()
    const guest = scene === AVATARS && avatar.id === this.guest?.address ? this.guest : undefined
    const ahead = new Vector3().setFromMatrixColumn(world, 2)
    const yaw = guest?.yaw ?? Math.atan2(ahead.x, ahead.z)
    if (figure.follow(guest?.position ?? placeOf(thing), yaw, teleports, dt, guest !== undefined)) this.isStale = true
    figure.draw(this.solids, avatar, thing, profile?.colour)
    figures.set(key, figure)
    if (!this.wearers.has(avatar.id.toLowerCase())) this.setWearer(avatar.id.toLowerCase(), figure)
    const name = (profile?.name ?? avatar.name ?? 'NPC').slice(0, 64)
    return {
      ...(scene === AVATARS && this.marks.get(avatar.id)),
      kind: guest ? 'guest' : 'avatar',
      text: guest ? `${name} (you)` : name,
      colour: profile?.colour,
      // The camera looks over the guest's head, so a label there would cover whatever they face.
      at: guest ? figure.position.clone() : figure.position.clone().add(HEAD),
    }
  }

  private marker(): Label[] {
    const thing = this.thingAt(this.selection)
    return thing ? [{ kind: 'marker', text: `${thing.scene} ${entityName(thing.entity)}`, at: placeOf(thing) }] : []
  }
}
