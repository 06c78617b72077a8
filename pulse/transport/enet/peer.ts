import type { Clock } from '../../../platform/clock.js'
import { Reason } from '../../protocol/reasons.js'
import type { Batch } from '../batch.js'
import { type Connection, LINGER_MS, type Receiver } from '../connection.js'
import { Channel } from './channel.js'
import { type ConnectParams, readConnectParams, writeConnectParams } from './connect-params.js'
import { Packer, type Transmit } from './packer.js'
import { isValidFragment } from './reassembly.js'
import { Sender } from './sender.js'
import { UnsequencedWindow } from './unsequenced.js'
import { At, CONTROL_CHANNEL, Command, createCommand, type Header, Kind, UNSEQUENCED, WANTS_ACK } from './wire.js'

export interface PeerOwner extends Receiver {
  transmit: Transmit
  onOpen(): void
  /** The last event of a peer: nothing more is sent or expected. */
  onGone(): void
}

/** Clients start in `connecting`, servers in `verifying`. `closing` waits for data ACKs before the DISCONNECT. */
type Phase = 'new' | 'connecting' | 'verifying' | 'open' | 'closing' | 'disconnecting' | 'gone'

const CONNECT_TIMEOUT_MS = 10_000
const TIMEOUT_MS = 30_000
const PING_MS = 1000
const RELIABLE_CHANNEL = 0
const UNRELIABLE_CHANNEL = 1
/** The reliable sequence of CONNECT and of VERIFY_CONNECT. */
const FIRST_SEQUENCE = 1
const UNTIMED = -1

/** One end of an ENet connection, client or server. Datagrams come in by `receive` and leave by `owner.transmit`. */
export class EnetPeer implements Connection {
  private phase: Phase = 'new'
  private readonly packer: Packer
  private readonly sender: Sender
  private readonly unsequenced = new UnsequencedWindow()
  private channels: Channel[] = []
  /** The session id that incoming headers must carry. A client learns it from VERIFY_CONNECT. */
  private session?: number
  private proposal?: ConnectParams
  private verification?: Buffer
  private reason = Reason.None

  /** The time at which the current phase times out. The phase `open` has no deadline. */
  private deadline = Number.POSITIVE_INFINITY
  private ackedAt = 0
  private receivedAt = 0
  private timer?: { due: number; cancel(): void }
  /** The `sender.revision` for which the timer was last set, so that unreliable traffic skips that work. */
  private timedRevision = UNTIMED

  constructor(
    private readonly clock: Clock,
    private readonly owner: PeerOwner,
  ) {
    this.packer = new Packer(clock, owner.transmit)
    this.sender = new Sender(clock, this.packer)
  }

  connect(proposal: ConnectParams): void {
    if (this.phase !== 'new') return
    this.proposal = proposal
    this.enter('connecting', CONNECT_TIMEOUT_MS)
    this.sender.sendReliably(writeConnectParams(Kind.Connect, proposal))
    this.flush()
  }

  answer(proposed: ConnectParams, settled: ConnectParams): void {
    this.adopt(proposed, settled.sessionToClient, settled.sessionToServer)
    this.verification = this.sender.number(writeConnectParams(Kind.VerifyConnect, settled))
    this.enter('verifying', CONNECT_TIMEOUT_MS)
    this.repeatAnswer()
  }

  /** Flushes, with VERIFY_CONNECT if unconfirmed. Never on a timer, so a forged address gets one reply per datagram. */
  repeatAnswer(): void {
    if (this.phase === 'verifying') this.packer.add(this.verification as Buffer)
    this.flush()
  }

  receive(header: Header, datagram: Buffer): void {
    if (this.session !== undefined && header.session !== this.session) return
    this.receivedAt = this.clock.now()
    let command = Command.read(datagram, header.size)
    while (command && this.handle(command, header.sentTime)) command = command.next()
    this.disconnectIfIdle()
    // Acknowledgements leave at once: Pulse's ENet library resends after as little as a millisecond.
    this.repeatAnswer()
  }

