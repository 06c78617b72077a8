// The primitives of `MeshRenderer` with texture coordinates. Corners are in the order in which scenes give `uvs`.
import { BufferGeometry, Float32BufferAttribute, Vector3 } from 'three'
import { geometryOf, type Solid } from '../batches.js'

/** A face's four corners, each as the signs of x, y and z, then their default `uvs`, and the way that it faces. */
type Face = readonly [corners: string, uvs: readonly number[], normal: readonly [number, number, number]]

const PLANE: readonly Face[] = [
  ['--0 -+0 ++0 +-0', [0, 0, 0, 1, 1, 1, 1, 0], [0, 0, -1]],
  ['+-0 ++0 -+0 --0', [1, 0, 1, 1, 0, 1, 0, 0], [0, 0, 1]],
]
const BOX: readonly Face[] = [
  ['-++ +++ ++- -+-', [1, 1, 1, 0, 0, 0, 0, 1], [0, 1, 0]],
  ['--+ +-+ +-- ---', [1, 0, 1, 1, 0, 1, 0, 0], [0, -1, 0]],
  ['-++ -+- --- --+', [1, 1, 1, 0, 0, 0, 0, 1], [-1, 0, 0]],
  ['+++ ++- +-- +-+', [1, 0, 1, 1, 0, 1, 0, 0], [1, 0, 0]],
  ['-++ +++ +-+ --+', [0, 0, 1, 0, 1, 1, 0, 1], [0, 0, 1]],
  ['-+- ++- +-- ---', [0, 1, 1, 1, 1, 0, 0, 0], [0, 0, -1]],
]
const HALVES: Record<string, number> = { '-': -0.5, '0': 0, '+': 0.5 }

function geometryFrom(faces: readonly Face[], uvs: readonly number[]): BufferGeometry {
  const corners = faces.flatMap(([signs]) =>
    signs.split(' ').map((it) => new Vector3(...[...it].map((sign) => HALVES[sign]))),
  )
  const indices = faces.flatMap(([, , normal], face) => {
    const [a, b, c] = corners.slice(4 * face) as [Vector3, Vector3, Vector3]
    const isOutward =
      b
        .clone()
        .sub(a)
        .cross(c.clone().sub(a))
        .dot(new Vector3(...normal)) > 0
    return (isOutward ? [0, 1, 2, 0, 2, 3] : [0, 2, 1, 0, 3, 2]).map((corner) => 4 * face + corner)
  })
  const coordinates = faces.flatMap(([, defaults]) => defaults).map((fallback, at) => uvs[at] ?? fallback)
  const geometry = new BufferGeometry().setFromPoints(corners).setIndex(indices)
  geometry.setAttribute('uv', new Float32BufferAttribute(coordinates, 2))
  geometry.computeVertexNormals()
  return geometry
}

export function texturedGeometryOf(solid: Solid, uvs: readonly number[]): BufferGeometry {
  if (solid.shape === 'box' || solid.shape === 'plane') return geometryFrom(solid.shape === 'box' ? BOX : PLANE, uvs)
  // The scenes' frame is a mirror image of three.js's, in which a picture would read from right to left.
  const geometry = geometryOf(solid)
  const uv = geometry.getAttribute('uv')
  for (let at = 0; at < uv.count; at++) uv.setX(at, 1 - uv.getX(at))
  return geometry
}
