import type { Call, Reply, ViewUpdate } from '../../../proto/generated/scenelink/cluster.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import { NOT_PULLED } from '../../renderer/session.js'
import type { OutgoingBatches } from '../batches.js'
import type { Directory } from '../directory.js'
import { type LocalSession, openSession, type SessionHost } from './attachment.js'

interface ServedView {
  readonly session: LocalSession
  /** For each scene, the number sent with its latest snapshot. A push with another number is for an old state. */
  readonly epochs: Map<string, number>
  /** The lists of scenes and of drivable scenes, as last sent. */
  scenes: SceneInfo[]
  drivable: string
}

/** The sessions that another kernel's renderers and players have on this kernel. Each is an ordinary session. */
export class ServedViews {
  private readonly views = new Map<number, ServedView>()
  private lastEpoch = 0

  constructor(
    private readonly host: SessionHost,
    private readonly directory: Directory,
  ) {}

  async serve({ view: id, request, epoch }: Call): Promise<Partial<Reply>> {
    if (request?.$case === 'attach' || request?.$case === 'attachPlayer') {
      // Hides the avatar scene, since each kernel has its own, and any scene whose name another kernel now owns.
      const session = openSession(this.host, request, ({ hosted, name }) => !!hosted && !this.directory.holderOf(name))
      this.views.set(id, { session, epochs: new Map(), scenes: [], drivable: '' })
      return {}
    }
    const view = this.views.get(id)
    if (!view || !request) throw new Error('Call Attach first.')
    const { session, epochs } = view
    if (request.$case === 'readFile') return session.readFile(request.readFile)
    if (request.$case === 'findFiles') return session.findFiles(request.findFiles)
    if (request.$case === 'push')
      return { dropped: epochs.get(request.push.scene) === epoch ? session.push(request.push) : [NOT_PULLED] }
    if (request.$case === 'update') {
      session.update?.(request.update)
      return {}
    }
    session.close()
    this.views.delete(id)
    return {}
  }

  collect(batches: OutgoingBatches): ViewUpdate[] {
    return [...this.views].flatMap(([id, view]) => this.updateOf(id, view, batches) ?? [])
  }

  close(): void {
    for (const { session } of this.views.values()) session.close()
    this.views.clear()
  }

  private updateOf(id: number, view: ServedView, batches: OutgoingBatches): ViewUpdate | undefined {
    const { session, epochs } = view
    const { updates, drivable, actions } = session.pull()
    const isListNew = session.scenes !== view.scenes || drivable.join('\n') !== view.drivable
    if (!isListNew && updates.length + actions.length === 0) return undefined
    if (isListNew) {
      view.scenes = session.scenes
      view.drivable = drivable.join('\n')
      for (const name of epochs.keys()) if (!view.scenes.some((scene) => scene.name === name)) epochs.delete(name)
    }
    return {
      view: id,
      actions,
      lists: isListNew ? { scenes: view.scenes, drivable } : undefined,
      batches: updates.map(({ scene, reset, data, missedEvents }) => {
        if (reset) epochs.set(scene, ++this.lastEpoch)
        const batch = batches.add(scene, { reset, bytes: data, missedEvents })
        return { scene, batch, epoch: reset ? this.lastEpoch : 0 }
      }),
    }
  }
}
