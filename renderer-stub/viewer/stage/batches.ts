import {
  BoxGeometry,
  type BufferGeometry,
  CapsuleGeometry,
  type Color,
  CylinderGeometry,
  DoubleSide,
  FrontSide,
  Group,
  InstancedMesh,
  type Intersection,
  type Material,
  Matrix4,
  MeshBasicMaterial,
  MeshLambertMaterial,
  PlaneGeometry,
  Sphere,
  SphereGeometry,
} from 'three'
import type { Target } from '../selection.js'

/** A shape that fits a cube of one metre, with its colour and material. */
export interface Solid {
  readonly shape: 'box' | 'sphere' | 'plane' | 'cylinder' | 'capsule'
  /** A cylinder's radii, each from 0 to 0.5. */
  readonly radii?: readonly [top: number, bottom: number]
  /** The horizontal scale of a cylinder whose radii were larger or smaller than that. */
  readonly girth?: number
  readonly colour: Color
  /** A solid with opacity 0 is not drawn, but can still be clicked. */
  readonly opacity?: number
  readonly isUnlit?: boolean
  readonly isWire?: boolean
}

interface Batch {
  mesh: InstancedMesh
  readonly targets: (Target | undefined)[]
}

/** Opacities and radii are rounded to this many steps, which bounds the number of batches. */
const STEPS = 16
const FLIP = new Matrix4().makeScale(-1, 1, 1)
const flipped = new Matrix4()

const stepped = (share: number): number => Math.ceil(share * STEPS) / STEPS

export function geometryOf({ shape, radii: [top, bottom] = [0.5, 0.5] }: Solid): BufferGeometry {
  if (shape === 'box') return new BoxGeometry()
  if (shape === 'plane') return new PlaneGeometry()
  if (shape === 'sphere') return new SphereGeometry(0.5, 20, 12)
  if (shape === 'capsule') return new CapsuleGeometry(0.5, 1, 3, 8).scale(1, 0.5, 1)
  return new CylinderGeometry(stepped(top * 2) / 2, stepped(bottom * 2) / 2, 1, 32)
}

function materialOf({ shape, opacity = 1, isUnlit, isWire = false }: Solid): Material {
  const settings = {
    side: shape === 'plane' ? DoubleSide : FrontSide,
    opacity: stepped(opacity),
    transparent: stepped(opacity) < 1,
    depthWrite: stepped(opacity) === 1,
    visible: opacity > 0,
    wireframe: isWire,
  }
  return isUnlit ? new MeshBasicMaterial(settings) : new MeshLambertMaterial(settings)
}

/** Draws solids as instanced meshes, one draw call for each shape and material. Solids are added anew each frame. */
export class Batches extends Group {
  private readonly byKind = new Map<string, Batch>()
  private readonly bySolid = new WeakMap<Solid, Batch>()

  begin(): void {
    for (const { mesh, targets } of this.byKind.values()) {
      mesh.count = 0
      targets.length = 0
    }
  }

  draw(solid: Solid, matrix: Matrix4, target?: Target): void {
    const batch = this.bySolid.get(solid) ?? this.batchOf(solid)
    if (batch.mesh.count === batch.mesh.instanceMatrix.count) this.grow(batch)
    const { mesh } = batch
    // three.js cannot draw a mirrored instance. Every shape is symmetric, so the mirroring is simply undone.
    mesh.setMatrixAt(mesh.count, matrix.determinant() < 0 ? flipped.multiplyMatrices(matrix, FLIP) : matrix)
    mesh.setColorAt(mesh.count++, solid.colour)
    batch.targets.push(target)
  }

  end(): void {
    for (const { mesh } of this.byKind.values()) {
      mesh.visible = mesh.count > 0
      mesh.instanceMatrix.needsUpdate = true
      if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true
    }
  }

  targetOf({ object, instanceId = 0 }: Intersection): Target | undefined {
    return [...this.byKind.values()].find(({ mesh }) => mesh === object)?.targets[instanceId]
  }

  private batchOf(solid: Solid): Batch {
    const { shape, radii, opacity = 1, isUnlit = false, isWire = false } = solid
    const kind = [shape, radii?.map((radius) => stepped(radius * 2)), stepped(opacity), isUnlit, isWire].join()
    const batch = this.byKind.get(kind) ?? { mesh: this.meshOf(geometryOf(solid), materialOf(solid), 16), targets: [] }
    this.byKind.set(kind, batch)
    this.bySolid.set(solid, batch)
    return batch
  }

  private meshOf(geometry: BufferGeometry, material: Material, capacity: number): InstancedMesh {
    const mesh = new InstancedMesh(geometry, material, capacity)
    mesh.count = 0
    // Infinite bounds and no culling, since the real bounds would have to be recomputed for each frame.
    mesh.boundingSphere = new Sphere(undefined, Number.POSITIVE_INFINITY)
    mesh.frustumCulled = false
    // Double-sided meshes (planes) cast no shadow, since they would shade themselves.
    mesh.castShadow = !material.transparent && material.side === FrontSide && !(material as MeshBasicMaterial).wireframe
    mesh.receiveShadow = true
    this.add(mesh)
    return mesh
  }

  private grow(batch: Batch): void {
    const full = batch.mesh
    batch.mesh = this.meshOf(full.geometry, full.material as Material, full.count * 2)
    batch.mesh.instanceMatrix.set(full.instanceMatrix.array)
    batch.mesh.setColorAt(0, (full.material as MeshBasicMaterial).color)
    batch.mesh.instanceColor?.set(full.instanceColor?.array ?? [])
    batch.mesh.count = full.count
    full.removeFromParent().dispose()
  }
}
