import { LIMITS } from '../../../kernel/limits.js'
import { COPIES } from './copies.js'
import { ENET } from './enet.js'
import { KERNEL, OTHERS } from './kernel.js'
import { NATS } from './nats.js'
import { PORT } from './port.js'
import { PULSE } from './pulse.js'
import { STORAGE } from './storage.js'
import type { Provocation } from './trial.js'

/** A child is killed past either. */
export const CAP_MB = 1024
export const CAP_MS = 90_000

export const PROVOCATIONS: Record<string, Provocation> = {
  ...KERNEL,
  ...OTHERS,
  ...PORT,
  ...PULSE,
  ...ENET,
  ...NATS,
  ...STORAGE,
  ...COPIES,
}

export interface Outcome {
  said: string
  afterMs: number
  /** The neighbour's longest time without a tick. */
  pauseMs: number
  peakMb: number
  harm: string | undefined
}

export const valueFor = (name: string): number => PROVOCATIONS[name].value ?? LIMITS[name as keyof typeof LIMITS][0]

export const unprovoked = (): string[] => Object.keys(LIMITS).filter((name) => !Object.hasOwn(PROVOCATIONS, name))
