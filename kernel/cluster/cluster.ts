import type { Clock } from '../../platform/clock.js'
import type { PlayerPort } from '../players/port/port.js'
import type { RendererService } from '../renderer/service.js'
import type { World } from '../world/world.js'
import { Directory } from './directory.js'
import { type Bus, subjectRoot } from './network/bus.js'
import { Mesh } from './network/mesh.js'
import type { NatsSettings } from './options.js'
import { type Home, Peer } from './peer.js'
import type { Attachment } from './renderers/attachment.js'
import { WorldSession } from './renderers/world-session.js'

/** The longest wait for other kernels or NATS when joining and closing. A slower kernel connects when it answers. */
const WAIT_MS = 3000

export type ClusterSettings = Pick<NatsSettings, 'world' | 'name' | 'staleMs' | 'onStatus'>

export type KernelParts = Pick<Home, 'world' | 'renderers' | 'players'>

/** Connects this kernel to the others of its world, with one `Peer` for each. */
export class Cluster implements Home {
  readonly name: string
  readonly world: World
  readonly renderers: RendererService
  readonly players: PlayerPort
  readonly mesh: Mesh
  readonly directory: Directory
  readonly peers = new Set<Peer>()
  private readonly sessions = new Set<WorldSession>()
  private checkRoll = (): void => {}

  constructor(
    { world, renderers, players }: KernelParts,
    readonly bus: Bus,
    private readonly clock: Clock,
    private readonly settings: ClusterSettings,
  ) {
    this.name = settings.name
    this.world = world
    this.renderers = renderers
    this.players = players
    this.mesh = new Mesh({
      bus,
      clock,
      root: subjectRoot(settings.world),
      staleMs: settings.staleMs,
      warn: settings.onStatus,
      onStream: (id, stream) => {
        const peer = new Peer(this, id, stream)
        this.peers.add(peer)
        return peer
      },
    })
    this.directory = new Directory(world, this.mesh, () => clock.now())
  }

  /** The peers whose first frame has arrived. */
  get met(): Peer[] {
    return [...this.peers].filter(({ name }) => name !== undefined)
  }

  /** Resolves when the scenes of the kernels that are already running are known, or after `WAIT_MS`. */
  async join(): Promise<void> {
    const present = await this.mesh.callRoll(WAIT_MS)
    if (this.world.isClosed) return
    this.world.events.on('frame', () => this.send())
    this.world.events.on('scene', () => queueMicrotask(() => this.send()))
    // A renderer's token is not sent on: it is this kernel's secret, and this kernel has checked it.
    this.renderers.widen = (request) =>
      this.openSession({ $case: 'attach', attach: { ...request, token: '', local: true } })
    this.players.logins.widen = (attachPlayer) => this.openSession({ $case: 'attachPlayer', attachPlayer })
    this.mesh.start()

    const isMet = (id: string): boolean => this.met.some((peer) => peer.id === id)
    const allMet = new Promise<void>((resolve) => {
      this.checkRoll = () => present.every(isMet) && resolve()
    })
    this.checkRoll()
    await this.waitAtMost(Promise.all([allMet, this.bus.flush()]))
    this.checkRoll = () => {}
  }

  send(): void {
    this.directory.refresh()
    for (const peer of this.peers) peer.send()
  }

  onMet(peer: Peer): void {
    this.settings.onStatus(`met the kernel "${peer.name}"`)
    for (const session of this.sessions) void session.add(peer)
    this.checkRoll()
  }

  onLost(peer: Peer, reason: string): void {
    this.peers.delete(peer)
    for (const session of this.sessions) session.remove(peer)
    if (peer.name !== undefined && !this.world.isClosed)
      this.settings.onStatus(`lost the kernel "${peer.name}", because ${reason}`)
  }

  /** Call this after the scenes have ended, so that their last ticks and receipts are sent before the kernel leaves. */
  async close(): Promise<void> {
    this.send()
    this.mesh.close()
    await this.waitAtMost(this.bus.flush())
    await this.bus.close()
  }

  private openSession(request: Attachment): WorldSession {
    const session = new WorldSession(this, request, this.met, () => this.sessions.delete(session))
    this.sessions.add(session)
    return session
  }

  private async waitAtMost(promise: Promise<unknown>): Promise<void> {
    let cancel = (): void => {}
    const timeUp = new Promise<void>((resolve) => {
      cancel = this.clock.after(WAIT_MS, resolve)
    })
    await Promise.race([promise, timeUp])
    cancel()
  }
}
