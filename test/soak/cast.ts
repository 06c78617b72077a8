import { fileURLToPath } from 'node:url'
import type { InlineScene, Kernel, Mirror } from 'scenelink'
import { CONTROL, MEMBERS, type Report } from './report.js'

const MEMBER = fileURLToPath(new URL('scenes/member.ts', import.meta.url))

/** `oak` and `elm` are never reloaded, so that what a scene's own library gathers shows too. One of each runs in V8. */
export const RELOADED = ['reed', 'moss']
export const PERMISSIONS = { elm: { trusted: true }, moss: { trusted: true } }

export function sourceOf(name: string): InlineScene {
  const source = `import { join } from ${JSON.stringify(MEMBER)}; export const main = () => join('${name}')`
  return { name, source, base: `${MEMBERS.indexOf(name)},0`, scenelink: { tickRate: 10 } }
}

/** Loads the scenes into a ticking kernel, and talks to them as `@host`. */
export async function loadCast(kernel: Kernel) {
  await Promise.all(MEMBERS.map((name) => kernel.load(sourceOf(name))))
  const controls = new Map<string, Mirror>()
  const reports = new Map<string, Report>()
  const deeds: Record<string, number> = {}

  for (const name of MEMBERS) {
    const control = await kernel.requestEntities({ scene: name, timeoutMs: 60_000 })
    controls.set(name, control)
    control.onMessage('noise', () => {})
    control.onMessage<Report>(CONTROL, (report) => {
      reports.set(name, report)
      for (const [deed, count] of Object.entries(report.deeds)) deeds[deed] = (deeds[deed] ?? 0) + count
    })
  }

  /** A scene that has just been reloaded grants its channel a few ticks later, and misses the order until then. */
  function tell(name: string, order: string): void {
    try {
      void controls.get(name)?.send(CONTROL, order)
    } catch (error) {
      if ((error as { code?: string }).code !== 'denied') throw error
    }
  }

  return { reports, deeds, tell }
}
