import { scene } from '../worlds.js'

/** `ui(parent, transform)` adds an entity after its siblings, with lengths in pixels unless a unit is given. */
const UI = `
  const lastChild = new Map()
  function ui(parent, transform = {}, components = {}) {
    const entity = engine.addEntity()
    const units = Object.fromEntries(Object.keys(transform).map((name) => [name + 'Unit', 1]))
    const defaults = ecs.UiTransform.schema.create()
    ecs.UiTransform.create(entity, { ...defaults, ...units, parent, rightOf: lastChild.get(parent) ?? 0, ...transform })
    lastChild.set(parent, entity)
    for (const [name, value] of Object.entries(components)) ecs[name].create(entity, value)
    return entity
  }
  const label = (parent, value, transform) => ui(parent, transform, { UiText: { value, fontSize: 14 } })
  function button(parent, value, run) {
    const entity = label(parent, value, { width: 80, height: 30 })
    ecs.pointerEventsSystem.onPointerDown({ entity, opts: { button: 0 } }, () => run(actingPlayer()))
    return entity
  }`

/** A scene on one parcel, or with `null` a portable one, that can build a UI without React. */
export function uiScene(name: string, source: string, parcel: string | null = '0,0') {
  return scene(name, `${UI}\n${source}`, parcel ? { base: parcel, parcels: [parcel] } : {})
}
