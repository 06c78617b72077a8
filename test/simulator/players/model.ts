// Who is shown what, and which input has to be taken, said as simply as possible. It shares no code with the kernel.

export const ROOT = 0
export const [UP, DOWN] = [0, 1]
export const [POINTER, PRIMARY, JUMP] = [0, 1, 8]
export const MENU_OPTIONS = 3

/** Every entity is at the scene's origin. A player is within reach of it, has the scene but is too far to click, or is away. */
export const PLACES = { near: { x: 2, y: 0, z: 2 }, far: { x: 40, y: 0, z: 2 }, away: { x: 200, y: 0, z: 2 } }

const COMPONENTS_OF_KIND = {
  plain: {},
  button: { 'core::PointerEvents': true, 'core::MeshCollider': true },
  bell: { 'core::PointerEvents': true, 'core::MeshCollider': true },
  field: { 'core::UiInput': true },
  menu: { 'core::UiDropdown': true },
}
export const KINDS = Object.keys(COMPONENTS_OF_KIND)

/** One life of the scene, from a load to the next. */
export class SceneModel {
  /** By key, the dead ones too. */
  entities = new Map()
  /** A scene that has never used `showTo` hides nothing, not even the children of a removed entity. */
  hasAudiences = false

  get living() {
    return [...this.entities.values()].filter(({ isAlive }) => isAlive)
  }

  withId(id) {
    return [...this.entities.values()].find((entity) => entity.id === id)
  }

  /** `id` is the one that the scene's engine has given to the order's entity. */
  apply({ type, key, kind, text, tree, parent, players }, id) {
    const entity = this.entities.get(key)
    if (type === 'create') this.entities.set(key, { key, id, kind, isAlive: true, audience: null, parents: {} })
    if (type === 'remove') entity.isAlive = false
    if (type === 'label' || type === 'unlabel') entity.text = text
    if (type === 'adopt') entity.parents[tree] = this.entities.get(parent) ?? null
    if (type === 'detach') delete entity.parents[tree]
    if (type === 'show') entity.audience = players
    if (type === 'show') this.hasAudiences = true
  }

  isShown(entity, wallet) {
    if (!entity?.isAlive || !this.hasAudiences) return entity?.isAlive ?? false
    const line = new Set([entity])
    for (const { parents } of line) for (const parent of Object.values(parents)) if (parent) line.add(parent)
    return [...line].every(({ isAlive, audience }) => isAlive && (audience?.includes(wallet) ?? true))
  }

  /** By id, each entity that a player is shown: its text, its parents, and which other components it has. */
  shownTo(wallet) {
    const shown = this.living.filter((entity) => this.isShown(entity, wallet))
    return new Map(shown.map((entity) => [entity.id, valuesOf(entity)]))
  }

  /** Why the kernel has to refuse this input of a player who has the scene, if it has to. */
  reasonAgainst({ type, entity: id, button, value }, wallet, place) {
    if (id === ROOT) return undefined
    const entity = this.withId(id)
    if (!this.isShown(entity, wallet)) return /is shown no entity/
    if (type === 'text') return entity.kind === 'field' ? undefined : /has no UiInput/
    if (type === 'choice' && entity.kind !== 'menu') return /has no UiDropdown/
    if (type === 'choice') return value < MENU_OPTIONS ? undefined : /has no option/
    if (!['button', 'bell'].includes(entity.kind) || button !== POINTER) return /does not listen/
    return place === 'near' || 'ui' in entity.parents ? undefined : /past its maxDistance/
  }

  /** Whether `onInput` and a callback of the SDK have to hear of an input that was taken. */
  listenersOf({ entity, button, state }) {
    const isHeard = state !== UP || this.withId(entity)?.kind !== 'bell'
    return { onInput: isHeard, callback: isHeard && button !== JUMP }
  }
}

function valuesOf({ kind, text, parents }) {
  return {
    ...COMPONENTS_OF_KIND[kind],
    ...(text !== undefined && { 'core::TextShape': text }),
    ...('world' in parents && { 'core::Transform': parents.world?.id ?? ROOT }),
    ...('ui' in parents && { 'core::UiTransform': parents.ui?.id ?? ROOT }),
  }
}
