// The table, its chairs and the cards on it.
import {
  Billboard,
  type Entity,
  engine,
  InputAction,
  MeshCollider,
  pointerEventsSystem,
  TextShape,
  Transform,
} from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { showTo } from 'scenelink/scene'
import { addProp } from '../props'

export const CHAIRS = 4
export const TABLE = Vector3.create(8, 1, 11)

/** A point `out` metres from the middle of the table towards a chair, and `across` to the right of whoever sits there. */
export function placeAt(chair: number, out: number, across = 0): Vector3 {
  const angle = (2 * Math.PI * chair) / CHAIRS
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)]
  return Vector3.create(TABLE.x + out * sin + across * cos, 0, TABLE.z - out * cos + across * sin)
}

export function addTable(): Entity {
  for (let chair = 0; chair < CHAIRS; chair++) {
    const { x, z } = placeAt(chair, 2.5)
    addProp('Cylinder', '#7a5a44', [x, 0.03, z], [0.9, 0.06, 0.9])
  }
  const table = addProp('Cylinder', '#2f7d55', [TABLE.x, TABLE.y / 2, TABLE.z], [3.6, TABLE.y, 3.6])
  MeshCollider.setCylinder(table)
  return table
}

/** A card that only `player` receives. Its number is a child, so it is hidden with it. */
export function addCard(value: number, player: string, { x, z }: Vector3): Entity {
  const card = addProp('Box', '#f4efe2', [x, TABLE.y + 0.02, z], [0.4, 0.04, 0.4])
  showTo(card, [player])
  MeshCollider.setBox(card)

  const face = engine.addEntity()
  // A child inherits the card's scale, which this undoes.
  Transform.create(face, { parent: card, position: Vector3.create(0, 6, 0), scale: Vector3.create(2.5, 25, 2.5) })
  TextShape.create(face, { text: String(value), fontSize: 3, textColor: Color4.Yellow() })
  Billboard.create(face)
  return card
}

export function onClick(entity: Entity, hoverText: string, callback: () => void): void {
  pointerEventsSystem.onPointerDown({ entity, opts: { button: InputAction.IA_POINTER, hoverText } }, callback)
}
