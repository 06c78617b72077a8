// The objects of the room. A player carries one at a time, and all are kept over a restart.
import {
  ColliderLayer,
  type Entity,
  engine,
  GltfContainer,
  InputAction,
  Material,
  MeshCollider,
  MeshRenderer,
  PointerEvents,
  PointerEventType,
  Schemas,
  Transform,
} from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { can, entityOf, keepEntities, onInput, onUpload, removeUpload, sendChat } from 'scenelink/scene'
import { addProp } from '../props'

/** `src` is an upload, or empty for a block. */
const Item = engine.defineComponent('meeting::Item', { src: Schemas.String, colour: Schemas.String })
const COLOURS = ['#e5534b', '#e3c14a', '#57ab5a', '#4c8dff', '#a371f7']
const MOST_ITEMS = 100
const [STANDING, CARRIED] = [0.5, 1.3]

/** By player. */
const carried = new Map<string, Entity>()
const items = (): Entity[] => [...engine.getEntitiesWith(Item)].map(([entity]) => entity)

function listen(entity: Entity, hoverText: string): void {
  MeshCollider.setBox(entity, ColliderLayer.CL_POINTER)
  const eventInfo = { button: InputAction.IA_POINTER, hoverText, maxDistance: 16 }
  PointerEvents.createOrReplace(entity, { pointerEvents: [{ eventType: PointerEventType.PET_DOWN, eventInfo }] })
}

/** Only `Item` and `Transform` are kept, so the looks are made from them. */
function dress(entity: Entity): void {
  const { src, colour } = Item.get(entity)
  listen(entity, 'Take')
  if (src.endsWith('.glb')) GltfContainer.create(entity, { src })
  else MeshRenderer.setBox(entity)
  if (src) Material.setBasicMaterial(entity, { texture: Material.Texture.Common({ src }) })
  else Material.setPbrMaterial(entity, { albedoColor: Color4.fromHexString(colour) })
}

function putDown(player: string): void {
  const entity = carried.get(player)
  carried.delete(player)
  if (entity !== undefined) Transform.getMutable(entity).position.y = STANDING
}

function take(player: string, entity: Entity): void {
  if ([...carried.values()].includes(entity)) return
  putDown(player)
  carried.set(player, entity)
  sendChat('Click it or press E to put it down. F throws it away.', { to: player })
}

function throwAway(player: string): void {
  const entity = carried.get(player)
  if (entity === undefined) return
  const { src } = Item.get(entity)
  carried.delete(player)
  engine.removeEntity(entity)
  forget(src, entity)
}

/** Equal files have one `src`, so another object may still need it. */
function forget(src: string, gone?: Entity): void {
  if (src && !items().some((other) => other !== gone && Item.get(other).src === src)) removeUpload(src)
}

/** Holds each carried object in front of its player, and inside the room. */
function carry(): void {
  for (const [player, entity] of carried) {
    const body = Transform.getOrNull(entityOf(player) ?? engine.RootEntity)
    if (!body || entityOf(player) === null) {
      putDown(player)
      continue
    }
    const { x, z } = Vector3.add(body.position, Vector3.rotate(Vector3.create(0, 0, 1.4), body.rotation))
    const position = Vector3.create(Math.min(15, Math.max(1, x)), CARRIED, Math.min(14, Math.max(1, z)))
    if (!Vector3.equals(position, Transform.get(entity).position)) Transform.getMutable(entity).position = position
  }
}

export async function keepObjects(): Promise<void> {
  const kept = await keepEntities({ components: [Transform, Item] })
  for (const entity of items()) {
    dress(entity)
    Transform.getMutable(entity).position.y = STANDING
  }

  function give(player: string, src: string): void {
    const count = items().length
    if (count >= MOST_ITEMS) {
      sendChat('The room is full. Throw something away first.', { to: player })
      forget(src)
      return
    }
    const entity = kept.add()
    Item.create(entity, { src, colour: COLOURS[count % COLOURS.length] as string })
    Transform.create(entity, { position: { x: 8, y: STANDING, z: 8 } })
    dress(entity)
    take(player, entity)
  }

  const crate = addProp('Box', '#c08a4e', [13, 0.6, 9], [1.6, 1.2, 1.6])
  listen(crate, 'New block')
  onUpload(({ player, src }) => give(player, src))
  onInput(({ player, entity, button, state }) => {
    if (state !== PointerEventType.PET_DOWN || !can(player, 'edit')) return
    if (button === InputAction.IA_PRIMARY || entity === carried.get(player)) putDown(player)
    else if (button === InputAction.IA_SECONDARY) throwAway(player)
    else if (entity === crate) give(player, '')
    else if (Item.has(entity)) take(player, entity)
  })
  engine.addSystem(carry)
}
