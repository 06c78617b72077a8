import type { Exchange } from '../sharing/exchange.js'

export const MIRROR_STATUSES = ['waiting', 'live', 'stale'] as const

export interface OpenMirror {
  requester: string
  owner: string
  status: (typeof MIRROR_STATUSES)[number]
  canWrite: boolean
}

/** Who mirrors whom at this moment, and who is waiting to. */
export function openMirrors({ parties }: Exchange): OpenMirror[] {
  const open = [...parties].flatMap(({ pairings }) => [...pairings.values()]).filter(({ isEnded }) => !isEnded)
  return open.map(({ requester, owner, wish, granted, wasLive, isLive }) => ({
    requester: requester.name,
    owner: owner?.info.name ?? String(wish.scene),
    status: isLive ? 'live' : wasLive ? 'stale' : 'waiting',
    canWrite: granted.some(({ clause }) => clause.writableIds.length > 0),
  }))
}
