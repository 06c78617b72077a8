import {
  type ControlRequest_Action,
  type CopiesDetail,
  type DataDetail,
  type EntityDetail,
  type LogRow,
  type ManageRequest,
  type MirrorRow,
  Overview,
  type SceneDetail,
} from '../../../proto/generated/scenelink/inspector.js'
import { type InspectorClient, openInspector } from '../../inspector-client.js'
import { socketUrl } from '../address.js'
import { delay } from '../delay.js'
import { colourOf } from '../palette.js'
import type { Selection } from '../selection.js'
import { type Absence, AWAY, CONNECTING, explainRefusal, SILENT } from './absence.js'

const POLL_MS = 250
const DATA_POLL_MS = 1000
const RETRY_MS = 500
/** The pause after a poll is at least this many times its duration, so polls keep a kernel at most 20% busy. */
const REST_AFTER_ANSWER = 4
/** A poll that takes longer than this shows as no answer, and earns no pause. */
const SILENT_MS = 3000
const LOG_LINES = 200
/** Traffic rates are averaged over `RATE_LOOKS` polls, and a scene's tick chart shows `CHART_LOOKS` polls. */
const RATE_LOOKS = 8
export const CHART_LOOKS = 40

const keyOf = ({ requester, id }: MirrorRow): string => `${id} ${requester}`

/** The state that the inspector's panels show. Polls the kernel, but only while the page is visible. */
export class Model {
  /** Absent while the kernel answers. */
  absence: Absence | undefined = CONNECTING
  overview = Overview.create()
  log: LogRow[] = []
  selection: Selection = {}
  search = ''
  scene: SceneDetail | undefined
  /** What the selected scene has stored, or why that cannot be read. */
  data: DataDetail | string | undefined
  copies: CopiesDetail | undefined
  entity: EntityDetail | undefined
  /** The latest tick times of each scene. */
  charts = new Map<string, number[]>()
  private samples: { timeMs: number; totals: Map<string, MirrorRow> }[] = []
  private service: InspectorClient | undefined
  private isReadingData = false
  private wake = (): void => {}

  constructor(private readonly onChange: () => void) {}

  /** The scene that the log and the graph are filtered to. Selecting an entity filters neither, so its effects show. */
  get focus(): string | undefined {
    return this.selection.entity === undefined ? this.selection.scene : undefined
  }

  select(selection: Selection): void {
    const { focus } = this
    if (selection.scene !== this.selection.scene) {
      this.scene = undefined
      this.data = undefined
      this.copies = undefined
      this.search = ''
    }
    this.selection = selection
    if (this.focus !== focus) this.log = []
    this.entity = undefined
    this.onChange()
    this.wake()
  }

  find(search: string): void {
    this.search = search
    this.wake()
  }

  async control(action: ControlRequest_Action): Promise<void> {
    await this.service?.control({ action })
    this.wake()
  }

  async manage(request: ManageRequest): Promise<void> {
    await this.service?.manage(request).finally(() => this.wake())
  }

  /** A mirror's updates and bytes per second of kernel time, so that a pause leaves the rates unchanged. */
  rateOf(mirror: MirrorRow): { updates: number; bytes: number } {
    const key = keyOf(mirror)
    const { timeMs = 0, totals } = this.samples.find((sample) => sample.totals.has(key)) ?? {}
    const { updates = 0, bytes = 0 } = totals?.get(key) ?? {}
    const seconds = (this.overview.timeMs - timeMs) / 1000
    // Totals fall when the requester is reloaded.
    if (!(seconds > 0) || mirror.updates < updates) return { updates: 0, bytes: 0 }
    return { updates: (mirror.updates - updates) / seconds, bytes: (mirror.bytes - bytes) / seconds }
  }

  async run(): Promise<never> {
    for (let cause = AWAY; ; ) {
      await this.follow().catch(() => {})
      this.absence = this.service ? AWAY : cause
      this.service = undefined
      this.onChange()
      await delay(RETRY_MS)
      cause = await explainRefusal()
    }
  }

  private async follow(): Promise<void> {
    const { service, transport } = await openInspector(socketUrl('inspector'))
    try {
      // A new connection may reach another kernel, so the log and the statistics start afresh.
      Object.assign(this, { service, log: [], samples: [], charts: new Map() })
      while (transport.isConnected) {
        const woken = new Promise<void>((resolve) => {
          this.wake = resolve
        })
        const askedAt = performance.now()
        const silence = setTimeout(() => {
          this.absence = SILENT
          this.onChange()
        }, SILENT_MS)
        const answering = document.hidden ? Promise.resolve(askedAt) : this.look(service)
        const tookMs = (await answering.finally(() => clearTimeout(silence))) - askedAt
        await Promise.race([woken, delay(Math.max(POLL_MS, tookMs < SILENT_MS ? tookMs * REST_AFTER_ANSWER : 0))])
      }
    } finally {
      transport.close()
    }
  }

  /** Polls the kernel once. Resolves to the time at which its answers arrived. */
  private async look(service: InspectorClient): Promise<number> {
    const { selection, search } = this
    const { scene, entity } = selection
    if (scene && entity === undefined) void this.readData(service, scene)
    const [overview, sceneDetail, entityDetail, copies] = await Promise.all([
      service.look({ logAfter: this.log.at(-1)?.sequence ?? 0, logOf: this.focus ?? '' }),
      // The selection may name a scene that is not loaded, such as one that a request waits for.
      scene && entity === undefined ? service.inspectScene({ scene, search }).catch(() => undefined) : undefined,
      scene && entity !== undefined ? service.inspectEntity({ scene, entity }).catch(() => undefined) : undefined,
      scene && entity === undefined ? service.inspectCopies({ scene }).catch(() => undefined) : undefined,
    ])
    const answeredAt = performance.now()
    if (this.samples.length === 0 || overview.timeMs !== this.overview.timeMs) this.sample(overview)
    for (const { name } of overview.scenes) colourOf(name)
    this.overview = overview
    this.absence = undefined
    if (selection === this.selection) {
      this.log = [...this.log, ...overview.log].slice(-LOG_LINES)
      this.scene = sceneDetail
      this.entity = entityDetail
      this.copies = copies
    }
    this.onChange()
    return answeredAt
  }

  /** Apart from the other polls and less often, since storage may be slow or far away. */
  private async readData(service: InspectorClient, scene: string): Promise<void> {
    if (this.isReadingData || !this.overview.scenes.some(({ name, kernel }) => name === scene && !kernel)) return
    this.isReadingData = true
    const data = await service.inspectData({ scene }).catch((error: Error) => error.message)
    if (scene === this.selection.scene) this.data = data
    await delay(DATA_POLL_MS)
    this.isReadingData = false
  }

  private sample({ timeMs, mirrors, scenes }: Overview): void {
    const totals = new Map(mirrors.map((mirror) => [keyOf(mirror), mirror]))
    this.samples = [...this.samples, { timeMs, totals }].slice(-RATE_LOOKS)
    this.charts = new Map(
      scenes.map(({ name, tickMs }) => [name, [...(this.charts.get(name) ?? []), tickMs].slice(-CHART_LOOKS)]),
    )
  }
}
