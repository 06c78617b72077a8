import { engine, Schemas, TextShape, Transform } from '@dcl/sdk/ecs'
import { getPlayer, onEnterScene, onLeaveScene } from '@dcl/sdk/players'
import { requestEntities, shareEntities } from 'scenelink/scene'
import { showHuds } from './hud'

const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean })
const Tally = engine.defineComponent('demo::Tally', {
  visitors: Schemas.Array(Schemas.String),
  isDoorOpen: Schemas.Boolean,
})

export async function main() {
  // The sign comes from main.composite.
  const [[sign]] = engine.getEntitiesWith(TextShape)
  Tally.create(sign)
  shareEntities({ components: [Tally] })
  showHuds()

  onEnterScene(({ userId, name }) => {
    console.log('enter', userId)
    Tally.getMutable(sign).visitors.push(userId)
    TextShape.getMutable(sign).text = `Welcome, ${name}`
  })
  onLeaveScene((userId) => {
    console.log('leave', userId)
    const tally = Tally.getMutable(sign)
    tally.visitors = tally.visitors.filter((other) => other !== userId)
  })

  const gate = await requestEntities({ scene: 'gate', components: [Door], mode: 'write' })
  engine.addSystem(() => {
    for (const [entity, door] of gate.getEntitiesWith(Door)) {
      const { visitors, isDoorOpen } = Tally.get(sign)
      const isCrowded = visitors.length > 2
      if (door.open !== isCrowded) gate.getComponent(Door).getMutable(entity).open = isCrowded
      if (door.open !== isDoorOpen) Tally.getMutable(sign).isDoorOpen = door.open
      // @ts-expect-error: a mirror's entity is not one of this engine.
      Transform.has(entity)
    }
  })
}

export function positionOf(userId: string) {
  return getPlayer({ userId })?.position
}

export function fail() {
  throw new Error('on purpose')
}
