// Draws what happens next from a seeded source of randomness.
import { createDice, deckOf } from './dice.js'

export const NAMES = ['a', 'b', 'c']
const SHAREABLE = ['Transform', 'Billboard', 'Score', 'Stamp', 'Ping']
const WRITABLE = ['Transform', 'Score']

/** How often each thing happens, against the others. */
const WEIGHTS = {
  ...{ create: 8, remove: 6, set: 10, unset: 5, nudge: 4, adopt: 3, ping: 6, stamp: 8 },
  ...{ share: 2, revoke: 1, reclaim: 2, broadcast: 3 },
  ...{ request: 4, close: 1, map: 3, write: 12, writeMapped: 4, take: 5, release: 1, send: 4, forge: 2 },
  ...{ block: 1, resume: 4, throw: 1 },
}
const DECK = deckOf(WEIGHTS)
/** These may also run inside a system. The model has to know at once of the others. */
const DEFERRABLE = [
  'create',
  'remove',
  'set',
  'unset',
  'nudge',
  'adopt',
  'close',
  'map',
  'write',
  'writeMapped',
  'take',
  'release',
]

export function createScript(seed) {
  const { chance, below, oneOf } = createDice(seed)
  let serial = 0

  const maybe = (probability, make) => (chance(probability) ? make() : undefined)
  const someOf = (list) => {
    const some = list.filter(() => chance(0.7))
    return some.length > 0 ? some : [oneOf(list)]
  }
  const range = () => maybe(0.35, () => ({ from: 510 + below(5), to: 515 + below(5) }))

  function shareSpec() {
    const components = someOf(SHAREABLE)
    return {
      ...range(),
      components,
      writable: components.filter((name) => WRITABLE.includes(name) && chance(0.7)),
      having: maybe(0.35, () => [oneOf(['Flag', 'Score'])]),
      with: maybe(0.2, () => someOf(NAMES)),
      deny: maybe(0.1, () => oneOf(NAMES)),
      narrowTo: maybe(0.15, () => 512 + below(6)),
    }
  }

  function requestSpec() {
    if (chance(0.08)) return { scene: 'avatars', components: ['PlayerIdentityData'] }
    return {
      scene: oneOf(NAMES),
      ...range(),
      components: maybe(0.4, () => someOf([...SHAREABLE, 'Secret'])),
      mode: chance(0.7) ? 'write' : 'read',
      maxRate: maybe(0.2, () => 3 + below(10)),
      threshold: maybe(0.2, () => ({ position: 1 })),
      timeoutMs: 500,
    }
  }

  return {
    chance,
    below,
    oneOf,

    /** A scene's `scenelink` settings for one life, and the share that they declare, if any. */
    settings() {
      const declared = maybe(0.3, () => ({
        ...range(),
        components: ['Transform', 'Billboard'],
        writable: ['Transform'],
      }))
      const inJson = declared && {
        ...declared,
        components: ['core::Transform', 'core::Billboard'],
        writable: ['core::Transform'],
      }
      return {
        declared,
        scenelink: { tickRate: chance(0.2) ? 10 : 30, share: inJson ? [inJson] : [], players: chance(0.2) },
      }
    },

    /** Something for a scene to do, given the ids of its shares and requests. Nothing, if it has none to do it with. */
    op({ shareIds, requestIds }, type = oneOf(DECK)) {
      const op = { type, serial: ++serial, pick: below(1000), value: below(200), name: oneOf(WRITABLE) }
      if (type === 'share') return { ...op, id: serial, spec: shareSpec() }
      if (type === 'request') return { ...op, id: serial, spec: requestSpec() }
      if (type === 'set' || type === 'unset') op.name = oneOf([...WRITABLE, 'Flag'])
      op.isDeferred = DEFERRABLE.includes(type) && chance(0.5)

      const isForShare = ['revoke', 'reclaim', 'broadcast'].includes(type)
      const isForMirror = ['close', 'map', 'write', 'writeMapped', 'take', 'release', 'send'].includes(type)
      if (!isForShare && !isForMirror) return op
      const id = oneOf(isForShare ? shareIds : requestIds)
      return id === undefined ? undefined : { ...op, id, scene: maybe(0.6, () => oneOf(NAMES)) }
    },
  }
}
