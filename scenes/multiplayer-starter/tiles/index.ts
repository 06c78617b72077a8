// Nine tiles. A click paints one in the player's colour, and whoever has them all wins. Each player runs this code.
import {
  type Entity,
  engine,
  InputAction,
  Material,
  MeshCollider,
  MeshRenderer,
  pointerEventsSystem,
  Schemas,
  Transform,
} from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { MessageBus } from '@dcl/sdk/message-bus'
import { isStateSyncronized, myProfile, syncEntity } from '@dcl/sdk/network'

const SIDE = 3
const Tile = engine.defineComponent('tiles::Tile', { owner: Schemas.String })
const bus = new MessageBus()

export function owners(): string[] {
  return [...engine.getEntitiesWith(Tile)].map(([, { owner }]) => owner)
}

function paint(tile: Entity): void {
  // A write that is made before the others' state has come could undo theirs.
  if (!isStateSyncronized() || Tile.get(tile).owner === myProfile.userId) return
  Tile.getMutable(tile).owner = myProfile.userId
  if (owners().every((owner) => owner === myProfile.userId)) bus.emit('won', {})
}

function addTile(index: number): void {
  const tile = engine.addEntity()
  const position = Vector3.create(6 + 2 * (index % SIDE), 0.1, 6 + 2 * Math.floor(index / SIDE))
  Transform.create(tile, { position, scale: Vector3.create(1.8, 0.2, 1.8) })
  MeshRenderer.setBox(tile)
  MeshCollider.setBox(tile)
  Tile.create(tile, { owner: '' })
  Tile.onChange(tile, (value) => {
    const diffuseColor = value?.owner ? Color4.fromHexString(`#${value.owner.slice(2, 8)}`) : Color4.Gray()
    Material.setBasicMaterial(tile, { diffuseColor })
  })
  pointerEventsSystem.onPointerDown(
    { entity: tile, opts: { button: InputAction.IA_POINTER, hoverText: 'Paint' } },
    () => paint(tile),
  )
  // Every copy makes the same tiles, so each tile needs an id that is the same in all of them.
  syncEntity(tile, [Tile.componentId], index + 1)
}

export function main(): void {
  for (let index = 0; index < SIDE * SIDE; index++) addTile(index)
  bus.on('won', (_, sender) => console.log(sender === 'self' ? 'You have won' : `${sender} has won`))
}
