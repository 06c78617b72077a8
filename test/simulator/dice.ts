// Seeded choices, from which the scripts draw.
import { seededRandom } from 'scenelink/pulse'

export function createDice(seed) {
  const random = seededRandom(seed)
  const chance = (probability) => random() < probability
  const below = (limit) => Math.floor(random() * limit)
  const oneOf = (list) => list[below(list.length)]
  return { chance, below, oneOf }
}

/** A list that holds each name as often as its weight says. */
export function deckOf(weights) {
  return Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))
}
