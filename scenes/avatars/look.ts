import type { PBAvatarBase, PBAvatarEquippedData, PBAvatarShape } from '@dcl/ecs'
import type { Profile } from './profile.js'

const BASE_AVATARS = 'urn:decentraland:off-chain:base-avatars'

export interface Look {
  base: PBAvatarBase
  equipped: PBAvatarEquippedData
}

/** A name and colours that follow from the wallet alone, so that a player looks the same on every visit. */
function defaultBase(address: string): PBAvatarBase {
  const shade = (index: number): number => (Number.parseInt(address.slice(2 + index * 2, 4 + index * 2), 16) || 0) / 255
  const tone = 0.35 + 0.6 * shade(0)
  return {
    name: `Player ${address.slice(-4)}`,
    bodyShapeUrn: `${BASE_AVATARS}:${shade(1) < 0.5 ? 'BaseFemale' : 'BaseMale'}`,
    skinColor: { r: tone, g: tone * 0.77, b: tone * 0.6 },
    hairColor: { r: shade(2), g: shade(3), b: shade(4) },
    eyesColor: { r: shade(5), g: shade(6), b: shade(7) },
  }
}

export function lookOf(address: string, profile: Profile = {}): Look {
  const base = defaultBase(address)
  return {
    base: {
      name: profile.name || base.name,
      bodyShapeUrn: profile.bodyShape || base.bodyShapeUrn,
      skinColor: profile.skinColor ?? base.skinColor,
      hairColor: profile.hairColor ?? base.hairColor,
      eyesColor: profile.eyeColor ?? base.eyesColor,
    },
    equipped: { wearableUrns: [...(profile.wearables ?? [])], emoteUrns: [...(profile.emotes ?? [])] },
  }
}

export function shapeOf(address: string, { base, equipped }: Look): PBAvatarShape {
  const { name, bodyShapeUrn: bodyShape, skinColor, hairColor, eyesColor: eyeColor } = base
  return {
    id: address,
    name,
    bodyShape,
    skinColor,
    hairColor,
    eyeColor,
    wearables: equipped.wearableUrns,
    emotes: equipped.emoteUrns,
  }
}
