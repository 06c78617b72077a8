// The delay from a player's input to a scene or renderer that shows it. Only a few players are timed.
import { type Circle, STEPS_PER_LAP, stepAt } from '../pulse/walk.js'

/** The moment, in milliseconds since 1970, at which a reader first had a player at this position. */
export type Sighting = [address: string, x: number, z: number, at: number]

export type Timetables = Map<string, { circle: Circle; sentAt: number[] }>

/** A scene's clock counts whole milliseconds. */
const CLOCK_ERROR_MS = 1

/**
 * For each input sent between two moments: the milliseconds until the reader showed that input or a later one, so
 * skipped inputs count too. Throws if a position is wrong, or if the reader never caught up with an input.
 */
export function delaysOf(sightings: Sighting[], timetables: Timetables, from: number, to: number): number[] {
  return [...timetables].flatMap(([wallet, { circle, sentAt }]) => {
    const shown = sightings
      .filter(([address]) => address === wallet)
      .map(([, x, z, at]) => {
        const step = stepAt(circle, { x, z })
        if (step === undefined) throw new Error(`A reader had ${wallet} at ${x}, ${z}, where it has never been.`)
        const input = sentAt.findLastIndex(
          (sent, index) => sent <= at + CLOCK_ERROR_MS && (index + 1) % STEPS_PER_LAP === step,
        )
        return { input, at }
      })
    return sentAt.flatMap((sent, index) => {
      if (sent < from || sent > to) return []
      const first = shown.find(({ input }) => input >= index)
      if (!first) throw new Error(`A reader never caught up with ${wallet}.`)
      return first.at - sent
    })
  })
}
