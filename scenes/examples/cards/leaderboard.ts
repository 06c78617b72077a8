// The tricks that each player has ever won. They are in storage, so they outlive a restart.
import { storage } from 'scenelink/scene'
import { nameOf } from './names'

const PLACES = 3

interface Place {
  player: string
  name: string
  wins: number
}

export let leaders: Place[] = []

export async function loadLeaders(): Promise<void> {
  leaders = (await storage.get<Place[]>('leaders')) ?? []
}

export async function countWin(player: string): Promise<void> {
  const name = nameOf(player)
  const wins = await storage.player(player).update<number>('wins', (before = 0) => before + 1)
  leaders = await storage.update<Place[]>('leaders', (places = []) =>
    [...places.filter((place) => place.player !== player), { player, name, wins }]
      .sort((a, b) => b.wins - a.wins)
      .slice(0, PLACES),
  )
}
