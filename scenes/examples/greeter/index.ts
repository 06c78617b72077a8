// A scene that reacts to the players: a sign counts them, and a lamp glows over whoever is nearest.
import {
  AvatarBase,
  AvatarEmoteCommand,
  Billboard,
  EmoteState,
  engine,
  Material,
  MeshRenderer,
  TextShape,
  Transform,
} from '@dcl/sdk/ecs'
import { Color4, Vector3 } from '@dcl/sdk/math'
import { interpolate, requestEntities } from 'scenelink/scene'
import { addProp, addTree } from '../props'

/** This scene's base parcel, 10,-5, in world metres. Avatars come in world coordinates. */
const ORIGIN = Vector3.create(160, 0, -80)
const SIGN = Vector3.create(8, 3, 8)
const LAMP_HEIGHT = 3.2

export async function main(): Promise<void> {
  const sign = engine.addEntity()
  Transform.create(sign, { position: SIGN })
  TextShape.create(sign, { text: 'Nobody is here', fontSize: 11 })
  Billboard.create(sign)

  const lamp = engine.addEntity()
  Transform.create(lamp, { position: SIGN, scale: Vector3.create(0.5, 0.5, 0.5) })
  MeshRenderer.setSphere(lamp)
  Material.setBasicMaterial(lamp, { diffuseColor: Color4.Yellow() })

  addProp('Cylinder', '#4f8f8c', [8, 0.03, 8.5], [10, 0.06, 10])
  addTree(1.5, 10.5)

  const players = await requestEntities({ scene: 'avatars', components: [Transform, AvatarBase, AvatarEmoteCommand] })
  const names = players.getComponent(AvatarBase)
  const smooth = interpolate(players)

  players.onEnter((player) => console.log(`Welcome, ${names.get(player).name}`))
  players.onLeave((player) => console.log(`Goodbye, ${names.get(player).name}`))
  players.getComponent(AvatarEmoteCommand).onChange((player, emote) => {
    if (emote?.state === EmoteState.ES_STARTED) console.log(`${names.get(player).name} does a ${emote.emoteUrn}`)
  })

  engine.addSystem(() => {
    const places = [...players.getEntitiesWith(Transform)].map(([player]) =>
      Vector3.subtract(smooth.get(player).position, ORIGIN),
    )
    TextShape.getMutable(sign).text = `${places.length} on the island`

    const [nearest] = places.sort((a, b) => Vector3.distance(a, SIGN) - Vector3.distance(b, SIGN))
    if (nearest) Transform.getMutable(lamp).position = Vector3.create(nearest.x, nearest.y + LAMP_HEIGHT, nearest.z)
  })
}
