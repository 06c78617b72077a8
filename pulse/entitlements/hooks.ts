import { PlainError } from '../../platform/errors.js'

/** The player that a hook is called about. */
export interface EntitledPlayer {
  /** The wallet, in lower case. */
  address: string
  /** A copy, which the hook may change. Undefined for a player who logged in without a ticket. */
  entitlement: Uint8Array | undefined
}

export interface RedeemRequest {
  ticket: string
  /** The wallet that signed the handshake, in lower case. */
  address: string
  serverId: string
  /** Aborts after `lobbyTimeoutMs`, or when the player disconnects. */
  signal: AbortSignal
}

export type Redemption = { entitlement: Uint8Array } | { refused: 'unknown' | 'expired' | 'used' | 'wrong-wallet' }

export interface PulseHooks {
  /** Redeems tickets in place of a lobby at `lobbyUrl`. */
  redeemTicket?(request: RedeemRequest): Redemption | Promise<Redemption>
  /** An emote is played only if this returns true. */
  allowEmote?(request: EntitledPlayer & { emote: string }): boolean
}

/** Describes a hook's error by type and location. Only a `PlainError`'s message is shown: others may quote secrets. */
export function describeFailure(error: unknown): string {
  if (error instanceof PlainError) return error.message
  if (!(error instanceof Error)) return 'it threw something that is no Error'
  const frames = (error.stack ?? '').replace(error.message, '').split('\n')
  const place = frames.find((frame) => /^\s+at .*:\d+:\d+\)?$/.test(frame) && !frame.includes('node:'))
  return `it threw ${error.constructor.name}${place ? ` ${place.trim()}` : ''}`
}

/** Returns a hook's result, or throws if it is a promise: a hook that runs inside a tick cannot be awaited. */
export function refusePromise<T>(result: T): T {
  if (!(result instanceof Promise)) return result
  result.catch(() => {})
  throw new PlainError('it returned a promise, but must answer at once')
}

export function checkHooks<Hooks extends object>(hooks: Hooks, names: readonly (keyof Hooks & string)[]): void {
  if (typeof hooks !== 'object' || hooks === null) throw new TypeError('"hooks" must be an object of functions.')
  const wrong = names.find((name) => hooks[name] !== undefined && typeof hooks[name] !== 'function')
  if (wrong) throw new TypeError(`The hook "${wrong}" must be a function.`)
}
