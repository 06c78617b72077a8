import { Durations } from '../../platform/metrics/durations.js'
import { counter, gauge, histogram, type Labels, type Metric } from '../../platform/metrics/exposition.js'
import type { Scene } from '../world/scene.js'
import { BoundedSeries, type Sample } from './bounded-series.js'
import type { Timing } from './snapshots.js'
import { type MetricsWindow, type SceneActivity, sum } from './window.js'

interface SceneTotals {
  ticks: Durations
  pushedBytes: number
  exceptions: number
  stops: number
}

type Counts<Key extends string> = Record<Key, number>

function sceneSample(scene: string, { ticksMs, pushedBytes, exceptions, stops }: SceneActivity): Sample<SceneTotals> {
  return {
    labels: { scene },
    weight: sum(ticksMs),
    addTo(totals) {
      for (const ms of ticksMs) totals.ticks.add(ms)
      totals.pushedBytes += pushedBytes
      totals.exceptions += exceptions
      totals.stops += stops
    },
  }
}

/** A sample that adds each of its counts to the total of the same name. */
function countSample<Key extends string>(labels: Labels, weight: number, counts: Counts<Key>): Sample<Counts<Key>> {
  return {
    labels,
    weight,
    addTo(totals) {
      for (const key in counts) totals[key] += counts[key]
    },
  }
}

function timingSample(scene: string, { family, kind, name, ms, calls }: Timing): Sample<Counts<'ms' | 'calls'>> {
  return countSample({ scene, [family]: name, kind }, ms, { ms, calls })
}

/** All metric series labelled with a scene's name. They survive reloads and unloads, so no counter ever falls. */
export class Series {
  private readonly scenes = new BoundedSeries('scenes', () => ({
    ticks: new Durations(),
    pushedBytes: 0,
    exceptions: 0,
    stops: 0,
  }))
  private readonly mirrors = new BoundedSeries('pairs of scenes', () => ({ updates: 0, bytes: 0, refusedWrites: 0 }))
  private readonly systems = new BoundedSeries('systems', () => ({ ms: 0, calls: 0 }), 'kind')
  private readonly components = new BoundedSeries('components', () => ({ ms: 0, calls: 0 }), 'kind')
  readonly all = [this.scenes, this.mirrors, this.systems, this.components]

  fold(window: MetricsWindow): void {
    const all = [...window.scenes]
    const timingsOf = (wanted: Timing['family']): Sample<Counts<'ms' | 'calls'>>[] =>
      all.flatMap(([scene, { timings }]) =>
        timings.filter(({ family }) => family === wanted).map((it) => timingSample(scene, it)),
      )

    const ticked = all.filter(([, { ticksMs, stops }]) => ticksMs.length + stops > 0)
    this.scenes.fold(ticked.map(([scene, activity]) => sceneSample(scene, activity)))
    this.mirrors.fold(
      all.flatMap(([requester, { mirrors }]) =>
        [...mirrors].map(([owner, it]) => countSample({ requester, owner }, it.bytes, it)),
      ),
    )
    this.systems.fold(timingsOf('system'))
    this.components.fold(timingsOf('component'))
  }

  metrics(loaded: readonly Scene[]): Metric[] {
    const { scenes, mirrors, systems, components } = this
    // Scenes that share the label `other` give duplicate rows here, which `expose` sums.
    const sizes = (read: (scene: Scene) => number): [Labels, number][] =>
      loaded.filter(({ ticks }) => ticks > 0).map((scene) => [scenes.labelsOf({ scene: scene.name }), read(scene)])
    const count = <Totals>(
      name: string,
      help: string,
      series: BoundedSeries<Totals>,
      read: (totals: Totals) => number,
    ): Metric => counter(`scenelink_${name}`, help, series.values(read))
    const ticks = scenes.values((it) => it.ticks)

    return [
      histogram('scenelink_scene_tick_seconds', "How long a scene's own code ran in a tick.", ticks),
      count('scene_pushed_bytes', 'CRDT bytes that a scene pushed.', scenes, (it) => it.pushedBytes),
      count('scene_exceptions', 'Exceptions that a scene did not catch.', scenes, (it) => it.exceptions),
      count('scene_stops', 'Times that a scene had to be stopped.', scenes, (it) => it.stops),
      gauge(
        'scenelink_scene_entities',
        "Live entities in a scene's store.",
        sizes(({ store }) => store.entityCount),
      ),
      gauge(
        'scenelink_scene_state_bytes',
        "The size of a scene's store.",
        sizes(({ store }) => store.bytes),
      ),
      count('mirror_updates', "Pulls that brought a requester's mirrors something.", mirrors, (it) => it.updates),
      count('mirror_bytes', "CRDT bytes delivered to a requester's mirrors.", mirrors, (it) => it.bytes),
      count('mirror_refused_writes', 'Writes that were refused.', mirrors, (it) => it.refusedWrites),
      count('system_seconds', 'Time in a system, while recording.', systems, (it) => it.ms / 1000),
      count('system_calls', 'Runs of a system, while recording.', systems, (it) => it.calls),
      count(
        'component_seconds',
        'Time spent sending or receiving a component, while recording.',
        components,
        (it) => it.ms / 1000,
      ),
      count(
        'component_values',
        'Values of a component sent or received, while recording.',
        components,
        (it) => it.calls,
      ),
    ]
  }
}
