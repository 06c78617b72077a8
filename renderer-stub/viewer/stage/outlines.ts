import { Color } from 'three'
import type { Solid } from './batches.js'

export const COLLIDER_COLOUR = new Color('#00ff80')
const TRIGGER_COLOUR = new Color('#ffb000')
/** The value of `TriggerAreaMeshType`. */
const SPHERE = 1

export function colliderOutline(form: Pick<Solid, 'shape' | 'radii' | 'girth'>): Solid {
  return { ...form, colour: COLLIDER_COLOUR, isUnlit: true, isWire: true }
}

export function triggerOutlines(mesh: number | undefined): Solid[] {
  const look = { shape: mesh === SPHERE ? 'sphere' : 'box', colour: TRIGGER_COLOUR, isUnlit: true } as const
  return [
    { ...look, isWire: true },
    { ...look, opacity: 0.12 },
  ]
}
