import { numberOf } from '../../crdt/entity.js'
import { type ClauseRow, type MirrorRow, MirrorState } from '../../proto/generated/scenelink/inspector.js'
import type { Clause } from '../../proto/generated/scenelink/scene_communication.js'
import { AVATARS } from '../../scenes/contract/scene-info.js'
import { LocalOwner } from '../sharing/owner/local-owner.js'
import type { Owner, Pairing } from '../sharing/pairing.js'
import type { World } from '../world/world.js'
import { clauseRow, nameIn } from './clauses.js'
import { shortened } from './journal.js'

const MOST_ROWS = 1000

type Diagnosis = [state: MirrorState, reason: string]

/** A row for each open request and mirror, with the reason if it holds less than its scene asked for. */
export function mirrorRows(world: World): { mirrors: MirrorRow[]; mirrorCount: number } {
  const open = world.broker.openPairings
  // Counting entities is slow, and many mirrors have the same grant, so each distinct clause is counted once.
  const counted = new Map<string, ClauseRow>()
  function rowOf(owner: Owner, clause: Clause): ClauseRow {
    const key = JSON.stringify([owner.info.name, clause])
    const row = counted.get(key) ?? clauseRow(owner, clause)
    counted.set(key, row)
    return row
  }

  const mirrors = open.slice(0, MOST_ROWS).map((pairing): MirrorRow => {
    const { id, requester, owner, request, updates, bytes, deadline, wasLive } = pairing
    const grant = owner && pairing.status === 'live' ? pairing.clauses.map((clause) => rowOf(owner, clause)) : []
    const [state, reason] = diagnose(world, pairing, grant)
    return {
      ...{ id, state, grant, updates, bytes },
      requester: requester.name,
      owner: pairing.ownerName,
      reason: shortened(reason),
      maxRate: request.intervalMs > 0 ? 1000 / request.intervalMs : undefined,
      timeoutMs: wasLive || !Number.isFinite(deadline) ? undefined : Math.max(0, deadline - world.now()),
    }
  })
  return { mirrors, mirrorCount: open.length }
}

function diagnose(world: World, pairing: Pairing, grant: readonly ClauseRow[]): Diagnosis {
  const { owner, status } = pairing
  if (!owner || status !== 'live')
    return [status === 'stale' ? MirrorState.MIRROR_STALE : MirrorState.MIRROR_WAITING, whyUnanswered(world, pairing)]

  const components = grant.flatMap((clause) => clause.components)
  const withheld = whatIsWithheld(owner, pairing)
  if (owner instanceof LocalOwner && components.length > 0 && components.every(({ entities }) => entities === 0))
    return [MirrorState.MIRROR_EMPTY, `${whyEmpty(world, owner, pairing)} ${withheld}`.trim()]
  return [withheld ? MirrorState.MIRROR_NARROWED : MirrorState.MIRROR_LIVE, withheld]
}

function whyUnanswered(world: World, pairing: Pairing): string {
  const { owner, request, requester } = pairing
  const stopped = owner ? undefined : world.scenes.get(String(request.scene))?.stopped
  if (stopped !== undefined) return `"${request.scene}" was stopped, because ${stopped}`
  const refusal = owner?.refusalAtTimeout(pairing) ?? world.broker.unknown(request.scene)
  if (refusal.code === 'timeout') return `"${owner?.info.name}" has yet to answer.`
  // A request reaches its owner when the requester's tick ends.
  if (!owner && world.broker.ownerOf(request.scene)) return `"${requester.name}" has yet to end the tick that asked.`
  return refusal.message
}

function whatIsWithheld(owner: Owner, { request, clauses, canWrite }: Pairing): string {
  const { name } = owner.info
  const missing = (request.bounds.componentIds ?? [])
    .filter((id) => !clauses.some((clause) => clause.componentIds.includes(id)))
    .map((id) => request.schemas.find(({ componentId }) => componentId === id)?.name ?? owner.nameOf(id))
  if (missing.length > 0)
    return `"${name}" does not grant ${missing.join(' or ')}. Add what you need to "components" there.`
  const wantsToWrite = !request.bounds.isReadOnly
  return wantsToWrite && !canWrite ? `"${name}" grants no writing. Add what you need to "writable" there.` : ''
}

/** Explains an empty mirror by the first condition of its grant that no entity meets. */
function whyEmpty(world: World, owner: LocalOwner, pairing: Pairing): string {
  const { name } = owner.info
  if (name === AVATARS && world.avatars.store.entityCount === 0)
    return 'No player is here. Join as a guest, or run with --bots.'
  const clauses = pairing.clauses.filter(({ componentIds }) => componentIds.length > 0)
  const named = (ids: readonly number[], word: string): string => ids.map((id) => nameIn(owner, id)).join(word)

  const reasons = clauses.map(({ componentIds, havingIds, entityFrom, entityTo }) => {
    const components = named(componentIds, ' or ')
    const entities = componentIds.flatMap((id) => [...owner.store.entitiesWith(id)])
    if (entities.length === 0) return `No entity of "${name}" has ${components}.`

    const inRange = entities.filter((entity) => numberOf(entity) >= entityFrom && numberOf(entity) <= entityTo)
    if (inRange.length === 0) {
      const example = numberOf(entities.reduce((a, b) => (numberOf(a) > numberOf(b) ? a : b)))
      return `The grant is for the entities ${entityFrom} to ${entityTo}, but "${name}" has ${components} only on others, such as ${example}.`
    }
    if (!inRange.some((entity) => havingIds.every((id) => owner.store.has(entity, id))))
      return `"${name}" shares only entities that have ${named(havingIds, ' and ')}, and none with ${components} does.`
    return `"${name}" has ${components} only on entities that it has mapped from other scenes, which are never shared.`
  })
  return [...new Set(reasons)].join(' ')
}
