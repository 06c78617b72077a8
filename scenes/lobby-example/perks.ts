// This example's entitlement format: one byte, with a bit for each perk. scenelink itself never interprets the bytes.
export const Perk = { Lounge: 1, Crown: 2, Fireworks: 4 } as const

export const CROWN = 'urn:example:crown'
export const FIREWORKS = 'urn:example:fireworks'

export function owns(entitlement: Uint8Array | undefined, perk: number): boolean {
  return ((entitlement?.[0] ?? 0) & perk) !== 0
}
