import { TokenBucket } from '../../protocol/token-bucket.js'
import type { Settings } from '../settings.js'

/** A server further behind than this loses its connections, so more inputs than this time allows are a flood. */
const MAX_BACKLOG_SECONDS = 30
/** An explorer that has missed the answer to its handshake repeats it less often than this. */
const HANDSHAKE_SECONDS = 5

export type RateLimits = Record<
  'inputs' | 'lateInputs' | 'events' | 'resyncs' | 'profiles' | 'corrupt' | 'handshakes',
  TokenBucket
>

export function createRateLimits(settings: Settings): RateLimits {
  return {
    inputs: new TokenBucket(settings.inputsPerSecond, settings.inputBurst),
    lateInputs: new TokenBucket(
      settings.inputsPerSecond,
      settings.inputBurst + settings.inputsPerSecond * MAX_BACKLOG_SECONDS,
    ),
    events: new TokenBucket(settings.eventsPerSecond, settings.eventBurst),
    resyncs: new TokenBucket(settings.resyncsPerSecond, settings.resyncsPerSecond),
    profiles: new TokenBucket(settings.profilesPerSecond, settings.profilesPerSecond),
    corrupt: new TokenBucket(settings.corruptPerMinute / 60, settings.corruptPerMinute),
    handshakes: new TokenBucket(1 / HANDSHAKE_SECONDS, settings.maxHandshakes),
  }
}
