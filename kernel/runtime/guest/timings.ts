import { HOST_NOW } from '../bridge.js'
import { TimingsBinding, type TimingsOrder, TOO_LARGE } from '../timings.js'
import { globals, post } from './host.js'

const now = globals[HOST_NOW] as () => number
delete globals[HOST_NOW]

let binding: TimingsBinding | undefined

/** Only the first offer counts. */
export function offerTimings(offer: unknown): void {
  binding ??= new TimingsBinding(offer, now)
}

export function obeyTimings(order: TimingsOrder): void {
  try {
    post({ type: 'timings', answer: binding?.obey(order) ?? {} })
  } catch {
    post({ type: 'timings', answer: TOO_LARGE })
  }
}
