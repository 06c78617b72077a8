import type { Broker } from '../sharing/broker.js'

export const MIRROR_STATUSES = ['waiting', 'live', 'stale'] as const

export interface OpenMirror {
  requester: string
  owner: string
  status: (typeof MIRROR_STATUSES)[number]
  canWrite: boolean
}

/** Who mirrors whom at this moment, and who is waiting to. */
export function openMirrors({ openPairings }: Broker): OpenMirror[] {
  return openPairings.map(({ requester, ownerName, status, clauses }) => ({
    requester: requester.name,
    owner: ownerName,
    status,
    canWrite: status === 'live' && clauses.some(({ writableIds }) => writableIds.length > 0),
  }))
}
