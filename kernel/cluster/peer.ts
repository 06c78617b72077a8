import { type Call, type Claim, Frame, type Reply } from '../../proto/generated/scenelink/cluster.js'
import { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import { AVATARS } from '../../scenes/contract/scene-info.js'
import { sceneRow } from '../inspector/scene-row.js'
import type { World } from '../world/world.js'
import { incomingBatches, OutgoingBatches } from './batches.js'
import type { Claimant, Directory, LocalClaim, RemoteClaim } from './directory.js'
import { ProxyPairings } from './mirrors/proxy-pairings.js'
import { RemoteOwner, RemotePairings } from './mirrors/remote-pairings.js'
import type { StreamUser } from './network/mesh.js'
import type { ReliableStream } from './network/reliable-stream.js'
import { PeerRpc } from './peer-rpc.js'
import type { Attachment, SessionHost } from './renderers/attachment.js'
import { ServedViews } from './renderers/served-views.js'
import { View } from './renderers/view.js'

export interface Home extends SessionHost {
  readonly name: string
  readonly world: World
  readonly directory: Directory
  /** Called when the peer's first frame has arrived, so its name and scenes are known. */
  onMet(peer: Peer): void
  onLost(peer: Peer, reason: string): void
}

/** One connection to another kernel, for mirrors, renderers and players, both ways. A reconnect makes a new `Peer`. */
export class Peer implements StreamUser, Claimant {
  /** The other kernel's name. Absent until its first frame arrives. */
  name: string | undefined
  private readonly calls: PeerRpc
  private readonly views = new Map<number, View>()
  private lastViewId = 0
  private readonly pairings: RemotePairings
  private readonly proxies: ProxyPairings
  private readonly servedViews: ServedViews
  private readonly claims = new Map<string, RemoteClaim>()
  /** The local scenes that the other kernel has been told of. Absent until the first frame is sent. */
  private announced: ReadonlyMap<string, LocalClaim> | undefined
  private figures = new Map<string, SceneRow>()
  private isSurveying = false
  private isSendQueued = false
  private isClosed = false

  constructor(
    private readonly home: Home,
    readonly id: string,
    private readonly stream: ReliableStream,
  ) {
    const { world, directory } = home
    this.pairings = new RemotePairings(world.broker)
    this.proxies = new ProxyPairings(world.broker, (name, epoch) => directory.ownerOf(name, epoch))
    this.servedViews = new ServedViews(home, directory)
    this.calls = new PeerRpc(
      (call) => this.serve(call),
      () => this.resume(),
    )
    this.resume()
  }

  openView(request: Attachment): View {
    const view = new View(++this.lastViewId, this.home.world, this.calls, request)
    this.views.set(view.id, view)
    return view
  }

  closeView(view: View): void {
    this.views.delete(view.id)
    view.call({ $case: 'detach', detach: true }).catch(() => {})
  }

  async catchUp(): Promise<void> {
    await this.calls.make().catch(() => {})
  }

  /** The other kernel's scenes, for the inspector. Returns the last figures at once, and fetches new ones. */
  survey(): SceneRow[] {
    if (!this.isSurveying) void this.fetchFigures()
    const current = [...this.claims].filter(([name, claim]) => this.home.directory.holderOf(name) === claim)
    return current.map(([name]) => SceneRow.fromPartial({ ...this.figures.get(name), name, kernel: this.name }))
  }

  /** Sends a frame in a microtask, so that everything queued by the running code shares one frame. */
  resume(): void {
    if (this.isSendQueued) return
    this.isSendQueued = true
    queueMicrotask(() => {
      this.isSendQueued = false
      this.home.directory.refresh()
      this.send()
    })
  }

  /** Sends one frame. While the stream is congested, changes wait in their stores, which keep only latest values. */
  send(): void {
    if (this.isClosed || this.stream.isCongested) return
    const batches = new OutgoingBatches()
    const frame: Frame = {
      kernelName: this.announced ? undefined : this.home.name,
      ties: this.proxies.collect(batches),
      views: this.servedViews.collect(batches),
      batches: batches.all,
      ...this.claimsToAnnounce(),
      requests: this.pairings.collect(),
      ...this.calls.collect(),
    }
    const bytes = Frame.encode(frame).finish()
    if (bytes.length > 0) this.stream.send(bytes)
  }

  receive(bytes: Uint8Array): void {
    const frame = Frame.decode(bytes)
    const batchOf = incomingBatches(frame.batches)
    this.name ??= frame.kernelName
    for (const update of frame.ties) this.pairings.receive(update, batchOf)
    for (const update of frame.views) this.views.get(update.view)?.receive(update, batchOf)
    for (const name of frame.unlisted) this.unlist(name)
    for (const claim of frame.claims) this.list(claim)
    for (const request of frame.requests) this.proxies.receive(request)
    this.calls.receive(frame.calls, frame.replies)
    if (frame.kernelName !== undefined) this.home.onMet(this)
    if (frame.claims.length > 0) this.home.world.events.emit('elsewhere')
    if (frame.claims.length + frame.unlisted.length + frame.requests.length > 0) this.resume()
  }

  close(reason: string): void {
    this.isClosed = true
    this.pairings.close()
    for (const name of this.claims.keys()) this.unlist(name)
    this.proxies.close()
    this.servedViews.close()
    this.calls.close(new Error(`The kernel "${this.name}" is out of reach, because ${reason}.`))
    this.home.onLost(this, reason)
  }

  private async serve(call: Call): Promise<Partial<Reply>> {
    if (!call.request) return {}
    if (call.request.$case !== 'survey') return this.servedViews.serve(call)
    return { scenes: [...this.home.directory.local.values()].map(({ scene }) => sceneRow(scene)) }
  }

  private async fetchFigures(): Promise<void> {
    this.isSurveying = true
    const reply = await this.calls.make({ request: { $case: 'survey', survey: true } }).catch(() => undefined)
    this.figures = new Map(reply?.scenes.map((row) => [row.name, row]))
    this.isSurveying = false
  }

  private claimsToAnnounce(): Pick<Frame, 'unlisted' | 'claims'> {
    const { directory } = this.home
    const { local } = directory
    const announced = this.announced ?? new Map()
    this.announced = local
    if (announced === local) return { unlisted: [], claims: [] }
    return {
      unlisted: [...announced].flatMap(([name, claim]) => (local.get(name) === claim ? [] : name)),
      claims: [...local].flatMap(([name, claim]) => (announced.get(name) === claim ? [] : directory.describe(claim))),
    }
  }

  private list({ scene, life: epoch, since }: Claim): void {
    if (!scene || scene.name === AVATARS || this.claims.has(scene.name)) throw new Error('a claim is not valid')
    const info = { ...scene, id: this.home.world.opener.idOf(scene.name) }
    const claim = { kernel: this, since, owner: new RemoteOwner(this.pairings, info, epoch) }
    this.claims.set(scene.name, claim)
    this.home.directory.add(claim)
  }

  private unlist(name: string): void {
    const claim = this.claims.get(name)
    this.claims.delete(name)
    if (claim) this.home.directory.remove(claim)
  }
}
