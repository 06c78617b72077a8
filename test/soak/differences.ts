import { components, type Mirror } from 'scenelink'
import type { RendererStub } from 'scenelink/renderer'
import { heightOf, MEMBERS, playersIn, type Report, type View } from './report.js'

const { PlayerIdentityData, Transform } = components
const FIRST_OWN_NUMBER = 512

export interface Holdings {
  reports: ReadonlyMap<string, Report>
  /** Where the players put themselves. */
  players: View
  avatars: Mirror
  renderers: RendererStub[]
}

function compare(label: string, copy: View, original: View): string[] {
  const keys = [...new Set([...Object.keys(copy), ...Object.keys(original)])]
  return keys
    .filter((key) => copy[key] !== original[key])
    .map((key) => `${label} has ${key} as "${copy[key]}", not "${original[key]}"`)
}

function drawnBy(renderer: RendererStub, scene: string): View {
  const rows = renderer.scene(scene).getEntitiesWith(Transform)
  const own = rows.filter(([entity]) => (entity & 0xffff) >= FIRST_OWN_NUMBER)
  return Object.fromEntries(own.map(([entity, transform]) => [entity, heightOf(transform)]))
}

/** Wherever a mirror, a mapping or a renderer differs from the owner's own engine, or from the players. */
export function differencesIn({ reports, players, avatars, renderers }: Holdings): string[] {
  const silent = MEMBERS.filter((name) => !reports.has(name))
  if (silent.length > 0) return silent.map((name) => `"${name}" does not report`)
  const found = compare(
    "the host's avatars",
    playersIn(avatars.getEntitiesWith(PlayerIdentityData, Transform)),
    players,
  )

  for (const [name, report] of reports) {
    found.push(...compare(`${name}'s avatars`, report.players, players))
    for (const { kind, owner, view } of report.copies)
      found.push(...compare(`${name}'s ${kind} of ${owner}`, view, (reports.get(owner) as Report).own))
  }
  for (const [index, renderer] of renderers.entries()) {
    try {
      const seen = playersIn(renderer.scene('avatars').getEntitiesWith(PlayerIdentityData, Transform))
      found.push(...compare(`renderer ${index}'s avatars`, seen, players))
      for (const [name, { drawn }] of reports)
        found.push(...compare(`renderer ${index}'s ${name}`, drawnBy(renderer, name), drawn))
    } catch (error) {
      found.push(`renderer ${index}: ${(error as Error).message}`)
    }
  }
  return found
}
