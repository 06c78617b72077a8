import { expect, test } from 'vitest'
import { at, createStage, hubStage } from '../stage.js'

const parcel = (x, z) => ({ minX: x, minZ: z, maxX: x, maxZ: z })
const inParcel = (x, z) => at(x * 16 + 8, z * 16 + 8)

test('a listener sees its whole realm, corner to corner, and is not seen', () => {
  const { join, watch } = createStage()
  const island = watch()
  const players = [inParcel(-150, -150), inParcel(0, 0), inParcel(163, 158)].map((position) => join(position))
  join(at(1, 1), { realm: 'other' })

  const parcels = [...island.subjects.values()].map(({ state: { position } }) => [position.x >> 4, position.z >> 4])
  expect(parcels).toEqual([
    [-150, -150],
    [0, 0],
    [163, 158],
  ])
  expect(players.map(({ subjects }) => subjects.size)).toEqual([0, 0, 0])
})

test('a listener follows its parcels within a tick, however often they change', () => {
  const { join, watch, clock } = createStage()
  const [a, b] = [join(inParcel(10, -5)), join(inParcel(11, -5))]
  const island = watch({ parcels: [parcel(10, -5), parcel(900, 900)] })

  for (let x = 100; x >= 11; x--) island.setParcels([parcel(x, -5)])
  clock.advance(50)
  b.move({ position: inParcel(12, -5) })
  clock.advance(50)

  expect(island.log).toEqual([
    ['join', a.address],
    ['join', b.address],
    ['leave', a.address],
    ['leave', b.address],
  ])
})

test('a listener has no budget', () => {
  const { join, watch, clock, server } = createStage({ observerBudget: 1 })
  const players = [0, 1, 2].map((index) => join(at(index * 500, 0)))
  watch()

  for (const [index, player] of players.entries()) player.move({ position: at(index * 500, 1) })
  clock.advance(50)

  expect(server.counters.deltasSent).toBe(3)
})

function listenRaw({ connectRaw, listener, clock }, aoi) {
  const raw = connectRaw()
  raw.send('sceneListenerHandshake', { authChain: listener.signHandshake(), aoi })
  clock.advance(50)
  return raw
}

test('one connection watches several realms, each with its own parcels', () => {
  const stage = createStage()
  for (const realm of ['a', 'b', 'c']) for (const x of [0, 1]) stage.join(inParcel(x, 0), { realm })

  const raw = listenRaw(stage, [
    { realm: 'a', parcelRects: [parcel(0, 0)] },
    { realm: 'b', parcelRects: [parcel(1, 0)] },
  ])
  raw.send('teleport', { parcelIndex: 48488, realm: 'a' })
  stage.clock.advance(50)

  expect(raw.all('playerJoined').map(({ realm, state }) => [realm, state.subjectId])).toEqual([
    ['a', 0],
    ['b', 3],
  ])
})

test.each([
  [[{ realm: 'a', parcelRects: [{ minX: 0, minZ: 0, maxX: 10, maxZ: 0 }] }], /10 parcels, not 11/],
  [[{ realm: 'a', parcelRects: [{ minX: 1, minZ: 0, maxX: 0, maxZ: 0 }] }], /not a rectangle/],
  [[{ realm: 'a', parcelRects: [parcel(166, 0)] }], /not a rectangle/],
  [[{ realm: '' }], /realm/],
  [Array(17).fill({ realm: 'a' }), /16 realms, not 17/],
])('an invalid area is refused, at the handshake and later (%#)', (aoi, error) => {
  const stage = createStage({ maxListenerParcels: 10 })
  const atOnce = listenRaw(stage, aoi)
  const later = listenRaw(stage, [])

  later.send('sceneListenerUpdate', { aoi })
  stage.clock.advance(0)

  expect(atOnce.all('handshake')[0].error).toMatch(error)
  expect([later.all('handshake')[0].success, atOnce.reason, later.reason]).toEqual([true, 15, 15])
})

test('a wallet that is not on the list is refused, with the fix', async () => {
  const { watch } = createStage({ listeners: [] })

  await expect(watch().ready).rejects.toThrow(/0x\w{40} is not a scene listener here\. Add it to/)
})

const LISTENER_HANDSHAKE_TAG = 0x42

/** As the real Pulse, which says nothing to a listener. */
function deafToListeners(dial) {
  return (events) => {
    const connection = dial(events)
    const send = (bytes, reliable) => bytes[0] !== LISTENER_HANDSHAKE_TAG && connection.send(bytes, reliable)
    return { ...connection, send }
  }
}

test.each([
  ['refuses', (dial) => dial],
  ['ignores', deafToListeners],
])('where the server %s listeners, the island is watched as a player', async (_, wrap) => {
  const { join, watch, pass, dial } = hubStage({ listeners: [] })
  const player = join(at(168, -72))
  const status = []

  const island = watch({ dial: wrap(dial), standAt: at(160, -80), onStatus: (text) => status.push(text) })
  await pass(5200)
  await island.ready

  expect([...island.subjects.keys()]).toEqual([player.address])
  expect(status).toEqual([expect.stringContaining('Joining as a player')])
  island.close()
  await pass(50)
  expect(player.log.map(([event]) => event)).toEqual(['join', 'leave'])
})

test('parcels that cannot be sent are refused at the call', () => {
  const island = createStage().watch()

  expect(() => island.setParcels([{ minX: 2, minZ: 0, maxX: 1, maxZ: 0 }])).toThrow(/min first/)
  expect(() => island.setParcels(Array(400).fill(parcel(100, 100)))).toThrow(/Merge them/)
})
