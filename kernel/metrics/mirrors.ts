import type { Broker } from '../sharing/broker.js'

export const MIRROR_STATUSES = ['waiting', 'live', 'stale'] as const

export interface OpenMirror {
  requester: string
  owner: string
  status: (typeof MIRROR_STATUSES)[number]
  canWrite: boolean
}

/** A summary of each open mirror and waiting request, for the metrics and the terminal's status view. */
export function openMirrors({ openPairings }: Broker): OpenMirror[] {
  return openPairings.map(({ requester, ownerName, status, clauses }) => ({
    requester: requester.name,
    owner: ownerName,
    status,
    canWrite: status === 'live' && clauses.some(({ writableIds }) => writableIds.length > 0),
  }))
}
