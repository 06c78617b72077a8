import type { Clock } from '../../../platform/clock.js'
import { MAX_PEERS } from '../../protocol/limits.js'
import { Reason } from '../../protocol/reasons.js'
import type { Accept, Receiver } from '../connection.js'
import { type ConnectParams, negotiateConnectParams, readConnectParams } from './connect-params.js'
import type { Transmit } from './packer.js'
import { EnetPeer } from './peer.js'
import { Command, Kind, NO_PEER, readHeader } from './wire.js'

export interface Remote {
  address: string
  port: number
}

interface Occupant extends Remote {
  peer: EnetPeer
}

/** At this many connections with an unfinished ENet handshake, a new connection evicts the oldest. */
const MAX_HALF_OPEN = 512
const MAX_HALF_OPEN_PER_ADDRESS = 64

/** The server's side of ENet: it gives each client a slot, and routes datagrams to their peers. It does no I/O. */
export class EnetHost {
  private readonly slots = new Array<Occupant | undefined>(MAX_PEERS).fill(undefined)
  private readonly lastParams: ConnectParams[] = []
  /** Peers by address, port and connect id, so that a repeated CONNECT finds the peer of the first. */
  private readonly byOrigin = new Map<string, EnetPeer>()
  /** The connections with an unfinished ENet handshake, oldest first. */
  private readonly halfOpen = new Set<Occupant>()
  private onEmpty?: () => void

  constructor(
    private readonly clock: Clock,
    private readonly transmit: (datagram: Buffer, to: Remote) => ReturnType<Transmit>,
    private readonly accept: Accept,
  ) {}

  receive(datagram: Buffer, from: Remote): void {
    const header = readHeader(datagram)
    if (!header) return
    if (header.peerId !== NO_PEER) {
      const occupant = this.slots[header.peerId]
      if (occupant?.port === from.port && occupant.address === from.address) occupant.peer.receive(header, datagram)
      return
    }
    const command = Command.read(datagram, header.size)
    const proposed = command?.kind === Kind.Connect && readConnectParams(command)
    if (proposed && !this.onEmpty) this.answer(proposed, from)
  }

  /** Refuses new clients, disconnects the present ones, and resolves once they are gone. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.onEmpty = resolve
      for (const peer of this.byOrigin.values()) peer.close(Reason.ShuttingDown)
      if (this.byOrigin.size === 0) resolve()
    })
  }

  private answer(proposed: ConnectParams, { address, port }: Remote): void {
    const origin = `${address} ${port} ${proposed.echo}`
    const known = this.byOrigin.get(origin)
    if (known) {
      known.repeatAnswer()
      return
    }
    const slot = this.makeRoom(address)
    if (slot < 0) return

    let receiver: Receiver | undefined
    const peer = new EnetPeer(this.clock, {
      transmit: (datagram) => this.transmit(datagram, occupant),
      onOpen: () => {
        this.halfOpen.delete(occupant)
        receiver = this.accept(peer, address)
      },
      onMessage: (message) => receiver?.onMessage(message),
      onClose: (reason, detail) => receiver?.onClose(reason, detail),
      onGone: () => {
        this.slots[slot] = undefined
        this.halfOpen.delete(occupant)
        this.byOrigin.delete(origin)
        if (this.byOrigin.size === 0) this.onEmpty?.()
      },
    })
    const occupant: Occupant = { address, port, peer }
    this.slots[slot] = occupant
    this.halfOpen.add(occupant)
    this.byOrigin.set(origin, peer)
    this.lastParams[slot] = negotiateConnectParams(proposed, slot, this.lastParams[slot])
    peer.answer(proposed, this.lastParams[slot])
  }

  /** Returns the lowest free slot, or -1 if there is none or this address has too many half-open connections. */
  private makeRoom(address: string): number {
    let ofAddress = 0
    for (const occupant of this.halfOpen) if (occupant.address === address) ofAddress++
    if (ofAddress >= MAX_HALF_OPEN_PER_ADDRESS) return -1
    if (this.halfOpen.size >= MAX_HALF_OPEN) this.halfOpen.values().next().value?.peer.abort(Reason.None)
    return this.slots.indexOf(undefined)
  }
}
