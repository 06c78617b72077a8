// The work of both servers: entities move on every tick, and each player has a text of their own that changes once a second.
export const ENTITIES = 100
export const TICK_RATE = 30
/** These players keep and check all that they are sent. The rest only take it, or their process would be the limit. */
export const WITNESSES = 5

/** What one player holds. */
export interface Sight {
  /** The sum of `digestOf` over all entities, and the tick that the first of them shows. */
  sum: number
  tick: number
  huds: string[]
}

/** Totals since a server's start. */
export interface Reading {
  now: number
  cpuMicros: number
  sentBytes: number
  ticks: number
}

export interface Server {
  url(): string
  read(): Reading
}

export interface Crowd {
  /** What each witness holds, by the name under which the server knows them. */
  sights(): Map<string, Sight>
}

/** Players' seconds begin on different ticks, as their scores would change. */
export const isHudDue = (index: number, tick: number): boolean => (tick + index) % TICK_RATE === 0
export const hudOf = (player: string, tick: number): string => `${player.slice(-6)} has ${tick}`
