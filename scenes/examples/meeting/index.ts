// A meeting room: a board that all write on, a screen, and objects that stay where players have put them.
import { engine, Material, MeshRenderer, TextShape, Transform } from '@dcl/sdk/ecs'
import { Color4 } from '@dcl/sdk/math'
import { onChat, SHARED_SCREEN, sendChat, shareEntities, storage } from 'scenelink/scene'
import { keepText, sharedText } from 'scenelink/scene/text'
import { addProp } from '../props'
import { keepObjects } from './objects'

const HELP = 'Click an object to take it, and press E to put it down or F to throw it away. The crate has new ones.'
const BOARD = { lines: 9, columns: 30 }

function addScreen(): void {
  const screen = engine.addEntity()
  Transform.create(screen, { position: { x: 11.6, y: 2.8, z: 14.8 }, scale: { x: 6.4, y: 3.6, z: 1 } })
  MeshRenderer.setPlane(screen)
  Material.setBasicMaterial(screen, { texture: Material.Texture.Common({ src: SHARED_SCREEN }) })
}

async function addBoard(): Promise<void> {
  const share = shareEntities({ components: [], texts: ['board'], with: ['@players'], needs: { write: 'edit' } })
  const text = sharedText(share, 'board')
  addProp('Box', '#f4f1e8', [4.4, 2.8, 14.9], [6.4, 3.6, 0.1])
  const writing = engine.addEntity()
  Transform.create(writing, { position: { x: 4.4, y: 2.8, z: 14.8 } })

  function show(): void {
    // Explorers read `<` as the start of a tag.
    const lines = text
      .toString()
      .replace(/</g, '‹')
      .match(new RegExp(`.{1,${BOARD.columns}}(?=\\s|$)|.{${BOARD.columns}}`, 'g'))
    const shown = lines?.slice(0, BOARD.lines).join('\n') ?? 'Write here, in the tab Board'
    TextShape.createOrReplace(writing, { text: shown, fontSize: 3.2, textColor: Color4.Black() })
  }
  text.observe(show)
  show()
  await keepText(text, storage)
}

export async function main(): Promise<void> {
  addProp('Box', '#6d5b4b', [8, 0.02, 8], [15.4, 0.04, 15.4])
  addProp('Box', '#36415c', [8, 2.5, 15.1], [15.4, 5, 0.2])
  addScreen()
  onChat(({ player, text }) => {
    if (text === '/help') sendChat(HELP, { to: player })
    return text !== '/help'
  })
  await Promise.all([keepObjects(), addBoard()])
}
