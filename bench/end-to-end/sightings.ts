// What a reader saw of the timed players, and how late that was.
import { type Circle, STEPS_PER_LAP, stepAt } from '../pulse/walk.js'

/** The moment, in milliseconds since 1970, at which a reader first had a player at this position. */
export type Sighting = [address: string, x: number, z: number, at: number]

export type Timetables = Map<string, { circle: Circle; sentAt: number[] }>

/** A scene's clock counts whole milliseconds. */
const CLOCK_ERROR_MS = 1

/**
 * For each input sent between two moments: how long one reader took to show it, or a later one. So an input that was
 * skipped counts too. Throws if a position is wrong, or an input was never made up for.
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
