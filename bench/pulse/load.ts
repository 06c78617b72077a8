// The load generator: a crowd, each player on a UDP socket of its own.
import { setTimeout as sleep } from 'node:timers/promises'
import { dialUrl, type Subject } from 'scenelink/pulse'
import { every, systemClock } from '../../platform/clock.js'
import type { Dial } from '../../pulse/transport/connection.js'
import { cpuMicros } from '../trials.js'
import { joinAsBot, joinAsWitness, type Walker, type Witness } from './bot.js'
import { type Circle, type Crowd, circlesOf, distance, INPUT_MS, motionAt, STEPS_PER_LAP, stepAt } from './walk.js'

/** The time of the reading, and totals since the load started. */
export interface LoadReading {
  now: number
  cpuMicros: number
  inputs: number
  deltas: number
}

export interface Load {
  read(): LoadReading
  /** By wallet, for the first few walkers: the circle, and when each step was sent, from step 1 on. */
  timetables(): Map<string, { circle: Circle; sentAt: number[] }>
  /** Stops the walk, and throws unless each witness then sees every player in range at the right position. */
  finish(): Promise<void>
}

interface Member {
  circle: Circle
  walker: Walker
  steps: number
  sentAt: number[] | undefined
}

const WITNESSES = 3
const TIMED = 20
const JOINING_AT_ONCE = 16
/** Real players do not send at the same instant, so the crowd sends in this many groups, spread over the period. */
const SLICES = 10
const DELTA_TAG = 0x1a
/** Players this close must see each other: the range of sight is 100 m, less a margin for rounding. */
const SURE_METRES = 99
const SETTLE_PATIENCE_MS = 120_000

/** Resolves when every player has joined and started to walk. */
export async function startLoad(url: string, crowd: Crowd): Promise<Load> {
  const counts = { inputs: 0, deltas: 0 }
  const members = new Map<string, Member>()
  const witnesses: Witness[] = []

  // The published `Dial` type omits its call signature.
  const connect = dialUrl(url) as Dial
  const dial: Dial = (events) =>
    connect({
      ...events,
      onMessage(bytes) {
        if (bytes[0] === DELTA_TAG) counts.deltas++
        events.onMessage(bytes)
      },
    })

  function checkMove({ address, state }: Subject): void {
    const circle = members.get(address)?.circle
    if (!circle || stepAt(circle, state.position) !== undefined) return
    throw new Error(`A witness saw ${address} at ${JSON.stringify(state.position)}, where it has never been.`)
  }

  const circles = circlesOf(crowd).entries()
  async function joinInTurn(): Promise<void> {
    for (const [index, circle] of circles) {
      const witness = index < WITNESSES ? joinAsWitness(dial, circle, checkMove) : undefined
      const walker = witness ?? joinAsBot(dial, circle)
      if (witness) witnesses.push(witness)
      const isTimed = !witness && index < WITNESSES + TIMED
      members.set(walker.address, { circle, walker, steps: 0, sentAt: isTimed ? [] : undefined })
      await walker.ready
    }
  }
  await Promise.all(Array.from({ length: JOINING_AT_ONCE }, joinInTurn))
  await untilSeen(witnesses, members)

  const walkers = [...members.values()]
  const stop = inSlices(walkers, (member) => {
    member.sentAt?.push(systemClock.now())
    member.walker.stepTo(++member.steps % STEPS_PER_LAP, false)
    counts.inputs++
  })

  return {
    read: () => ({ now: performance.now(), cpuMicros: cpuMicros(), ...counts }),
    timetables: () =>
      new Map([...members].flatMap(([address, { circle, sentAt }]) => (sentAt ? [[address, { circle, sentAt }]] : []))),
    async finish() {
      stop()
      await sleep(INPUT_MS)
      for (const { walker, steps } of walkers) walker.stepTo(steps % STEPS_PER_LAP, true)
      await untilSeen(witnesses, members)
      for (const { walker } of members.values()) walker.close()
    },
  }
}

/** The address of the first player in range whom the witness lacks, or has at the wrong position. */
function misplacedFor(witness: Witness, members: Map<string, Member>): string | undefined {
  const placeOf = ({ circle, steps }: Member) => motionAt(circle, steps).position
  const here = placeOf(members.get(witness.address) as Member)
  for (const [address, member] of members) {
    if (address === witness.address || distance(here, placeOf(member)) > SURE_METRES) continue
    const seen = witness.subjects.get(address)?.state.position
    if (!seen || stepAt(member.circle, seen) !== member.steps % STEPS_PER_LAP) return address
  }
  return undefined
}

/** Waits, while all stand still, until each witness has everybody in its range in the right place. */
async function untilSeen(witnesses: Witness[], members: Map<string, Member>): Promise<void> {
  for (const deadline = performance.now() + SETTLE_PATIENCE_MS; ; await sleep(100)) {
    const misplaced = witnesses.map((witness) => misplacedFor(witness, members)).find(Boolean)
    if (!misplaced) return
    if (performance.now() > deadline) throw new Error(`A witness does not see ${misplaced} where it stands.`)
  }
}

/** Calls `step` for each item once an input period. Returns a function that stops it. */
function inSlices<T>(items: T[], step: (item: T) => void): () => void {
  const sliceMs = INPUT_MS / SLICES
  const startedAt = performance.now()
  let done = 0
  return every(systemClock, sliceMs, () => {
    const due = Math.floor((performance.now() - startedAt) / sliceMs)
    // Late slices are made up, but for no more than one period, or a server would take the burst for a flood.
    for (done += Math.max(0, due - done - SLICES); done < due; done++) {
      for (let index = done % SLICES; index < items.length; index += SLICES) step(items[index] as T)
    }
  })
}
