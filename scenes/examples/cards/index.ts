// High card, for two to four players. Each is dealt three cards that only they see. All play one, and the highest scores.
// To be the host, who can kick, put your wallet in scene.json.
import { actingPlayer } from 'scenelink/scene'
import { sit } from './game'
import { showHuds } from './hud'
import { loadLeaders } from './leaderboard'
import { watchNames } from './names'
import { addTable, onClick } from './table'

export async function main(): Promise<void> {
  onClick(addTable(), 'Sit down', () => {
    const player = actingPlayer()
    if (player) sit(player)
  })
  showHuds()
  await Promise.all([watchNames(), loadLeaders()])
}
