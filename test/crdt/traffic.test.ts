import { readFileSync } from 'node:fs'
import { components } from 'scenelink'
import { expect, test } from 'vitest'
import { EVERYTHING } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import { sharedPath } from '../shared-folder.js'
import { createMirror, createStore, serialized } from './stock.js'

const base64 = (bytes) => Buffer.from(bytes).toString('base64')

function stateOf(rows) {
  const state = {}
  for (const [entity, componentId, bytes] of rows) state[entity] = { ...state[entity], [componentId]: base64(bytes) }
  return state
}

test.for(['bird-field', 'enemy-spawner', 'item-pickup', 'ui-animations'])(
  'the traffic of %s replays to its recorded state',
  (name, context) => {
    const recording = JSON.parse(readFileSync(sharedPath(context, `scenes/traffic/${name}.json`), 'utf8'))
    const { store, commit, faults } = createStore()
    const subscription = new Subscription(store, EVERYTHING)
    const follower = createMirror()
    for (const chunk of [recording.mainCrdt, ...recording.ticks]) {
      commit(Buffer.from(chunk ?? '', 'base64'))
      follower.feed(subscription.pull()?.bytes ?? new Uint8Array())
    }
    const lateJoiner = createMirror()
    lateJoiner.feed(new Subscription(store, EVERYTHING).pull().bytes)

    const asSent = Object.fromEntries(
      Object.entries(recording.finalState).map(([entity, values]) => [
        entity,
        { ...values, ...recording.wireValueWhereDifferent[entity] },
      ]),
    )
    const stored = [...store.cells()]
      .filter(
        ({ entity, componentId }) =>
          store.has(entity, componentId) && !recording.undefinedComponentIds.includes(componentId),
      )
      .map(({ entity, componentId }) => [entity, componentId, store.value(entity, componentId)])
    expect(stateOf(stored)).toEqual(asSent)
    expect(faults).toEqual([])

    for (const mirror of [follower, lateJoiner]) {
      const decoded = Object.values(components).flatMap((component) =>
        [...mirror.getEntitiesWith(component)].map(([entity, value]) => [
          entity,
          component.componentId,
          serialized(component.schema, value),
        ]),
      )
      expect(
        stateOf(decoded.filter(([, componentId]) => !recording.undefinedComponentIds.includes(componentId))),
      ).toEqual(recording.finalState)
    }
  },
)
