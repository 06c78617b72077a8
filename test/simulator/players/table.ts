// The scene that the players play in. It does what it is told, and reports each input that it hears of.
import {
  engine,
  InputAction,
  MeshCollider,
  PointerEventType,
  pointerEventsSystem,
  Schemas,
  TextShape,
  Transform,
  UiDropdown,
  UiDropdownResult,
  UiInput,
  UiInputResult,
  UiTransform,
} from '@dcl/sdk/ecs'
import { actingPlayer, kick, onInput, showTo } from 'scenelink/scene'

const { PET_DOWN, PET_UP } = PointerEventType
const Secret = engine.defineComponent('sim::Secret', { text: Schemas.String })

/** By the key that the simulator knows them by. */
const entities = new Map()
const inputs = []
const callbacks = []
let block = null

function note(list, entity, state, value) {
  list.push({ player: actingPlayer(), entity, state, value })
}

onInput(({ player, entity, state, hit, value }) => {
  if (player !== actingPlayer()) console.log(`onInput has ${player}, and actingPlayer() has ${actingPlayer()}`)
  note(inputs, entity, state, value ?? hit?.meshName)
})

function listen(entity, button, states) {
  const callback = ({ state, hit }) => note(callbacks, entity, state, hit?.meshName)
  if (entity !== engine.RootEntity) MeshCollider.setBox(entity)
  if (states.includes(PET_DOWN)) pointerEventsSystem.onPointerDown({ entity, opts: { button } }, callback)
  if (states.includes(PET_UP)) pointerEventsSystem.onPointerUp({ entity, opts: { button } }, callback)
}
listen(engine.RootEntity, InputAction.IA_PRIMARY, [PET_DOWN, PET_UP])

function watch(entity, component) {
  component.onChange(entity, (result) => result && note(callbacks, entity, undefined, result.value))
}

const KINDS = {
  plain() {},
  button: (entity) => listen(entity, InputAction.IA_POINTER, [PET_DOWN, PET_UP]),
  bell: (entity) => listen(entity, InputAction.IA_POINTER, [PET_DOWN]),
  field(entity) {
    UiInput.create(entity, { placeholder: '', disabled: false })
    watch(entity, UiInputResult)
  },
  menu(entity) {
    UiDropdown.create(entity, { options: ['red', 'green', 'blue'], acceptEmpty: false, disabled: false })
    watch(entity, UiDropdownResult)
  },
}
const TREES = { world: Transform, ui: UiTransform }

const OPS = {
  create(_none, { key, kind }) {
    const entity = engine.addEntity()
    entities.set(key, entity)
    Secret.create(entity, { text: 'private: a custom component' })
    KINDS[kind](entity)
  },
  remove: (entity) => engine.removeEntity(entity),
  label: (entity, { text }) => TextShape.createOrReplace(entity, { text }),
  unlabel: (entity) => TextShape.deleteFrom(entity),
  adopt: (entity, { tree, parent }) => TREES[tree].createOrReplace(entity, { parent: entities.get(parent) ?? 0 }),
  detach: (entity, { tree }) => TREES[tree].deleteFrom(entity),
  show: (entity, { players }) => showTo(entity, players),
  kick: (_none, { player }) => kick(player, 'on purpose'),
  block() {
    block = {}
  },
  resume() {
    block.resume?.()
    block = null
  },
}

export async function onUpdate() {
  if (block) await new Promise((resume) => Object.assign(block, { resume }))
}

/** Carries out the orders, and returns the id of the entity of each. */
export function act(ops) {
  return ops.map((op) => {
    OPS[op.type](entities.get(op.key), op)
    return entities.get(op.key)
  })
}

export function report() {
  return { inputs: inputs.splice(0), callbacks: callbacks.splice(0) }
}
