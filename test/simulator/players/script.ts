// Draws what the scene and its players do next.
import { createDice, deckOf } from '../dice.js'
import { DOWN, JUMP, KINDS, MENU_OPTIONS, POINTER, PRIMARY, ROOT, UP } from './model.js'
import { WALLETS } from './wallets.js'

/** How often each thing happens, against the others. */
const ORDERS = deckOf({ create: 8, remove: 5, label: 8, unlabel: 1, adopt: 8, detach: 2, show: 10 })
const PLACES = deckOf({ near: 6, far: 1, away: 2 })
const INPUTS = deckOf({ fitting: 12, key: 3, any: 3 })
const TREES = ['world', 'ui']
const INPUT_OF_KIND = { field: 'text', menu: 'choice' }
const MOST_ENTITIES = 10

export function createScript(seed) {
  const dice = createDice(seed)
  const { chance, below, oneOf } = dice
  let serial = 0

  /** `keys` are those of the living entities, and are kept up to date. */
  function order(type, key, keys) {
    if (type === 'label') return [{ type, key, text: `label ${++serial}.` }]
    if (type === 'show') return [{ type, key, players: chance(0.3) ? null : WALLETS.filter(() => chance(0.55)) }]
    if (type === 'remove') keys.splice(keys.indexOf(key), 1)
    if (type !== 'create') {
      const others = keys.filter((other) => other !== key)
      return [{ type, key, tree: oneOf(TREES), parent: chance(0.75) ? oneOf(others) : undefined }]
    }
    if (keys.length >= MOST_ENTITIES) return []
    const created = ++serial
    keys.push(created)
    const more = ['label', 'adopt', 'show'].filter((next) => chance(next === 'label' ? 0.9 : 0.35))
    return [{ type, key: created, kind: oneOf(KINDS) }, ...more.flatMap((next) => order(next, created, keys))]
  }

  function input(type, entity, button) {
    if (type === 'text') return [{ type, entity, value: `private: typed ${++serial}` }]
    if (type === 'choice') return [{ type, entity, value: below(MENU_OPTIONS + 1) }]
    const states = oneOf([[DOWN, UP], [DOWN, UP], [DOWN], [UP]])
    const hit = () => (entity === ROOT ? undefined : `private: hit ${++serial}`)
    return states.map((state) => ({ type, entity, button, state, value: hit() }))
  }

  return {
    ...dice,
    place: () => oneOf(PLACES),

    orders(scene, count) {
      const keys = scene.living.map(({ key }) => key)
      return Array.from({ length: count }).flatMap(() =>
        order(keys.length < 3 ? 'create' : oneOf(ORDERS), oneOf(keys), keys),
      )
    },

    /** Mostly for the entities with these ids, which a client holds, but also for hidden and dead ones. */
    inputs(scene, ids) {
      const all = [...scene.entities.values()]
      const held = all.filter(({ id, kind }) => ids.has(id) && kind !== 'plain')
      return Array.from({ length: 1 + below(3) }).flatMap(() => {
        const choice = oneOf(INPUTS)
        const entity = oneOf(choice === 'fitting' && held.length > 0 ? held : all)
        if (choice === 'key' || !entity) return input('pointer', ROOT, oneOf([PRIMARY, PRIMARY, JUMP]))
        const kind = chance(0.9) ? entity.kind : oneOf(KINDS)
        return input(INPUT_OF_KIND[kind] ?? 'pointer', entity.id, chance(0.95) ? POINTER : PRIMARY)
      })
    },
  }
}
