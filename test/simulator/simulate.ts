import { simulatePlayers } from './players/simulate.js'
import { simulateSharing } from './sharing.js'
import { simulateText } from './text.js'

export const SCENARIOS = { sharing: simulateSharing, players: simulatePlayers, text: simulateText }

/** Rejects, with the seed in its message, if a guarantee is broken. */
export async function simulate(scenario, seed) {
  await SCENARIOS[scenario](seed).catch((error) => {
    const replay = `npm run simulate -- --${scenario} --from ${seed} --count 1`
    error.message = `Seed ${seed} (replay: ${replay}): ${error.message}`
    throw error
  })
}
