import { sessionOf, sharedText } from 'scenelink/scene/text'
import { expect, test } from 'vitest'
import { limitsWith } from '../../dist/kernel/limits.js'
import { readDefinition } from '../../dist/kernel/loading/definition.js'
import { room, talking } from './room.js'

const BOARD = room(`import { sharedText } from 'scenelink/scene/text'
  const text = sharedText(shareEntities({ components: [], texts: ['board'], with: ['@players'], needs: { write: 'edit' } }), 'board')
  export const read = () => text.toString()`)

test('a player with the role edits, and one without it reads', async () => {
  const { world, players } = await talking(BOARD, 2)
  const texts = []
  for (const { player } of players)
    texts.push(sharedText(await player.requestEntities({ scene: 'room', components: [], mode: 'write' }), 'board'))
  await world.until(() => texts.every((text) => sessionOf(text).isSynced))
  texts[0].insert(0, 'agenda')
  texts[1].insert(0, 'graffiti')
  await world.step(40)

  expect(texts.map((text) => sessionOf(text).canEdit)).toEqual([true, false])
  expect([await world.scene('room').call('read'), ...texts.map(String)]).toEqual(Array(3).fill('agenda'))
  expect(players[1].offer.texts).toEqual(['board'])
})

test('only a scene that imports texts bundles Yjs', async () => {
  const hasYjs = async (source) =>
    JSON.stringify(await readDefinition(source, { limits: limitsWith(), claim() {} })).includes(
      'Yjs was already imported',
    )
  expect([await hasYjs(room('onChat(() => {})')), await hasYjs(BOARD)]).toEqual([false, true])
})
