import { PlainError } from '../../platform/errors.js'

/** Whom a hook is asked about. */
export interface EntitledPlayer {
  /** The wallet, in lower case. */
  address: string
  /** A copy of the hook's own. A player who came without a ticket has none. */
  entitlement: Uint8Array | undefined
}

export interface RedeemRequest {
  ticket: string
  /** The wallet that signed the handshake, in lower case. */
  address: string
  serverId: string
  /** Aborts at the deadline, or when the player has gone. */
  signal: AbortSignal
}

export type Redemption = { entitlement: Uint8Array } | { refused: 'unknown' | 'expired' | 'used' | 'wrong-wallet' }

/** The hooks that run in a Pulse server. */
export interface PulseHooks {
  /** Redeems tickets in place of a lobby at `lobbyUrl`. */
  redeemTicket?(request: RedeemRequest): Redemption | Promise<Redemption>
  /** An emote is played only if this returns true. */
  allowEmote?(request: EntitledPlayer & { emote: string }): boolean
}

/** Any other message is withheld, since a parser's quotes its input. What is left is the kind of error and its place. */
export function describeFailure(error: unknown): string {
  if (error instanceof PlainError) return error.message
  if (!(error instanceof Error)) return 'it threw something that is no Error'
  const frames = (error.stack ?? '').replace(error.message, '').split('\n')
  const place = frames.find((frame) => /^\s+at .*:\d+:\d+\)?$/.test(frame) && !frame.includes('node:'))
  return `it threw ${error.constructor.name}${place ? ` ${place.trim()}` : ''}`
}

/** For the result of a hook that runs inside a tick, which cannot wait. */
export function refusePromise<T>(result: T): T {
  if (!(result instanceof Promise)) return result
  result.catch(() => {})
  throw new PlainError('it returned a promise, but must answer at once')
}

/** Throws unless each of these hooks is a function or absent. */
export function checkHooks<Hooks extends object>(hooks: Hooks, names: readonly (keyof Hooks & string)[]): void {
  if (typeof hooks !== 'object' || hooks === null) throw new TypeError('"hooks" must be an object of functions.')
  const wrong = names.find((name) => hooks[name] !== undefined && typeof hooks[name] !== 'function')
  if (wrong) throw new TypeError(`The hook "${wrong}" must be a function.`)
}
