import { NO_BYTES } from '../../crdt/bytes.js'
import { FIELD, type Layout, readFields, readMessage } from '../explorer/frames.js'

interface Listed {
  name: string
  loaded: boolean
}

interface Update {
  scene: string
  reset: boolean
  data: Uint8Array
  patches: Uint8Array
}

export interface Action {
  name: string
  json: string
}

/** What a thin scene needs of renderer.proto's `PullResponse`. */
export interface Pull {
  scenes: Listed[]
  updates: Update[]
  actions: Action[]
}

const LISTED: Layout<Listed> = { name: [2, FIELD.string, ''], loaded: [5, FIELD.bool, false] }
const UPDATE: Layout<Update> = {
  scene: [1, FIELD.string, ''],
  reset: [2, FIELD.bool, false],
  data: [3, FIELD.bytes, NO_BYTES],
  patches: [5, FIELD.bytes, NO_BYTES],
}
const ACTION: Layout<Action> = { name: [2, FIELD.string, ''], json: [3, FIELD.string, '{}'] }

export function readPull(bytes: Uint8Array): Pull {
  const pull: Pull = { scenes: [], updates: [], actions: [] }
  readFields(bytes, {
    1: (pbf) => pull.scenes.push(readMessage(pbf.readBytes(), LISTED)),
    2: (pbf) => pull.updates.push(readMessage(pbf.readBytes(), UPDATE)),
    4: (pbf) => pull.actions.push(readMessage(pbf.readBytes(), ACTION)),
  })
  return pull
}
