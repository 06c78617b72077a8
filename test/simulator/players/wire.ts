// Guarantee 11: what the bytes that are sent to a player may hold.
import assert from 'node:assert/strict'
import { ToPlayer } from '../../../dist/proto/generated/scenelink/player.js'

export const SCENE = 'table'
const FIRST_SCENE_NUMBER = 512
const [PUT, APPEND] = [1, 4]
/** Each text of an entity is unique. What players type, and the scene's code and custom component, have the other mark. */
const LABEL = /label \d+\./g
const PRIVATE = 'private: '

/** The type and entity of each ADR-117 message. */
function* messagesIn(data) {
  const bytes = Buffer.from(data)
  for (let at = 0; at < bytes.length; at += bytes.readUInt32LE(at))
    yield { type: bytes.readUInt32LE(at + 4), entity: bytes.readUInt32LE(at + 8) }
}

/**
 * `shown` is what the player is shown now, by id. A message that takes something away may also name one of the ids in
 * `known`. Returns whether the frame answers a pull.
 */
export function checkFrame(frame, shown, known) {
  const text = Buffer.from(frame).toString('latin1')
  assert.ok(!text.includes(PRIVATE), 'a player was sent typed text, a custom component or code')
  for (const [label] of text.matchAll(LABEL)) {
    const isShown = [...shown.values()].some((values) => values['core::TextShape'] === label)
    assert.ok(isShown, `a player was sent the hidden value "${label}"`)
  }

  const { reply } = ToPlayer.decode(frame)
  if (reply?.$case !== 'pull') return false
  for (const { data } of reply.pull.updates.filter(({ scene }) => scene === SCENE)) {
    for (const { type, entity } of messagesIn(data)) {
      const isWithdrawal = type !== PUT && type !== APPEND && known.has(entity)
      const isAllowed = (entity & 0xffff) < FIRST_SCENE_NUMBER || shown.has(entity) || isWithdrawal
      assert.ok(isAllowed, `a player was sent a message of type ${type} for the hidden entity ${entity}`)
    }
  }
  return true
}

/** A renderer's dump of the scene, in the form of the model's `shownTo`. */
export function summaryOf(dump) {
  const summarize = ([name, value]) => [name, value.text ?? value.parent ?? true]
  const entities = Object.entries(dump).filter(([id]) => (Number(id) & 0xffff) >= FIRST_SCENE_NUMBER)
  return new Map(
    entities.map(([id, values]) => [Number(id), Object.fromEntries(Object.entries(values).map(summarize))]),
  )
}
