import { type Clock, every, systemClock } from '../../platform/clock.js'
import type { Random } from '../../platform/random.js'
import { MAX_PEERS } from '../protocol/limits.js'
import { formatParcel, GRID_TEXT, isOnGrid, type Parcel } from '../protocol/parcels.js'
import { integerError, realmError, throwIf } from '../protocol/validity.js'
import type { Dial } from '../transport/connection.js'
import { createIdentity } from './identity.js'
import { DEFAULT_REALM, INPUT_MS, joinAsPlayer, type Player } from './player.js'
import { createClient } from './session.js'
import { Stroll } from './stroll.js'

export interface BotsOptions {
  dial: Dial
  count: number
  /** Where the bots start and walk. They are spread evenly over the list. */
  parcels: Parcel[]
  realm?: string
  clock?: Clock
  /** The source of the bots' wallet keys and of their movements. */
  random?: Random
  serverId?: string
  onStatus?(text: string): void
}

export interface Bots {
  /** Resolves once all bots have joined. If any bot cannot join, all leave and the promise rejects with the reason. */
  readonly ready: Promise<void>
  readonly addresses: readonly string[]
  close(): void
}

/** Bots join a few at a time, because a server limits the concurrent logins from one IP address. */
const JOINING_AT_ONCE = 16

function checkParcels(parcels: Parcel[], count: number): void {
  if (parcels.length === 0 && count > 0) throw new RangeError('Bots need somewhere to walk. Give at least one parcel.')
  const stray = parcels.find(({ x, z }) => !Number.isInteger(x) || !Number.isInteger(z) || !isOnGrid(x, z))
  if (stray) throw new RangeError(`Bots cannot walk in parcel ${formatParcel(stray)}. Use ${GRID_TEXT}.`)
}

/** Simulated players, each with a wallet and a connection of its own. */
export function startBots(options: BotsOptions): Bots {
  const { dial, count, parcels, serverId, onStatus } = options
  const { realm = DEFAULT_REALM, clock = systemClock, random = Math.random } = options
  throwIf(integerError('the number of bots', count, MAX_PEERS) ?? realmError(realm))
  checkParcels(parcels, count)

  const walkable = new Set(parcels.map(formatParcel))
  const bots = Array.from({ length: count }, (_, index) => {
    const home = parcels[Math.floor((index * parcels.length) / count)] as Parcel
    return {
      identity: createIdentity({ clock, random: options.random }),
      stroll: new Stroll(home, (parcel) => walkable.has(formatParcel(parcel)), random),
    }
  })
  const waiting = bots.values()
  const walking: { player: Player; stroll: Stroll }[] = []
  let closed = false

  async function joinInTurn(): Promise<void> {
    for (const { identity, stroll } of waiting) {
      if (closed) return
      const player = joinAsPlayer(
        createClient({ dial, identity, clock, random, serverId, onStatus }),
        stroll.position,
        realm,
      )
      walking.push({ player, stroll })
      await player.ready
    }
  }

  const stop = every(clock, INPUT_MS, () => {
    for (const { player, stroll } of walking) stroll.step(player, INPUT_MS)
  })

  function close(): void {
    closed = true
    stop()
    for (const { player } of walking) player.close()
  }

  const ready = Promise.all(Array.from({ length: JOINING_AT_ONCE }, joinInTurn)).then(() => {})
  ready.catch(close)
  return { ready, addresses: bots.map(({ identity }) => identity.address), close }
}
