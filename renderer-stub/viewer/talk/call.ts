import type { CallState, PlayerTalk } from '../../index.js'
import type { Stage } from '../stage/stage.js'
import { Level } from './level.js'
import { Peer, playing } from './peer.js'

export type Source = keyof CallState

const SOURCES = {
  voice: { name: 'microphone', capture: () => navigator.mediaDevices.getUserMedia({ audio: true }) },
  screen: {
    name: 'screen',
    capture: () => navigator.mediaDevices.getDisplayMedia({ video: { width: { max: 1280 }, frameRate: { max: 15 } } }),
  },
}

interface CallContext {
  readonly address: string
  readonly stage: Pick<Stage, 'offsetOf'>
  nameOf(player: string): string
  say(text: string): void
  onChange(): void
}

function failureOf(source: Source, { name, message }: Error): string {
  const what = SOURCES[source].name
  if (!isSecureContext) return `Browsers give the ${what} only to pages on HTTPS.`
  if (name === 'NotAllowedError')
    return `The ${what} was refused. Allow it in the browser's settings for this site, and try again.`
  return name === 'TypeError' ? `This browser cannot share its ${what}.` : `The ${what} cannot be used: ${message}`
}

/** A player's part in a scene's call, from the click that joins it. Nothing is captured until `toggle`. */
export class Call {
  readonly tracks: Partial<Record<Source, MediaStreamTrack>> = {}
  private readonly audio = new AudioContext()
  private readonly ownLevel = new Level(this.audio)
  private ownScreen: HTMLVideoElement | undefined
  /** By the id of their link. */
  private readonly peers = new Map<number, Peer>()
  private readonly asking = new Set<Source>()
  /** In the order in which they began. */
  private screens: HTMLVideoElement[] = []
  private readonly unsubscribes: (() => void)[]
  private isOnline = true
  private isClosed = false

  constructor(
    private readonly talk: PlayerTalk,
    private readonly context: CallContext,
  ) {
    this.unsubscribes = [
      talk.onChange(() => this.follow()),
      talk.onSignal((link, signal) => this.peers.get(link)?.receive(signal)),
    ]
    this.announce()
  }

  /** The screen that was shared last. */
  get screen(): HTMLVideoElement | undefined {
    const shared = [this.ownScreen, ...[...this.peers.values()].map(({ screen }) => screen)].flatMap((it) => it ?? [])
    this.screens = [...new Set([...this.screens, ...shared])].filter((screen) => shared.includes(screen))
    return this.screens.at(-1)
  }

  get speakers(): string[] {
    const own = this.tracks.voice && this.ownLevel.isSpeaking ? [this.context.address] : []
    return [...own, ...[...this.peers.values()].filter(({ isSpeaking }) => isSpeaking).map(({ player }) => player)]
  }

  async toggle(source: Source): Promise<void> {
    if (this.tracks[source]) return this.stop(source)
    if (this.asking.has(source)) return
    this.asking.add(source)
    try {
      const stream = await SOURCES[source].capture()
      const [track] = stream.getTracks() as [MediaStreamTrack]
      if (this.isClosed) return track.stop()
      track.onended = () => this.stop(source)
      this.tracks[source] = track
      if (source === 'screen') this.ownScreen = playing(track)
      else this.audio.createMediaStreamSource(stream).connect(this.ownLevel.input)
      this.announce()
    } catch (error) {
      this.context.say(failureOf(source, error as Error))
    } finally {
      this.asking.delete(source)
    }
  }

  /** Call it in each frame. A page that has lost the kernel would not learn of a mute, so it drops its peers meanwhile. */
  update(isOnline: boolean): void {
    if (isOnline !== this.isOnline) {
      if (isOnline)
        this.talk.setCall(null).then(
          () => this.announce(),
          () => {},
        )
      this.isOnline = isOnline
      this.follow()
    }
    for (const peer of this.peers.values()) {
      const offset = this.context.stage.offsetOf(peer.player)
      if (offset) peer.place(offset)
    }
  }

  close(): void {
    this.isClosed = true
    for (const unsubscribe of this.unsubscribes) unsubscribe()
    for (const track of Object.values(this.tracks)) track.stop()
    for (const peer of this.peers.values()) peer.close()
    void this.audio.close()
    // It fails only for a player who is no longer in the scene, and so in no call.
    this.talk.setCall(null).catch(() => {})
  }

  private stop(source: Source): void {
    this.tracks[source]?.stop()
    delete this.tracks[source]
    if (source === 'screen') this.ownScreen = undefined
    this.announce()
  }

  private announce(): void {
    if (this.isClosed) return
    const { voice, screen } = this.tracks
    this.talk.setCall({ voice: !!voice, screen: !!screen }).catch(({ message }) => this.context.say(message))
    this.follow()
    this.context.onChange()
  }

  /** Has the connections that the kernel names, and no others. */
  private follow(): void {
    const { talk, peers, tracks, context } = this
    const isMuted = talk.members.get(context.address)?.isMuted
    for (const source of Object.keys(tracks) as Source[])
      if (tracks[source] && (isMuted || !talk.offer.can.includes(source))) this.stop(source)

    const links = this.isOnline ? talk.links : []
    for (const [id, peer] of peers) {
      if (links.some((link) => link.id === id)) continue
      peer.close()
      peers.delete(id)
    }
    for (const link of links) {
      const { id, player } = link
      const fix = 'Leave the call and join it again. If that fails, the server needs a STUN or TURN server.'
      const peer =
        peers.get(id) ??
        new Peer(link, {
          audio: this.audio,
          iceServers: [...talk.iceServers],
          isOfferer: context.address < player,
          // A signal is refused if its link has just ended. Any other loss shows as a failed connection.
          send: (signal) => void talk.signal(id, signal).catch(() => {}),
          onFailure: () => context.say(`The call with ${context.nameOf(player)} has no connection. ${fix}`),
        })
      peers.set(id, peer)
      peer.update(link, { audio: tracks.voice ?? null, video: tracks.screen ?? null })
    }
  }
}
