import { LRUCache } from 'lru-cache'
import { type LogRow, RefusalRow } from '../../proto/generated/scenelink/inspector.js'
import { copyOf } from '../../scenes/contract/copies.js'
import type { LogEvent } from '../events.js'
import type { World } from '../world/world.js'

const LINES_PER_SCENE = 200
/** With many scenes, each keeps its share of this many lines. */
const LINES_IN_ALL = 10_000
const REFUSALS_PER_SCENE = 20
const ROWS_SHOWN = 200
const LONGEST_TEXT = 2000

export function shortened(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text
}

/** The latest log lines and refusals, for the inspector. They are kept by scene, so a noisy one crowds out no other. */
export class Journal {
  private readonly logs: LRUCache<string, LogRow[]>
  private readonly refusals: LRUCache<string, LRUCache<string, RefusalRow>>
  private sequence = 0

  constructor(private readonly world: World) {
    const { events, settings } = world
    // A scene that failed to load is never unloaded, so names are bounded too. `max` would allocate them all up front.
    const bound = { maxSize: 2 * settings.limits.scenes, sizeCalculation: () => 1 }
    this.logs = new LRUCache(bound)
    this.refusals = new LRUCache(bound)
    events.on('log', (event) => this.noteLine(event))
    events.on('refusedWrite', (event) => this.noteRefusal(RefusalRow.fromPartial(event)))
    events.on('pairing', ({ requester, owner, error }) => {
      if (error) this.noteRefusal(RefusalRow.fromPartial({ requester, owner, code: error.code, reason: error.message }))
    })
    events.on('scene', ({ name, status }) => {
      // A reloaded scene makes its requests again.
      if (status !== 'stopped') this.refusals.delete(name)
      if (status === 'unloaded') this.logs.delete(name)
    })
  }

  /** The lines of one scene, or of all scenes if the name is empty. */
  linesAfter(sequence: number, scene: string): LogRow[] {
    const lines = scene ? (this.logs.get(scene) ?? []) : [...this.logs.values()].flat()
    const unseen = lines.filter((line) => line.sequence > sequence)
    return unseen.sort((a, b) => a.sequence - b.sequence).slice(-ROWS_SHOWN)
  }

  latestRefusals(): RefusalRow[] {
    const rows = [...this.refusals.values()].flatMap((some) => [...some.values()]).reverse()
    return rows.sort((a, b) => b.timeMs - a.timeMs).slice(0, ROWS_SHOWN)
  }

  /** The lines of players' copies are kept with their scene's. */
  private noteLine({ scene: name, level, text: line }: LogEvent): void {
    const { scene = name, player } = copyOf(name) ?? {}
    const text = player ? `[${player}] ${line}` : line
    const lines = this.logs.get(scene) ?? []
    this.logs.set(scene, lines)
    lines.push({ sequence: ++this.sequence, timeMs: this.world.now(), scene, level, text: shortened(text) })
    while (lines.length > Math.min(LINES_PER_SCENE, Math.ceil(LINES_IN_ALL / this.logs.size))) lines.shift()
  }

  private noteRefusal(row: RefusalRow): void {
    const rows = this.refusals.get(row.requester) ?? new LRUCache<string, RefusalRow>({ max: REFUSALS_PER_SCENE })
    this.refusals.set(row.requester, rows)
    const component = shortened(row.component)
    const reason = shortened(row.reason)
    const key = JSON.stringify([row.owner, row.code, component, reason])
    const count = (rows.get(key)?.count ?? 0) + 1
    rows.set(key, { ...row, component, reason, count, timeMs: this.world.now() })
  }
}
