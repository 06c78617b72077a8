// All that passes between a sandbox and its host: JSON text, with byte arrays beside it.
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { Frame, LinkLimits } from '../../scenes/contract/link.js'
import type { Role } from '../../scenes/contract/players.js'
import type { LogLine } from '../events.js'
import type { Sent } from './outbox.js'
import type { TimingsAnswer, TimingsRequest } from './timings.js'

/** A message of the room. The kernel names its sender. */
export interface Received {
  from: string
  data: Sent['data']
}

export interface GuestSetup {
  /** Present for a copy of a scene that runs for each player: that player's wallet, or `SERVER`. */
  seat: string | undefined
  scene: SceneInfo
  roles: readonly Role[]
  limits: LinkLimits & { logLineLength: number; pushBytes: number; roomWaiting: number }
  /** The `~system` modules, each with the names of its functions. */
  modules: Record<string, string[]>
  seed: number | undefined
  virtualNow: number | undefined
}

export type ToGuest =
  | { type: 'setup'; setup: GuestSetup }
  | { type: 'start' }
  | { type: 'begin'; frame: Frame; inbox: Uint8Array; received?: Received[]; virtualNow: number | undefined }
  | { type: 'end' }
  | { type: 'timings'; request: TimingsRequest }
  | { type: 'reply'; id: number; value?: unknown; error?: string; isLogged?: boolean }
  | { type: 'call'; id: number; name: string; args: unknown[] }

export type FromGuest =
  | ({ type: 'log' } & LogLine)
  | { type: 'push'; bytes: Uint8Array; tookInbox: boolean }
  | ({ type: 'room' } & Sent)
  | { type: 'request'; id: number; module: string; method: string; args: unknown }
  /** `onStart` or `onUpdate` was called, or has finished. */
  | { type: 'busy' }
  | { type: 'idle' }
  /** The scene has tick hooks, and so needs to be told when a tick ends. */
  | { type: 'hooked' }
  | { type: 'return'; id: number; value?: unknown; error?: string }
  | { type: 'timings'; answer: TimingsAnswer }
  | { type: 'fatal'; reason: string }

export type Post = (text: string, ...buffers: ArrayBuffer[]) => void

/** The globals that connect host and guest. The guest deletes the first two before the scene's code runs. */
export const HOST_POST = '__scenelinkPost'
export const HOST_NOW = '__scenelinkNow'
export const GUEST_POST = '__scenelinkReceive'
/** Takes the reason of a promise that was rejected with no handler. */
export const GUEST_REJECTED = '__scenelinkRejected'
export const SCENE_FACTORY = '__scenelinkScene'

/** The module behind `fetch` and `WebSocket`, which a scene cannot require. */
export const NETWORK = 'Network'
/** The module behind `actionsFor`. A scene cannot require it either. */
export const PLAYER_ACTIONS = 'PlayerActions'
/** The module behind the SDK's `Storage` and `EnvVar`. Nor can a scene require this. */
export const SERVER_ROUTES = 'ServerRoutes'
export const HIDDEN_MODULES: readonly string[] = [NETWORK, PLAYER_ACTIONS, SERVER_ROUTES]

/** What stands in the text for a byte array: its place among the buffers. */
interface Placeholder {
  $bytes: number
}

export function sizeOf(text: string, buffers: ArrayBuffer[]): number {
  return buffers.reduce((size, { byteLength }) => size + byteLength, text.length)
}

/** Tells a packed message's type without parsing it. */
export function isOfType(text: string, type: FromGuest['type']): boolean {
  return text.startsWith(`{"type":"${type}"`)
}

export function pack(message: ToGuest | FromGuest): Parameters<Post> {
  const buffers: ArrayBuffer[] = []
  const text = JSON.stringify(message, function (this: Record<string, unknown>, key: string, value: unknown): unknown {
    // Read again, because `value` has already been through any toJSON, which a Node Buffer has.
    const original = this[key]
    if (!ArrayBuffer.isView(original)) return value
    const { buffer, byteOffset, byteLength } = original
    const whole = byteLength === buffer.byteLength ? buffer : buffer.slice(byteOffset, byteOffset + byteLength)
    return { $bytes: buffers.push(whole as ArrayBuffer) - 1 }
  })
  return [text, ...buffers]
}

export function unpack<T extends ToGuest | FromGuest>(text: string, buffers: ArrayBuffer[]): T {
  const message = JSON.parse(text)
  if (buffers.length === 0) return message
  // Each buffer may be used once. Otherwise a short text could expand to any number of bytes.
  const unused = new Map(buffers.entries())
  // A reviver would take several times as long as this walk.
  const pending: Record<string, Placeholder | null>[] = [message]
  for (let parent = pending.pop(); parent && unused.size > 0; parent = pending.pop()) {
    for (const key of Object.keys(parent)) {
      const value = parent[key]
      if (typeof value !== 'object' || value === null) continue
      const buffer = unused.get(value.$bytes)
      if (buffer && unused.delete(value.$bytes)) parent[key] = new Uint8Array(buffer) as never
      else pending.push(value as never)
    }
  }
  return message
}
