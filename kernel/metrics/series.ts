import { gauge, type Labels, type Metric } from '../../platform/metrics/exposition.js'
import type { Scene } from '../world/scene.js'
import { BoundedSeries, type Sample } from './bounded-series.js'
import type { Timing } from './snapshots.js'
import { type MetricsWindow, sum } from './window.js'

const SECOND_MS = 1000

/** All metric series labelled with a scene's name. They survive reloads and unloads, so no counter ever falls. */
export class Series {
  private readonly scenes = new BoundedSeries('scenes', ['pushedBytes', 'exceptions', 'stops'])
  private readonly mirrors = new BoundedSeries('pairs of scenes', ['updates', 'bytes', 'refusedWrites'])
  private readonly systems = new BoundedSeries('systems', ['ms', 'calls'], 'kind')
  private readonly components = new BoundedSeries('components', ['ms', 'calls'], 'kind')
  readonly all = [this.scenes, this.mirrors, this.systems, this.components]

  fold(window: MetricsWindow): void {
    const all = [...window.scenes]
    const timingsOf = (family: Timing['family']): Sample<'ms' | 'calls'>[] =>
      all.flatMap(([scene, { timings }]) =>
        timings
          .filter((it) => it.family === family)
          .map((it) => ({ labels: { scene, [family]: it.name, kind: it.kind }, weight: it.ms, counts: it })),
      )

    const ticked = all.filter(([, { ticksMs, stops }]) => ticksMs.length + stops > 0)
    this.scenes.fold(
      ticked.map(([scene, it]) => ({
        labels: { scene },
        weight: sum(it.ticksMs),
        counts: it,
        durationsMs: it.ticksMs,
      })),
    )
    this.mirrors.fold(
      all.flatMap(([requester, { mirrors }]) =>
        [...mirrors].map(([owner, counts]) => ({ labels: { requester, owner }, weight: counts.bytes, counts })),
      ),
    )
    this.systems.fold(timingsOf('system'))
    this.components.fold(timingsOf('component'))
  }

  metrics(loaded: readonly Scene[]): Metric[] {
    const { scenes, mirrors, systems, components } = this
    // Scenes that share the label `other` give duplicate rows here, which `expose` sums.
    const sizes = (size: 'entityCount' | 'bytes'): [Labels, number][] =>
      loaded.filter(({ ticks }) => ticks > 0).map(({ name, store }) => [scenes.labelsOf({ scene: name }), store[size]])

    return [
      scenes.histogram('scene_tick_seconds', "How long a scene's own code ran in a tick."),
      scenes.counter('pushedBytes', 'scene_pushed_bytes', 'CRDT bytes that a scene pushed.'),
      scenes.counter('exceptions', 'scene_exceptions', 'Exceptions that a scene did not catch.'),
      scenes.counter('stops', 'scene_stops', 'Times that a scene had to be stopped.'),
      gauge('scenelink_scene_entities', "Live entities in a scene's store.", sizes('entityCount')),
      gauge('scenelink_scene_state_bytes', "The size of a scene's store.", sizes('bytes')),
      mirrors.counter('updates', 'mirror_updates', "Pulls that brought a requester's mirrors something."),
      mirrors.counter('bytes', 'mirror_bytes', "CRDT bytes delivered to a requester's mirrors."),
      mirrors.counter('refusedWrites', 'mirror_refused_writes', 'Writes that were refused.'),
      systems.counter('ms', 'system_seconds', 'Time in a system, while recording.', SECOND_MS),
      systems.counter('calls', 'system_calls', 'Runs of a system, while recording.'),
      components.counter(
        'ms',
        'component_seconds',
        'Time spent sending or receiving a component, while recording.',
        SECOND_MS,
      ),
      components.counter('calls', 'component_values', 'Values of a component sent or received, while recording.'),
    ]
  }
}
