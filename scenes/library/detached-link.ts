import type { Link, LinkLimits } from '../contract/link.js'

/** The kernel's defaults, for as long as no kernel has told its own. */
const DEFAULT_LIMITS: LinkLimits = { shares: 32, messageBytes: 64 * 1024, pendingMessages: 1024 }

/** A link that leads nowhere: it takes all that the library sends, and never has news. */
export function detachedLink(): Link {
  return {
    scene: { id: 0, name: '', origin: undefined, parcels: [], loaded: true },
    limits: { ...DEFAULT_LIMITS },
    requestEntitiesUpdates: () => Promise.reject(new Error('There is no kernel to ask.')),
    pullEvents: async () => ({ events: [] }),
    pushEvents: async () => ({}),
    joinTick() {},
    push() {},
    reportError: (error) => console.error(error),
    // The console of a scene has only `log` and `error` in every explorer.
    warn: (text) => console.log(`scenelink: ${text}`),
  }
}
