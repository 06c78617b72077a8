import { crc32, deflateSync } from 'node:zlib'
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

/** A PNG of one colour. Its header claims `side`, whatever it holds. */
export function picture(colour = [255, 0, 255], side = 1) {
  function chunk(type, data) {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)])
    bytes.writeUInt32BE(data.length)
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4)
    return bytes
  }
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0])
  for (const at of [0, 4]) header.writeUInt32BE(side, at)
  const chunks = [
    chunk('IHDR', header),
    chunk('IDAT', deflateSync(Buffer.from([0, ...colour]))),
    chunk('IEND', Buffer.alloc(0)),
  ]
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...chunks])
}