  send(message: Uint8Array, reliable: boolean, channel = reliable ? RELIABLE_CHANNEL : UNRELIABLE_CHANNEL): void {
    if (this.phase === 'open') this.sender.sendMessage(Math.min(channel, this.channels.length - 1), message, reliable)
  }

  sendBatch(batch: Batch): void {
    if (this.phase === 'open') this.sender.sendBatch(Math.min(UNRELIABLE_CHANNEL, this.channels.length - 1), batch)
  }

  flush(): void {
    if (this.phase === 'gone') return
    this.packer.flush()
    if (this.timer && this.timedRevision === this.sender.revision) return
    this.timedRevision = this.sender.revision
    const due = Math.min(this.sender.nextResendAt, this.givingUpAt, this.pingAt)
    // An earlier timer is kept: waking too soon does no harm, and is cheaper than a new timer for each datagram.
    if (due >= (this.timer?.due ?? Number.POSITIVE_INFINITY)) return
    this.timer?.cancel()
    this.timer = { due, cancel: this.clock.after(Math.ceil(due - this.clock.now()), () => this.wake()) }
  }

  backlog(): number {
    return this.sender.backlog
  }

  close(reason: Reason): void {
    if (this.isLeaving) return
    this.reason = reason
    if (this.phase !== 'open') {
      this.destroy()
      return
    }
    this.enter('closing', LINGER_MS)
    this.disconnectIfIdle()
    this.flush()
  }

  /** Ends the connection without notifying the other side. */
  abort(reason: Reason, detail?: string): void {
    const wasInUse = !this.isLeaving
    this.destroy()
    if (wasInUse) this.owner.onClose(reason, detail)
  }

  private get isLeaving(): boolean {
    return this.phase === 'closing' || this.phase === 'disconnecting' || this.phase === 'gone'
  }

  /** The timeout. Any datagram postpones it, since an overloaded socket can keep losing one peer's acknowledgements. */
  private get givingUpAt(): number {
    const silentSince = Math.max(this.sender.waitingSince ?? Number.POSITIVE_INFINITY, this.receivedAt)
    return Math.min(this.deadline, silentSince + TIMEOUT_MS)
  }

  private get pingAt(): number {
    return this.phase === 'open' && this.sender.backlog === 0 ? this.ackedAt + PING_MS : Number.POSITIVE_INFINITY
  }

  private enter(phase: Phase, limitMs = Number.POSITIVE_INFINITY): void {
    this.phase = phase
    this.timedRevision = UNTIMED
    this.deadline = this.clock.now() + limitMs
  }

  private adopt(theirs: ConnectParams, outgoingSession: number, incomingSession: number): void {
    this.packer.addressTo(theirs.peerId, outgoingSession, theirs.mtu)
    this.sender.windowBytes = theirs.windowBytes
    this.session = incomingSession
    this.channels = Array.from({ length: theirs.channelCount }, () => new Channel((message) => this.deliver(message)))
  }

  private open(): void {
    this.enter('open')
    this.ackedAt = this.clock.now()
    this.owner.onOpen()
  }

  private deliver(message: Uint8Array): void {
    if (this.phase === 'open') this.owner.onMessage(message)
  }

  /** Handles one command. Returns whether to read the rest of the datagram. */
  private handle(command: Command, sentTime: number | undefined): boolean {
    switch (this.phase) {
      case 'new':
      case 'gone':
        return false
      case 'connecting':
        return command.kind === Kind.VerifyConnect && this.handleVerification(command, sentTime)
      case 'verifying':
        if (command.kind !== Kind.Ack || command.channel !== CONTROL_CHANNEL) return false
        if (command.u16(At.ackedSequence) === FIRST_SEQUENCE) this.open()
        return true
      default:
        return this.handleTraffic(command, sentTime) && (!command.wantsAck || sentTime !== undefined)
    }
  }

