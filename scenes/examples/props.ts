// Scenery for the examples. None of it is shared.
import { type Entity, engine, Material, MeshRenderer, Transform } from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'

type Triple = [x: number, y: number, z: number]

export function addProp(
  shape: 'Box' | 'Cylinder' | 'Sphere',
  colour: string,
  at: Triple,
  size: Triple,
  parent?: Entity,
): Entity {
  const prop = engine.addEntity()
  Transform.create(prop, { position: Vector3.create(...at), scale: Vector3.create(...size), parent })
  MeshRenderer[`set${shape}`](prop)
  Material.setPbrMaterial(prop, { albedoColor: Color4.fromHexString(colour) })
  return prop
}

export function addTree(x: number, z: number): void {
  addProp('Cylinder', '#7a5a44', [x, 0.9, z], [0.4, 1.8, 0.4])
  addProp('Sphere', '#4fae7c', [x, 2.8, z], [2.6, 2.8, 2.6])
}

/** Half a pitch, with its goal at one edge of the parcel. */
export function addHalfPitch(goalX: number, halfwayX: number): void {
  for (let x = 1; x < 16; x += 2) addProp('Box', x % 4 === 1 ? '#3f9460' : '#37865a', [x, 0.02, 8.5], [2, 0.04, 12])
  addProp('Box', '#e8f1ea', [halfwayX, 0.03, 8.5], [0.1, 0.06, 12])
  for (const z of [5.5, 10.5]) addProp('Cylinder', '#ffffff', [goalX, 1.2, z], [0.2, 2.4, 0.2])
  addProp('Box', '#ffffff', [goalX, 2.4, 8], [0.2, 0.2, 5.2])
}
