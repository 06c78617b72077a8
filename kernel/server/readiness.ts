import type { PageRoute } from '../../platform/http/pages.js'
import type { World } from '../world/world.js'

/** The reasons name no scene, since anyone may ask. */
function whyNotReady({ isDraining, ticker, restarts, loadFailures, starts, scenes }: World): string | undefined {
  const missing = loadFailures.all.filter(({ isReload }) => !isReload).length
  if (isDraining) return 'the kernel is shutting down'
  if (restarts.stopped.length + missing > 0)
    return `${restarts.stopped.length} scenes are stopped, and ${missing} did not load`
  if (starts.names.some((name) => !scenes.has(name))) return 'scenes are starting'
  return ticker.isRunning ? undefined : 'the kernel is not ticking'
}

/** `/health` says that the process answers, and `/ready` that all its scenes run. */
export function probesOf(world: World): [string, PageRoute][] {
  function ready(): { status: number; body: string } {
    const reason = whyNotReady(world)
    return reason ? { status: 503, body: `not ready: ${reason}\n` } : { status: 200, body: 'ready\n' }
  }
  return [
    ['/health', { isPublic: true, get: () => ({ body: 'ok\n' }) }],
    ['/ready', { isPublic: true, get: ready }],
  ]
}
