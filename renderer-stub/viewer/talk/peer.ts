import type { Vector } from '../../../crdt/transform.js'
import type { CallLink, Signal } from '../../index.js'
import { Level } from './level.js'

/** A voice is at its full volume within this many metres. */
const NEAR_METRES = 6
const KINDS = ['audio', 'video'] as const

export type Tracks = Record<(typeof KINDS)[number], MediaStreamTrack | null>

interface PeerContext {
  readonly audio: AudioContext
  readonly iceServers: RTCIceServer[]
  /** One end of a link makes the offer. */
  readonly isOfferer: boolean
  send(signal: Signal): void
  onFailure(): void
}

/** A muted element that plays a track. */
export function playing(track: MediaStreamTrack): HTMLVideoElement {
  const element = document.createElement('video')
  Object.assign(element, { muted: true, playsInline: true, srcObject: new MediaStream([track]) })
  // It rejects only if the track ends before its first frame.
  element.play().catch(() => {})
  return element
}

/** The WebRTC connection to one other player. It has one track of each kind from the start, so it is negotiated once. */
export class Peer {
  private readonly connection: RTCPeerConnection
  private readonly gate: GainNode
  private readonly panner: PannerNode
  private readonly level: Level
  /** Chromium decodes a remote voice only while an element plays it, so the voice has one too. */
  private readonly received: Partial<Record<string, HTMLVideoElement>> = {}
  private tracks: Tracks = { audio: null, video: null }
  private negotiating: Promise<unknown> = Promise.resolve()

  constructor(
    private link: CallLink,
    private readonly context: PeerContext,
  ) {
    const { audio, iceServers, isOfferer, send, onFailure } = context
    this.gate = new GainNode(audio, { gain: 0 })
    this.panner = new PannerNode(audio, { refDistance: NEAR_METRES })
    this.level = new Level(audio)
    this.gate.connect(this.level.input)
    this.gate.connect(this.panner).connect(audio.destination)

    const connection = new RTCPeerConnection({ iceServers, bundlePolicy: 'max-bundle' })
    this.connection = connection
    connection.onicecandidate = ({ candidate: found }) => {
      if (found?.candidate) send({ candidate: { candidate: found.candidate, sdpMid: found.sdpMid ?? '' } })
    }
    connection.onconnectionstatechange = () => connection.connectionState === 'failed' && onFailure()
    connection.ontrack = ({ track }) => this.take(track)
    if (!isOfferer) return
    for (const kind of KINDS) connection.addTransceiver(kind)
    this.negotiate(() => this.describe('offer'))
  }

  get player(): string {
    return this.link.player
  }

  get isSpeaking(): boolean {
    return this.link.voice && this.level.isSpeaking
  }

  get screen(): HTMLVideoElement | undefined {
    return this.link.screen ? this.received.video : undefined
  }

  /** The peer is heard and seen only as far as `link` allows, whatever their client sends. */
  update(link: CallLink, tracks: Tracks): void {
    this.link = link
    this.tracks = tracks
    this.gate.gain.value = link.voice ? 1 : 0
    this.negotiate(() => this.sendTracks())
  }

  /** `offset` is from the listener, in the listener's frame. */
  place({ x, y, z }: Vector): void {
    const { positionX, positionY, positionZ } = this.panner
    ;[positionX.value, positionY.value, positionZ.value] = [x, y, -z]
  }

  receive(signal: Signal): void {
    const { connection } = this
    this.negotiate(async () => {
      if ('candidate' in signal) return connection.addIceCandidate(signal.candidate)
      await connection.setRemoteDescription(signal.description)
      if (signal.description.type === 'offer') await this.describe('answer')
    })
  }

  close(): void {
    this.connection.close()
    this.panner.disconnect()
    for (const element of Object.values(this.received)) Object.assign(element ?? {}, { srcObject: null })
  }

  private take(track: MediaStreamTrack): void {
    if (this.received[track.kind]) return
    const element = playing(track)
    this.received[track.kind] = element
    if (track.kind === 'audio')
      this.context.audio.createMediaStreamSource(element.srcObject as MediaStream).connect(this.gate)
  }

  private async describe(type: 'offer' | 'answer'): Promise<void> {
    await this.sendTracks()
    await this.connection.setLocalDescription()
    this.context.send({ description: { type, sdp: this.connection.localDescription?.sdp ?? '' } })
  }

  private async sendTracks(): Promise<void> {
    for (const kind of KINDS) {
      const transceiver = this.connection.getTransceivers().find(({ receiver }) => receiver.track.kind === kind)
      if (!transceiver) continue
      transceiver.direction = 'sendrecv'
      if (transceiver.sender.track !== this.tracks[kind]) await transceiver.sender.replaceTrack(this.tracks[kind])
    }
  }

  private negotiate(step: () => Promise<void>): void {
    this.negotiating = this.negotiating.then(step).catch(() => {
      if (this.connection.signalingState !== 'closed') this.context.onFailure()
    })
  }
}
