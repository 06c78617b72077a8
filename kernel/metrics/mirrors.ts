import type { Broker } from '../sharing/broker.js'

export const MIRROR_STATUSES = ['waiting', 'live', 'stale'] as const

export interface OpenMirror {
  requester: string
  owner: string
  status: (typeof MIRROR_STATUSES)[number]
  canWrite: boolean
}

/** Who mirrors whom at this moment, and who is waiting to. */
export function openMirrors({ connections }: Broker): OpenMirror[] {
  const open = [...connections].flatMap(({ pairings }) => [...pairings.values()]).filter(({ isEnded }) => !isEnded)
  return open.map(({ requester, owner, request, granted, wasLive, isLive }) => ({
    requester: requester.name,
    owner: owner?.info.name ?? String(request.scene),
    status: isLive ? 'live' : wasLive ? 'stale' : 'waiting',
    canWrite: granted.some(({ clause }) => clause.writableIds.length > 0),
  }))
}
