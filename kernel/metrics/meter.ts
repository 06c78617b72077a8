import { counter, expose, gauge, type Labels, type Metric, snakeCase } from '../../platform/metrics/exposition.js'
import type { TickOutput } from '../runtime/runner.js'
import type { Scene } from '../world/scene.js'
import { TOTALS, type Totals } from '../world/totals.js'
import type { World } from '../world/world.js'
import { HOST } from '../writes.js'
import { MAX_SERIES, OTHER } from './bounded-series.js'
import { Recorder } from './recorder.js'
import { Series } from './series.js'
import { MetricsWindow, WINDOW_MS } from './window.js'

/** How long one scrape keeps timings recording. Prometheus drops a series after 5 minutes without a scrape. */
const LEASE_MS = 5 * 60_000
/** How long a first scrape waits for timings: one window after the baseline, and a few ticks for scenes to answer. */
const FIRST_TIMINGS_MS = WINDOW_MS + 250

/** Measures a kernel: collects its events in windows of a second, and adds each window to the metric series. */
export class Meter {
  readonly recorder: Recorder
  /** Counts of refused requests and forcibly closed mirrors, by error code. */
  readonly refusals = new Map<string, number>()
  onWindow: ((window: MetricsWindow) => void) | undefined
  private readonly series = new Series()
  private readonly reported = new Set<object>()
  private window = new MetricsWindow(0)
  private firstTimings: Promise<void> | undefined

  constructor(
    private readonly world: World,
    private readonly otherMetrics: () => Metric[] = () => [],
  ) {
    this.recorder = new Recorder(world)
    const { events } = world
    events.on('ticked', ({ scene, output }) => this.noteTick(scene, output))
    events.on('feeds', ({ scene, feeds }) => {
      for (const { pairingId, bytes } of feeds) {
        const pairing = scene.connection.pairings.get(pairingId)
        const mirror = this.window.of(scene.name).mirrorOf(pairing?.owner?.info.name ?? String(pairing?.request.scene))
        mirror.updates++
        mirror.bytes += bytes.length
      }
    })
    events.on('refusedWrite', ({ requester, owner }) => this.window.of(requester).mirrorOf(owner).refusedWrites++)
    events.on(
      'pairing',
      ({ error }) => error && this.refusals.set(error.code, (this.refusals.get(error.code) ?? 0) + 1),
    )
    events.on('scene', ({ name, status }) => status === 'stopped' && this.window.of(name).stops++)
  }

  /** Returns Prometheus text. In real time, a scrape that starts the recording waits for the first timings. */
  async scrape(): Promise<string> {
    const { world, recorder } = this
    if (!recorder.isRecording && world.ticker.isRunning && world.ticker.virtualNow === undefined)
      this.firstTimings = new Promise((resolve) => world.settings.clock.after(FIRST_TIMINGS_MS, resolve))
    recorder.extend(LEASE_MS)
    await this.firstTimings
    this.endWindow()
    this.reportSpills()
    return expose([...this.totals(), ...this.otherMetrics(), ...this.series.metrics([...world.scenes.values()])])
  }

  private noteTick(scene: Scene, { busyMs = 0, pushed, logs = [], timings }: TickOutput): void {
    const now = this.world.now()
    if (now - this.window.startedAt >= WINDOW_MS) this.endWindow()
    const activity = this.window.of(scene.name)
    activity.ticksMs.push(busyMs)
    for (const { length } of pushed) activity.pushedBytes += length
    for (const { level } of logs) if (level === 'exception') activity.exceptions++
    if (timings) for (const timing of this.recorder.receive(scene, timings)) activity.timings.push(timing)
    this.recorder.advance(now)
  }

  private endWindow(): void {
    const { window } = this
    this.window = new MetricsWindow(this.world.now())
    this.series.fold(window)
    this.onWindow?.(window)
  }

  /** Warns once for each metric past its series limit. Only scrapes call this, so other runs log repeatably. */
  private reportSpills(): void {
    for (const series of this.series.all) {
      if (!series.hasSpilled || this.reported.has(series)) continue
      this.reported.add(series)
      const text = `The metrics have series for ${MAX_SERIES} ${series.subject}. The rest are counted as "${OTHER}".`
      this.world.onLog({ scene: HOST, level: 'warning', text })
    }
  }

  private totals(): Metric[] {
    const { scenes, broker, avatars, copies, totals } = this.world
    const byStatus = (all: readonly string[], found: { status: string }[]): [Labels, number][] =>
      all.map((status) => [{ status }, found.filter((it) => it.status === status).length])
    const statuses = [...scenes.values()].map(({ status }) => status)
    const refusals = [...this.refusals].map(([code, count]) => [{ code }, count] as const)
    return [
      gauge(
        'scenelink_scenes',
        'Loaded scenes, the avatar scene among them.',
        byStatus(['running', 'stopped'], statuses),
      ),
      gauge('scenelink_players', 'Players in the avatar scene.', avatars.store.entityCount),
      gauge('scenelink_port_players', "Players of the players' port.", avatars.visitors.present.size),
      gauge('scenelink_copies', "Players' copies of scenes.", copies.started.size),
      ...Object.entries(TOTALS).map(([name, help]) =>
        counter(`scenelink_${snakeCase(name)}`, help, totals[name as keyof Totals]),
      ),
      gauge(
        'scenelink_mirrors',
        'Open mirrors, and requests that are waiting.',
        byStatus(['waiting', 'live', 'stale'], broker.openPairings),
      ),
      counter(
        'scenelink_refused_requests',
        'Requests that were refused, and mirrors that were closed by force.',
        refusals,
      ),
    ]
  }
}
