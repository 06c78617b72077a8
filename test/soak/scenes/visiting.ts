import { type Entity, Transform } from '@dcl/sdk/ecs'
import { type ForeignEntity, type Mirror, mapEntities, requestEntities } from 'scenelink/scene'
import type { Report, View } from '../report.js'
import { chance, deeds, pick, somewhere } from './deeds.js'
import { lineOf, MOST_TALLY, type Note, Tally } from './owning.js'

const entitiesOf = (mirror: Mirror): ForeignEntity[] => [...mirror.getEntitiesWith(Transform)].map(([entity]) => entity)

function viewOf(mirror: Mirror, line: (entity: ForeignEntity) => string): View {
  if (mirror.status !== 'live') return { status: mirror.status }
  return Object.fromEntries(entitiesOf(mirror).map((entity) => [entity, line(entity)]))
}

function mirrored(mirror: Mirror): View {
  return viewOf(mirror, (entity) =>
    lineOf(mirror.getComponent(Transform).get(entity), mirror.getComponent(Tally).getOrNull(entity)),
  )
}

/** Two mirrors of one owner: one that writes, holds and talks for good, and a slow one that is often opened anew. */
export async function startVisiting(owner: string, isMapped: boolean) {
  const request = { scene: owner, timeoutMs: Number.POSITIVE_INFINITY }
  async function openSlow(): Promise<Mirror> {
    const opened = await requestEntities({ ...request, maxRate: 3, threshold: { position: 4 } })
    opened.onMessage('noise', () => {})
    return opened
  }
  const mirror = await requestEntities({ ...request, mode: 'write' })
  const mapping = isMapped ? mapEntities(mirror) : undefined
  let slow = await openSlow()
  const note: Note = { sender: Math.random(), number: 0 }
  mirror.onMessage('notes', () => deeds.note('messages answered'))
  mirror.onMessage('noise', () => {})

  async function borrow(entity: ForeignEntity): Promise<void> {
    if (!(await mirror.takeOwnership(entity))) return
    deeds.note('entities held')
    if (chance(0.7)) mirror.releaseOwnership(entity)
  }

  async function reopen(): Promise<void> {
    slow.close()
    slow = await openSlow()
    deeds.note('mirrors opened')
  }

  function write(entity: ForeignEntity): void {
    if (chance(0.5)) {
      mirror.getComponent(Tally).createOrReplace(entity, { count: Math.floor(Math.random() * MOST_TALLY * 1.2) })
    } else if (mapping) {
      Transform.getMutable(mapping.toLocal(entity) as Entity).position = somewhere()
      deeds.note('mapped writes')
    } else {
      mirror.getComponent(Transform).getMutable(entity).position = somewhere()
    }
  }

  function act(): void {
    if (mirror.status !== 'live') return
    if (chance(0.15)) write(pick(entitiesOf(mirror)))
    if (chance(0.05)) void borrow(pick(entitiesOf(mirror)))
    if (chance(0.1)) void mirror.send('notes', { ...note, number: ++note.number })
    if (chance(0.02) && slow.status === 'live') void reopen()
  }

  function mapped(entity: ForeignEntity): string {
    const local = mapping?.toLocal(entity) as Entity
    return Transform.has(local) ? lineOf(Transform.get(local), Tally.getOrNull(local)) : 'not mapped'
  }

  const copies = (): Report['copies'] => [
    { kind: 'mirror', owner, view: mirrored(mirror) },
    { kind: 'slow mirror', owner, view: mirrored(slow) },
    ...(mapping ? [{ kind: 'mapping', owner, view: viewOf(mirror, mapped) }] : []),
  ]

  return { act, copies }
}