  private handleVerification(command: Command, sentTime: number | undefined): boolean {
    const params = readConnectParams(command)
    if (!params || params.echo.join() !== this.proposal?.echo.join()) return false
    this.adopt(params, params.sessionToServer, params.sessionToClient)
    this.sender.acknowledge(CONTROL_CHANNEL, FIRST_SEQUENCE)
    this.acknowledge(command, sentTime)
    this.open()
    return true
  }

  private handleTraffic(command: Command, sentTime: number | undefined): boolean {
    switch (command.kind) {
      case Kind.Ack:
        this.ackedAt = this.clock.now()
        this.sender.acknowledge(command.channel, command.u16(At.ackedSequence), command.u16(At.ackedTime))
        return true
      case Kind.Connect:
        return false
      case Kind.Disconnect:
        this.acknowledge(command, sentTime)
        this.abort(command.u32(At.reason))
        return false
      // These commands need only an acknowledgement, as this implementation does not throttle.
      case Kind.ThrottleConfigure:
      case Kind.BandwidthLimit:
      case Kind.VerifyConnect:
      case Kind.Ping:
        this.acknowledge(command, sentTime)
        return true
      default:
        return this.handleMessage(command, sentTime)
    }
  }

  private handleMessage(command: Command, sentTime: number | undefined): boolean {
    const { kind } = command
    const channel = this.channels[command.channel]
    if (!channel) return false
    if ((kind === Kind.Fragment || kind === Kind.UnreliableFragment) && !isValidFragment(command)) {
      this.giveUp(Reason.Corrupt, 'a message was too large, or its fragments were invalid')
      return false
    }
    if (kind === Kind.Unsequenced) {
      if (this.unsequenced.isNew(command.u16(At.number))) this.deliver(command.payload)
    } else if (kind === Kind.Unreliable || kind === Kind.UnreliableFragment) {
      channel.receiveUnreliable(command)
    } else if (channel.accepts(command)) {
      this.acknowledge(command, sentTime)
      channel.receiveReliable(command)
    }
    return true
  }

  private acknowledge({ wantsAck, channel, sequence }: Command, sentTime: number | undefined): void {
    if (wantsAck && sentTime !== undefined) this.packer.addAck(channel, sequence, sentTime)
  }

  /** Advances a close. DISCONNECT makes the other side drop unread data, so it is sent once all is acknowledged. */
  private disconnectIfIdle(): void {
    if (this.sender.backlog > 0) return
    if (this.phase === 'disconnecting') this.destroy()
    if (this.phase !== 'closing') return
    this.enter('disconnecting', LINGER_MS)
    this.sender.sendReliably(this.disconnectCommand(WANTS_ACK))
  }

  private disconnectCommand(flags: number): Buffer {
    const command = createCommand(Kind.Disconnect, flags, CONTROL_CHANNEL)
    command.writeUInt32BE(this.reason, At.reason)
    return command
  }

  private wake(): void {
    this.timer = undefined
    const now = this.clock.now()
    if (now >= this.givingUpAt) {
      this.giveUp(Reason.None, this.phase === 'connecting' ? 'nothing answers at that address' : 'it stopped answering')
      return
    }
    this.sender.resendDue()
    if (now >= this.pingAt) this.sender.sendReliably(createCommand(Kind.Ping, WANTS_ACK, CONTROL_CHANNEL))
    this.flush()
  }

  private giveUp(reason: Reason, detail: string): void {
    this.reason ||= reason
    const wasOpen = this.phase === 'open' || this.isLeaving
    if (wasOpen) this.packer.add(this.sender.number(this.disconnectCommand(UNSEQUENCED)))
    this.abort(reason, detail)
  }

  private destroy(): void {
    if (this.phase === 'gone') return
    this.packer.flush()
    this.phase = 'gone'
    this.timer?.cancel()
    this.owner.onGone()
  }
}
