/** What is compared: a line of text for each entity or player. */
export type View = Record<string, string>

/** What a scene of the soak holds, read from its own engine and mirrors. */
export interface Report {
  /** The entities that it shares. */
  own: View
  /** Every Transform that a renderer should have, the mapped ones included. */
  drawn: View
  /** Its mirrors and mappings. */
  copies: { kind: string; owner: string; view: View }[]
  players: View
  /** What it has done since its last report. */
  deeds: Record<string, number>
}

export const MEMBERS = ['oak', 'elm', 'reed', 'moss', 'rogue']
/** The channel between the soak and a scene. */
export const CONTROL = 'control'

type Placed = { position: { x: number; y: number; z: number } }

/** Each change picks a new height at random, so the height stands for the whole value, in any scene's frame. */
export const heightOf = ({ position }: Placed): string => String(Math.fround(position.y))

export function playersIn(rows: Iterable<[unknown, { address: string }, Placed]>): View {
  return Object.fromEntries(
    [...rows].map(([, { address }, { position }]) => [address, `${Math.round(position.x)},${Math.round(position.z)}`]),
  )
}
