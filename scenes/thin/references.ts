import Pbf from 'pbf'
import { parentIn, reframed, TRANSFORM_ID } from '../../crdt/transform.js'
import * as id from './component-ids.js'

const ENTITY = 0
const VARINT = 0
const LENGTH_DELIMITED = 2

/** By field number: the fields of a message that hold an entity id, and those that hold a message with one. */
type Fields = { readonly [field: number]: Fields | typeof ENTITY }

const TEXTURE: Fields = { 3: { 1: ENTITY } }
const MATERIAL: Fields = { 1: { 1: TEXTURE, 5: TEXTURE }, 2: { 1: TEXTURE, 4: TEXTURE, 5: TEXTURE, 6: TEXTURE } }

const REFERENCES: Record<number, Fields> = {
  [id.MATERIAL]: MATERIAL,
  [id.UI_TRANSFORM]: { 1: ENTITY, 2: ENTITY },
  [id.UI_BACKGROUND]: { 2: TEXTURE },
  [id.RAYCAST]: { 10: ENTITY },
  [id.MAIN_CAMERA]: { 1: ENTITY },
  [id.VIRTUAL_CAMERA]: { 2: ENTITY },
  [id.LIGHT_SOURCE]: { 6: TEXTURE },
  [id.BILLBOARD]: { 2: ENTITY },
  [id.MAP_PIN]: { 2: TEXTURE },
  [id.GLTF_NODE_MODIFIERS]: { 1: { 3: MATERIAL } },
  [id.TOUCH_SCREEN_CONTROLS]: { 1: { 3: TEXTURE } },
}

type Translate = (entity: number) => number

/** A core component's value with each entity id in it translated. Throws for a value that is not protobuf. */
export function withReferences(componentId: number, value: Uint8Array, translate: Translate): Uint8Array {
  if (componentId === TRANSFORM_ID) return reframed(value, translate(parentIn(value)))
  const fields = REFERENCES[componentId]
  return fields ? rewrite(value, fields, translate) : value
}

/** Copies all other fields byte for byte, so that those of a later protocol pass too. */
function rewrite(message: Uint8Array, fields: Fields, translate: Translate): Uint8Array {
  const from = new Pbf(message)
  const to = new Pbf()
  while (from.pos < message.length) {
    const start = from.pos
    const tag = from.readVarint()
    const [field, wireType] = [tag >> 3, tag & 7]
    const inner = fields[field]
    if (inner === ENTITY && wireType === VARINT) {
      to.writeVarintField(field, translate(from.readVarint(true) >>> 0))
    } else if (inner && wireType === LENGTH_DELIMITED) {
      to.writeBytesField(field, rewrite(from.readBytes(), inner, translate))
    } else {
      from.skip(tag)
      const bytes = message.subarray(start, from.pos)
      to.realloc(bytes.length)
      to.buf.set(bytes, to.pos)
      to.pos += bytes.length
    }
  }
  return to.finish()
}
