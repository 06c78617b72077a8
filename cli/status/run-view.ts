import type { Meter } from '../../kernel/metrics/meter.js'
import { type MetricsWindow, sum } from '../../kernel/metrics/window.js'
import type { Pairing } from '../../kernel/sharing/pairing.js'
import type { Scene } from '../../kernel/world/scene.js'
import type { World } from '../../kernel/world/world.js'
import { amount, bytesPerSecond, counted, duration, percentiles, uptime } from './figures.js'
import { type Column, flow, heading, type Line, type Span, styled, table } from './layout.js'
import type { PulseView } from './pulse-view.js'
import type { View } from './status.js'
import { TotalsView } from './totals-view.js'

/** Rates and percentiles are taken over this much kernel time. */
const RECENT_MS = 5000
/** Each drawing renews the recording of timings for this long. */
const LEASE_MS = 5000

interface Row {
  name: string
  stopped: string | undefined
  intervalMs: number
  entities: number
  ticksPerSecond: number
  p50Ms?: number
  p99Ms?: number
  /** Milliseconds that the scene's own code runs per second. */
  load: number
  bytesInPerSecond: number
  bytesOutPerSecond: number
  mirrors: { owner: string; status: Pairing['status']; canWrite: boolean }[]
}

const timed = (ms: number | undefined, { intervalMs }: Row): Span =>
  styled((ms ?? 0) > intervalMs ? 'yellow' : undefined, duration(ms))

const FIGURES: Column<Row>[] = [
  { title: 'ticks/s', width: 7, rank: 4, cell: (row) => amount(row.ticksPerSecond) },
  { title: 'p50', width: 7, rank: 5, cell: (row) => timed(row.p50Ms, row) },
  { title: 'p99', width: 7, rank: 6, cell: (row) => timed(row.p99Ms, row) },
  { title: 'entities', width: 8, rank: 1, cell: (row) => amount(row.entities) },
  { title: 'in', width: 8, rank: 3, cell: (row) => bytesPerSecond(row.bytesInPerSecond) },
  { title: 'out', width: 8, rank: 2, cell: (row) => bytesPerSecond(row.bytesOutPerSecond) },
]

function noteOf({ stopped, mirrors }: Row): Line {
  if (stopped !== undefined) return [styled('red', `stopped: ${stopped.split('\n', 1)}`)]
  const spans = mirrors.map(({ owner, status, canWrite }) =>
    status === 'live' ? styled('cyan', canWrite ? `${owner} (rw)` : owner) : styled('yellow', `${owner} (${status})`),
  )
  return spans.flatMap((span, at) => (at === 0 ? [span] : [', ', span]))
}

const byUrgency = (a: Row, b: Row): number =>
  Number(b.stopped !== undefined) - Number(a.stopped !== undefined) || b.load - a.load

export class RunView implements View {
  private windows: MetricsWindow[] = []
  private endedAt = 0
  private refusedWrites = 0
  private exceptions = 0
  private readonly totals: TotalsView

  constructor(
    private readonly world: World,
    private readonly meter: Meter,
    private readonly address: string,
    private readonly pulse: PulseView | undefined,
  ) {
    this.totals = new TotalsView(world)
    meter.onWindow = (window) => {
      this.endedAt = world.now()
      this.windows = [...this.windows.filter(({ startedAt }) => this.endedAt - startedAt <= RECENT_MS), window]
      for (const { exceptions, mirrors } of window.scenes.values()) {
        this.exceptions += exceptions
        for (const { refusedWrites } of mirrors.values()) this.refusedWrites += refusedWrites
      }
    }
  }

  sample(): void {
    this.pulse?.sample()
    this.totals.sample()
  }

  lines(width: number, height: number): Line[] {
    this.meter.recorder.extend(LEASE_MS)
    const rows = this.rows()
    const troubles = this.troubles().map((text) => styled('yellow', text))
    const isPaused = this.world.now() > 0 && !this.world.ticker.isRunning
    const top = heading(
      isPaused ? 'scenelink (paused)' : 'scenelink',
      [this.address, counted(this.players, 'player'), ...this.sleepers(), uptime()],
      width,
    )
    const below = [
      ...flow('slowest', this.slowest(), width),
      ...flow('trouble', troubles, width),
      ...this.totals.lines(width),
      ...flow('Pulse', this.pulse?.items() ?? [], width),
    ]

    // The scenes come first: the lines below them get a third of the height at most, unless there is room for all.
    const forRows = height - 2
    below.length = Math.min(below.length, Math.max(forRows - rows.length, Math.floor(height / 3)))
    const room = forRows - below.length
    const shown = new Set(rows.length > room ? rows.toSorted(byUrgency).slice(0, Math.max(1, room - 1)) : rows)
    const more =
      rows.length > shown.size ? [[styled('dim', `and ${counted(rows.length - shown.size, 'quieter scene')}`)]] : []
    const name = (row: Row): Span => styled(row.stopped === undefined ? undefined : 'red', row.name)
    const listed = rows.filter((row) => shown.has(row))
    return [
      top,
      ...table(listed, { titles: ['scene', 'mirrors'], name, figures: FIGURES, note: noteOf }, width),
      ...more,
      ...below,
    ]
  }

