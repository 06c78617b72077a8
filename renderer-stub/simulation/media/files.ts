import pLimit from 'p-limit'
import { FileDetail, FileSummary } from '../../../proto/generated/scenelink/file_summary.js'
import type { RendererConnection } from '../../connection.js'
import type { StubScene } from '../../stub-scene.js'
import type { Triangles } from '../geometry/triangles.js'

/** What the stub knows of a file. `triangles` has those that were asked for, in the order of `meshes`. */
export interface KnownFile extends FileSummary {
  readonly detail: FileDetail
  readonly triangles: readonly (Triangles | undefined)[]
}

const READS_AT_ONCE = 32
/** For each scene. */
const MOST_FILES = 16_384
const MOST_BYTES = 512 * 2 ** 20
const LONGEST_PATH = 1024

const failed = (error: string, isFound: boolean): KnownFile => ({
  ...FileSummary.create({ isFound, error }),
  detail: FileDetail.FILE_ALL_TRIANGLES,
  triangles: [],
})

/** The reads of all a stub's scenes. */
export class Reads {
  private readonly limit = pLimit(READS_AT_ONCE)
  private readonly pending = new Set<Promise<unknown>>()

  constructor(private readonly connection: RendererConnection) {}

  get isBusy(): boolean {
    return this.pending.size > 0
  }

  /** Rejects if the connection has failed one of the reads that are under way. */
  async finish(): Promise<void> {
    const pending = [...this.pending]
    await Promise.allSettled(pending)
    await Promise.all(pending)
  }

  track(read: Promise<unknown>): void {
    const forget = (): boolean => this.pending.delete(read)
    this.pending.add(read)
    read.then(forget, forget)
  }

  summarize(scene: string, path: string, detail: FileDetail): Promise<FileSummary> {
    const { connection } = this
    return this.limit(async () => {
      if (connection.summarize) return connection.summarize(scene, path, detail)
      return FileSummary.create({ isFound: (await connection.findFiles(scene, [path]))[0] })
    })
  }
}

/** One scene's models, sounds and videos, as the kernel summarizes them. Each is kept until the scene is reset. */
export class Files {
  /** Rises whenever a read has ended. */
  revision = 0
  private readonly known = new Map<string, KnownFile>()
  private readonly reading = new Set<string>()
  private readonly inTurn = pLimit(1)
  private bytes = 0
  private isClosed = false

  constructor(
    private readonly scene: StubScene,
    private readonly reads: Reads,
  ) {}

  peek(path: string): KnownFile | undefined {
    return this.known.get(path)
  }

  /** Nothing, until the file has been read in this detail. */
  get(path: string, detail: FileDetail = FileDetail.FILE_OUTLINE): KnownFile | undefined {
    const known = this.known.get(path)
    if (known && known.detail >= detail) return known
    if (path === '' || path.length > LONGEST_PATH) return failed('', false)
    if (this.reading.has(path)) return undefined
    if (!known && this.known.size + this.reading.size >= MOST_FILES) {
      this.scene.warn(`The scene has named over ${MOST_FILES} files. Further ones fail to load.`)
      return failed('too many files', true)
    }
    this.reading.add(path)
    const read = this.inTurn(() => this.read(path, detail)).finally(() => {
      this.reading.delete(path)
      this.revision++
    })
    this.reads.track(read)
    return undefined
  }

  /** For a scene that has been reset or unloaded. */
  close(): void {
    this.isClosed = true
  }

  private async read(path: string, detail: FileDetail): Promise<void> {
    const { scene } = this
    if (this.isClosed) return
    const summary = await this.reads.summarize(scene.info.name, path, detail)
    const bytes = summary.meshes.reduce((sum, it) => sum + it.positions.length + it.indices.length + it.tree.length, 0)
    const isTooMuch = this.bytes + bytes > MOST_BYTES
    const error = isTooMuch ? `The scene's colliders take over ${MOST_BYTES / 2 ** 20} MiB.` : summary.error
    if (error || !summary.isFound) {
      if (error) scene.warn(`"${path}" cannot be used. ${error}`)
      this.known.set(path, failed(error, summary.isFound))
      return
    }
    this.bytes += bytes
    const { Triangles } = bytes > 0 ? await import('../geometry/triangles.js') : {}
    const triangles = summary.meshes.map((mesh) =>
      Triangles && mesh.tree.length > 0 ? new Triangles(mesh) : undefined,
    )
    const none = new Uint8Array()
    const meshes = summary.meshes.map((mesh) => ({ ...mesh, positions: none, indices: none, tree: none }))
    this.known.set(path, { ...summary, meshes, detail, triangles })
  }
}
