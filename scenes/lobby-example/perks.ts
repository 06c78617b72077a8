// What this example's entitlement means: one byte, with a bit for each thing that can be owned. scenelink never looks inside.
export const Perk = { Lounge: 1, Crown: 2, Fireworks: 4 } as const

export const CROWN = 'urn:example:crown'
export const FIREWORKS = 'urn:example:fireworks'

export function owns(entitlement: Uint8Array | undefined, perk: number): boolean {
  return ((entitlement?.[0] ?? 0) & perk) !== 0
}
