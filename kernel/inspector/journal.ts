import { type LogRow, RefusalRow } from '../../proto/generated/scenelink/inspector.js'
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

function dropOldest(map: Map<string, unknown>, most: number): void {
  if (map.size > most) map.delete(map.keys().next().value as string)
}

/**
 * What cannot be worked out afterwards, for whoever comes to look later: the latest log lines and refusals. Each scene
 * has room of its own, so a noisy one crowds out no other.
 */
export class Journal {
  private readonly logs = new Map<string, LogRow[]>()
  private readonly refusals = new Map<string, Map<string, RefusalRow>>()
  private sequence = 0

  constructor(private readonly world: World) {
    const { events } = world
    events.on('log', (event) => this.noteLine(event))
    events.on('refusedWrite', (event) => this.noteRefusal(RefusalRow.fromPartial(event)))
    events.on('pairing', ({ requester, owner, error }) => {
      if (error) this.noteRefusal(RefusalRow.fromPartial({ requester, owner, code: error.code, reason: error.message }))
    })
    events.on('scene', ({ name, status }) => {
      // New code asks anew.
      if (status !== 'stopped') this.refusals.delete(name)
      if (status === 'unloaded') this.logs.delete(name)
    })
  }

  /** Of one scene, or without a name of all. */
  linesAfter(sequence: number, scene: string): LogRow[] {
    const lines = scene ? (this.logs.get(scene) ?? []) : [...this.logs.values()].flat()
    const unseen = lines.filter((line) => line.sequence > sequence)
    return unseen.sort((a, b) => a.sequence - b.sequence).slice(-ROWS_SHOWN)
  }

  latestRefusals(): RefusalRow[] {
    const rows = [...this.refusals.values()].flatMap((some) => [...some.values()])
    return rows.sort((a, b) => b.timeMs - a.timeMs).slice(0, ROWS_SHOWN)
  }

  private noteLine({ scene, level, text }: LogEvent): void {
    const lines = this.roomOf(this.logs, scene, () => [])
    lines.push({ sequence: ++this.sequence, timeMs: this.world.now(), scene, level, text: shortened(text) })
    while (lines.length > Math.min(LINES_PER_SCENE, Math.ceil(LINES_IN_ALL / this.logs.size))) lines.shift()
  }

  private noteRefusal(row: RefusalRow): void {
    const rows = this.roomOf(this.refusals, row.requester, () => new Map<string, RefusalRow>())
    const component = shortened(row.component)
    const reason = shortened(row.reason)
    const key = JSON.stringify([row.owner, row.code, component, reason])
    const count = (rows.get(key)?.count ?? 0) + 1
    rows.delete(key)
    rows.set(key, { ...row, component, reason, count, timeMs: this.world.now() })
    dropOldest(rows, REFUSALS_PER_SCENE)
  }

  /** A scene that failed to load is never unloaded, so the number of names has a limit too. */
  private roomOf<Room>(rooms: Map<string, Room>, name: string, create: () => Room): Room {
    const room = rooms.get(name) ?? create()
    dropOldest(rooms.set(name, room), 2 * this.world.settings.limits.scenes)
    return room
  }
}