  summary(): [string, object] {
    const { players, refusedWrites, exceptions } = this
    const rows = this.rows()
    const [busiest] = rows.toSorted((a, b) => b.load - a.load)
    const live = rows.flatMap(({ mirrors }) => mirrors).filter(({ status }) => status === 'live')
    const counts = [
      counted(rows.length, 'scene'),
      ...this.sleepers(),
      counted(players, 'player'),
      counted(live.length, 'live mirror'),
    ]
    const slowest = busiest
      ? [`busiest is ${busiest.name}, p50 ${duration(busiest.p50Ms)}, p99 ${duration(busiest.p99Ms)}`]
      : []
    const scenes = rows.map(({ intervalMs, load, ...figures }) => figures)
    const refusedRequests = Object.fromEntries(this.meter.refusals)
    return [
      [counts.join(', '), ...slowest, ...this.troubles()].join('; '),
      { players, scenes, refusedRequests, refusedWrites, exceptions, pulse: this.pulse?.summary()[1] },
    ]
  }

  private get players(): number {
    return this.world.avatars.store.entityCount
  }

  private sleepers(): string[] {
    const count = this.world.scenes.size - this.world.awakeScenes.length
    return count > 0 ? [`${count} asleep`] : []
  }

  private rows(): Row[] {
    const mirrors = new Map<string, Row['mirrors']>()
    for (const { requester, ownerName: owner, status, canWrite } of this.world.broker.openPairings)
      mirrors.set(requester.name, [...(mirrors.get(requester.name) ?? []), { owner, status, canWrite }])
    const scenes = this.world.awakeScenes.filter(({ hosted }) => hosted)
    return scenes.map((scene) => ({ ...this.figuresOf(scene), mirrors: mirrors.get(scene.name) ?? [] }))
  }

  private figuresOf({ name, stopped, intervalMs, store }: Scene): Omit<Row, 'mirrors'> {
    const activities = this.windows.flatMap(({ scenes }) => scenes.get(name) ?? [])
    const ticksMs = activities.flatMap((it) => it.ticksMs)
    const seconds = (this.endedAt - (this.windows[0]?.startedAt ?? 0)) / 1000 || 1
    return {
      name,
      stopped,
      intervalMs,
      entities: store.entityCount,
      ticksPerSecond: ticksMs.length / seconds,
      ...percentiles(ticksMs),
      load: sum(ticksMs) / seconds,
      bytesInPerSecond:
        sum(activities.flatMap(({ mirrors }) => [...mirrors.values()].map(({ bytes }) => bytes))) / seconds,
      bytesOutPerSecond: sum(activities.map(({ pushedBytes }) => pushedBytes)) / seconds,
    }
  }

  /** The system that took the most time, with its time for one run. */
  private slowest(): string[] {
    const systems = new Map<string, { ms: number; calls: number }>()
    for (const [scene, { timings }] of this.windows.flatMap(({ scenes }) => [...scenes])) {
      for (const { family, name, ms, calls } of timings) {
        if (family !== 'system') continue
        const place = `${scene}: ${name}`
        const total = systems.get(place) ?? { ms: 0, calls: 0 }
        systems.set(place, { ms: total.ms + ms, calls: total.calls + calls })
      }
    }
    const slowest = [...systems].sort(([, a], [, b]) => b.ms - a.ms).slice(0, 1)
    return slowest.map(([place, { ms, calls }]) => `${duration(ms / (calls || 1))} in ${place}`)
  }

  private troubles(): string[] {
    const counts = [
      [sum([...this.meter.refusals.values()]), 'refused request'],
      [this.refusedWrites, 'refused write'],
      [this.exceptions, 'exception'],
    ] as const
    return counts.filter(([count]) => count > 0).map(([count, noun]) => counted(count, noun))
  }
}
