// A portable scene: a table that shows the island in small, built from other scenes' entities mapped into its own engine.
import { type Entity, engine, Material, MeshRenderer, Transform } from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { mapEntities, requestEntities, watchScenes } from 'scenelink/scene'
import { addProp } from '../props'

const SCALE = 0.2
/** `CENTRE` is the world position in the middle of the map, and `TABLE` is where the map shows that position. */
const CENTRE = Vector3.create(184, 0, -64)
const TABLE = Vector3.create(200, 1, -56)

export async function main(): Promise<void> {
  // A portable scene lives in world coordinates, so one parent shrinks the whole world onto the table.
  const map = engine.addEntity()
  const position = Vector3.subtract(TABLE, Vector3.scale(CENTRE, SCALE))
  Transform.create(map, { position, scale: Vector3.create(SCALE, SCALE, SCALE) })
  addProp('Box', '#4a4470', [TABLE.x, 0.35, TABLE.z], [11, 0.7, 8])

  const tiles = new Map<string, Entity[]>()
  watchScenes(({ name, parcels, loaded }) => {
    for (const tile of tiles.get(name) ?? []) engine.removeEntity(tile)
    tiles.set(name, loaded ? parcels.map(({ x, z }) => addTile(map, x, z)) : [])
  })

  const players = await requestEntities({
    scene: 'avatars',
    components: [Transform],
    threshold: { position: 0.5, rotation: Math.PI },
  })
  const dots = mapEntities(players, { parent: map })
  players.onEnter((player) => {
    const dot = dots.toLocal(player) as Entity
    MeshRenderer.setCylinder(dot)
    Material.setBasicMaterial(dot, { diffuseColor: Color4.Yellow() })
  })

  mapEntities(await requestEntities({ scene: 'pitch-west', maxRate: 10 }), { parent: map })
}

function addTile(map: Entity, x: number, z: number): Entity {
  return addProp('Box', '#3f9460', [x * 16 + 8, -1, z * 16 + 8], [15, 1, 15], map)
}
