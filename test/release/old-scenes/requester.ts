import { engine, Schemas, Transform } from '@dcl/ecs'
import {
  type ForeignEntity,
  type Mapping,
  type Mirror,
  mapEntities,
  requestEntities,
  watchScenes,
} from 'scenelink/scene'

const Door = engine.defineComponent('demo::Door', { angle: Schemas.Int })
const door = 512 as ForeignEntity
let mirror: Mirror
let mapping: Mapping

const scenes: string[] = []
watchScenes(({ name, loaded }) => scenes.push(`${name} ${loaded ? 'loaded' : 'unloaded'}`))

export async function main(): Promise<void> {
  mirror = await requestEntities({ scene: 'owner', components: [Door, Transform], mode: 'write' })
  mapping = mapEntities(mirror)
  mirror.onStatus((status) => console.log(status))
  mirror.onOwnership((entity, held) => console.log(`${held ? 'holds' : 'lost'} ${entity}`))
  mirror.onMessage('answer', (text) => console.log(text))
  mirror.addSystem(function follow() {})
}

export const watched = () => scenes
export const angle = () => mirror.getComponent(Door).get(door).angle
export const mapped = () => mapping.toLocal(door)
export const take = () => mirror.takeOwnership(door)
export const knock = (times: number) => mirror.send('knock', times)

export function turn(angle: number): void {
  mirror.getComponent(Door).getMutable(door).angle = angle
}
