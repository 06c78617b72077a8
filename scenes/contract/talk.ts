// What passes between a player's client and the kernel about chat, calls and uploads. docs/player-protocol.md has the rules.

/** The name of the actions that carry a `TalkNotice`. */
export const TALK = 'talk'
export const REACTIONS: readonly string[] = ['👍', '👏', '❤️', '😂', '😮', '🎉']
/** The permissions of `scene.json` that the kernel itself acts on. `kick` also allows muting. */
export const TALK_PERMISSIONS = ['chat', 'voice', 'screen', 'upload', 'kick'] as const
export type TalkPermission = (typeof TALK_PERMISSIONS)[number]

/** Control characters, and those with which a player's name or message could reorder the words around it. */
export const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}]/gu

/** As the `src` of a texture, shows the screen that a player is sharing in this scene. */
export const SHARED_SCREEN = 'scenelink://screen'
/** The path of an uploaded file. Its name is the SHA-256 of its content. */
export const UPLOAD_PATH = /^uploads\/[0-9a-f]{64}\.(png|jpg|gif|webp|glb)$/

export interface ChatLine {
  readonly kind: 'chat' | 'reaction' | 'joined' | 'left'
  /** The proven wallet, or `null` for the scene. */
  readonly player: string | null
  /** What that player called themselves at the time. Nothing about it is proven. */
  readonly name?: string
  /** The one addressee of a private message. */
  readonly to?: string
  readonly text: string
}

export interface TalkMember {
  readonly player: string
  readonly isHost: boolean
  readonly isMuted: boolean
  readonly isInCall: boolean
}

/** What a player in a call is sending. */
export interface CallState {
  readonly voice: boolean
  readonly screen: boolean
}

/** A connection that a player is to have. `voice` and `screen` are what that peer may be heard and seen with. */
export interface CallLink extends CallState {
  readonly id: number
  readonly player: string
}

export interface IceServer {
  readonly urls: string
  readonly username?: string
  readonly credential?: string
}

export type Signal =
  | { readonly description: { readonly type: 'offer' | 'answer'; readonly sdp: string } }
  | { readonly candidate: { readonly candidate: string; readonly sdpMid: string } }

export type TalkRequest =
  | { type: 'join'; call: CallState | null }
  | { type: 'leave' }
  | { type: 'say'; text: string; to?: string }
  | { type: 'react'; text: string }
  | { type: 'mute'; player: string; isMuted: boolean }
  | { type: 'kick'; player: string }
  | { type: 'call'; call: CallState | null }
  | { type: 'signal'; link: number; signal: Signal }
  /** The push's `data` is the piece of a file of `size` bytes that starts at `offset`. */
  | { type: 'upload'; offset: number; size: number }

export interface TalkOffer {
  readonly can: readonly TalkPermission[]
  /** The names of the shared texts that this player may ask for. */
  readonly texts: readonly string[]
  readonly chatLength: number
  readonly uploadBytes: number
}

export type TalkNotice =
  /** Replaces all that the client knows. */
  | { type: 'welcome'; offer: TalkOffer; members: TalkMember[]; history: readonly ChatLine[] }
  | { type: 'offer'; offer: TalkOffer }
  | { type: 'member'; member: TalkMember }
  | { type: 'gone'; player: string }
  | { type: 'line'; line: ChatLine }
  | { type: 'vetoed' }
  | { type: 'links'; links: CallLink[]; iceServers: readonly IceServer[] }
  | { type: 'signal'; link: number; signal: Signal }
  | { type: 'uploaded'; src?: string; error?: string }

/** Notices are numbered from each `welcome`, which is 0, so that a client notices when one was dropped. */
export type NumberedNotice = TalkNotice & { number: number }
