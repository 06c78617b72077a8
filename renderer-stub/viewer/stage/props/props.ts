import { type BufferGeometry, Color, Group, type Matrix4, Mesh } from 'three'
import type { Assets } from '../../assets/assets.js'
import type { Batches, Solid } from '../batches.js'
import { Retained } from '../retained.js'
import { matrixOf, type Thing } from '../thing.js'
import { Materials } from './materials.js'
import { type MeshOwner, Model } from './model.js'
import { texturedGeometryOf } from './primitives.js'

/** What one scene's models may add up to. Past that they are placeholders. */
const MOST_NODES = 50_000
const MOST_TRIANGLES = 10_000_000
const LOADING: Solid = { shape: 'box', colour: new Color('#9fb4d8'), opacity: 0.4 }
const BROKEN: Solid = { shape: 'box', colour: new Color('#ff8088'), opacity: 0.6 }

export interface Frame {
  readonly dt: number
  readonly showsColliders: boolean
  /** Takes the primitives that have no texture, and the placeholders. */
  readonly solids: Batches
}

/** Draws one scene's primitives and models. */
export class Props extends Group {
  private readonly materials: Materials
  private readonly geometries = new Retained<string, BufferGeometry>((geometry) => geometry.dispose())
  private readonly meshes = new Retained<number, Mesh>((mesh) => mesh.removeFromParent())
  private readonly models = new Retained<string, Model>((model) => model.dispose())
  private drawn = { nodes: 0, triangles: 0 }

  constructor(private readonly assets: Assets) {
    super()
    this.materials = new Materials(assets)
  }

  /** Returns whether something is still moving. */
  draw(things: Iterable<Thing>, frame: Frame): boolean {
    // Materials go a frame late, so that a successor is drawn first and keeps the compiled shader alive.
    this.materials.sweep()
    this.drawn = { nodes: 0, triangles: 0 }
    let isMoving = false
    for (const thing of things) {
      if (thing.solid && thing.isShown)
        this.drawPrimitive(thing, thing.solid, matrixOf(thing.solid, thing.world), frame)
      if (thing.model && this.drawModel(thing, thing.model.src, frame)) isMoving = true
    }
    for (const retained of [this.geometries, this.meshes, this.models]) retained.sweep()
    return isMoving
  }

  override dispose(): void {
    this.removeFromParent()
    for (const retained of [this.geometries, this.meshes, this.models, this.materials]) retained.clear()
  }

  private drawPrimitive(thing: Thing, solid: Solid, matrix: Matrix4, { solids }: Frame): void {
    const { textured, scene, entity } = thing
    if (!textured) {
      solids.draw(solid, matrix, thing)
      return
    }
    const mesh = this.meshes.get(entity, () => {
      const created = Object.assign(new Mesh(), { matrixAutoUpdate: false, receiveShadow: true })
      created.userData = { scene, entity } satisfies MeshOwner
      this.add(created)
      return created
    })
    const { material, uvs, castsShadow } = textured
    mesh.geometry = this.geometries.get(`${solid.shape} ${solid.radii} ${uvs}`, () => texturedGeometryOf(solid, uvs))
    mesh.material = this.materials.of(material, false)
    // A plane would shade itself.
    mesh.castShadow = castsShadow && solid.shape !== 'plane' && !mesh.material.transparent
    mesh.matrix.copy(matrix)
    mesh.matrixWorldNeedsUpdate = true
  }

  private drawModel(thing: Thing, src: string, { solids, dt, showsColliders }: Frame): boolean {
    const { assets, drawn } = this
    const asset = assets.model(src)
    drawn.nodes += asset?.nodes ?? 0
    drawn.triangles += asset?.triangles ?? 0
    const isTooMuch = drawn.nodes > MOST_NODES || drawn.triangles > MOST_TRIANGLES
    if (isTooMuch) assets.warn(`Past ${MOST_NODES} nodes or ${MOST_TRIANGLES} triangles, models are not drawn.`)
    if (!asset || isTooMuch) {
      if (thing.isShown && src !== '') solids.draw(asset === undefined ? LOADING : BROKEN, thing.world, thing)
      return false
    }
    const model = this.models.get(`${thing.entity} ${src}`, () => {
      const created = new Model(asset, thing, (clip) => assets.warn(`The model "${src}" has no animation "${clip}".`))
      this.add(created)
      return created
    })
    return model.update(thing, this.materials, dt, showsColliders)
  }
}
