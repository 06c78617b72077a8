import { createIdentity } from 'scenelink/pulse'
import { scene, worldOf } from '../worlds.js'

export const HOST_KEY = '11'.repeat(32)
const HOST = createIdentity({ privateKey: HOST_KEY }).address
const IMPORTS = `import { mute, onChat, onUpload, removeUpload, sendChat } from 'scenelink/scene';`

export const room = (source = '', can = ['chat', 'voice', 'screen', 'upload']) =>
  scene('room', IMPORTS + source, {
    base: '0,0',
    parcels: ['0,0'],
    scenelink: { roles: { everyone: { can }, host: { players: [HOST], can: ['kick', 'edit'] } } },
  })

/** A world with this scene, whose first player is its host. Each player has joined its talk. */
export async function talking(source, count = 3, options = {}) {
  const world = await worldOf([source], options)
  const refusals = []
  world.kernel.on('refusedWrite', ({ reason }) => refusals.push(reason))

  async function join(more = {}) {
    const player = await world.join(more)
    return Object.assign(await player.joinTalk('room'), { player, address: player.address })
  }

  /** Steps until a request has ended and its effects have arrived. Gives its result, or why it was refused. */
  async function ask(request) {
    let outcome: { value: unknown } | undefined
    request.then(
      (value) => (outcome = { value }),
      ({ message }) => (outcome = { value: message }),
    )
    await world.until(() => outcome, { maxTicks: 5000 })
    await world.step(4)
    return outcome.value
  }

  const players = [await join({ privateKey: HOST_KEY, presence: { name: 'Hosty' } })]
  while (players.length < count) players.push(await join())
  await world.step(2)
  return { world, players, join, ask, refusals }
}
