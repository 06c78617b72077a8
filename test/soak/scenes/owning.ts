import { type Entity, engine, Schemas, Transform, Tween } from '@dcl/sdk/ecs'
import { shareEntities } from 'scenelink/scene'
import { heightOf, type View } from '../report.js'
import { chance, deeds, pick, somewhere } from './deeds.js'

export const Tally = engine.defineComponent('soak::Tally', { count: Schemas.Int })
export const Chime = engine.defineValueSetComponentFromSchema('soak::Chime', Schemas.Map({ at: Schemas.Int64 }), {
  timestampFunction: ({ at }) => at,
  maxElements: 10,
})

/** A numbered message. `sender` differs for each mirror that sends. */
export interface Note {
  sender: number
  number: number
}

const ENTITIES = 16
export const MOST_TALLY = 1000

export const lineOf = (transform: Parameters<typeof heightOf>[0], tally: { count: number } | null): string =>
  `${heightOf(transform)} ${tally?.count}`

function create(): Entity {
  const entity = engine.addEntity()
  Transform.create(entity, { position: somewhere() })
  return entity
}

/** Shares entities that move, change, come and go, and that others write to. */
export function startOwning() {
  const entities = Array.from({ length: ENTITIES }, create)
  // Never removed, because the SDK's tween system keeps 10 KB for each entity that was removed with a Tween.
  const [tweened] = entities
  const share = shareEntities<typeof Transform | typeof Tally>({
    components: [Transform, Tally, Chime],
    writable: [Transform, Tally],
    channels: ['notes', 'noise'],
    guard({ value }) {
      const isRefused = value && 'count' in value && value.count > MOST_TALLY
      deeds.note(isRefused ? 'writes refused' : 'writes taken')
      return isRefused ? null : value
    },
  })

  const latest = new Map<string, Note>()
  share.onMessage<Note>('notes', (note, scene) => {
    const before = latest.get(scene)
    latest.set(scene, note)
    if (before?.sender === note.sender && note.number !== before.number + 1)
      throw new Error(`Message ${note.number} of "${scene}" came after ${before.number}.`)
    share.send('notes', note, scene)
  })

  function act(): void {
    Transform.getMutable(pick(entities)).position = somewhere()
    if (chance(0.3)) Tally.createOrReplace(pick(entities), { count: Math.floor(Math.random() * MOST_TALLY) })
    if (chance(0.1)) Tally.deleteFrom(pick(entities))
    if (chance(0.1)) Chime.addValue(pick(entities), { at: Date.now() })
    if (chance(0.05)) share.reclaim(pick(entities))
    if (chance(0.05)) {
      const mode = Tween.Mode.Move({ start: somewhere(), end: somewhere() })
      Tween.createOrReplace(tweened, { mode, duration: 300, easingFunction: 0 })
    }
    if (chance(0.2)) {
      engine.removeEntity(entities.splice(1, 1)[0])
      entities.push(create())
      deeds.note('entities replaced')
    }
  }

  const view = (): View =>
    Object.fromEntries(entities.map((entity) => [entity, lineOf(Transform.get(entity), Tally.getOrNull(entity))]))

  return { share, act, view }
}
