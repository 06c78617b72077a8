// What bundles of older SDKs rely on. The release's tests run real ones.
import { expect, test } from 'vitest'
import { worldOf } from '../worlds.js'
import { probe } from './probe.js'

const PARCEL = { base: '0,0', parcels: ['0,0'] }
const GUEST = `0x${'0'.repeat(40)}`

const listening = (...ids) => ({
  name: 'old',
  ...PARCEL,
  bundle: `const api = require('~system/EngineApi')
    for (const eventId of ${JSON.stringify(ids)}) api.subscribe({ eventId })
    exports.onUpdate = async () => {
      await api.crdtSendToRenderer({ data: new Uint8Array() })
      for (const { generic } of (await api.sendBatch({ actions: [] })).events)
        console.log(generic.eventId, ...Object.values(JSON.parse(generic.eventData)))
    }`,
})

test('the observables tell of a player who connects, walks in and disconnects', async () => {
  const world = await worldOf([
    listening('sceneStart', 'playerConnected', 'playerDisconnected', 'onEnterScene', 'onLeaveScene'),
  ])
  await world.step()
  const ada = await world.join({ position: { x: 24, y: 0, z: 8 } })
  await world.settle()
  ada.teleport({ x: 8, y: 0, z: 8 })
  await world.settle()
  ada.leave()
  await world.settle()

  const ofAda = ['playerConnected', 'onEnterScene', 'onLeaveScene', 'playerDisconnected'].map(
    (id) => `${id} ${ada.address}`,
  )
  expect(world.scene('old').logs).toEqual([`onEnterScene ${GUEST}`, 'sceneStart', ...ofAda])
})

test("they tell of the local player's emotes and profile, and an event that never comes is a warning", async () => {
  const world = await worldOf([listening('playerExpression', 'profileChanged', 'videoEvent')])
  const ada = await world.join()
  await world.playAs(ada)
  await world.settle()
  ada.emote('wave')
  await world.settle()
  ada.announceProfile(2)
  await world.settle()

  expect(world.scene('old').logs).toEqual([
    expect.stringContaining('"videoEvent" is never sent'),
    'playerExpression wave',
    `profileChanged ${ada.address} 2`,
  ])
})

test("getPlayerData has the version of a player's profile", async () => {
  const { world, run, read } = await probe({}, PARCEL)
  await run(`my.update = () => system('EngineApi').crdtSendToRenderer({})`)
  const ada = await world.join()
  ada.announceProfile(3)
  await world.settle()

  expect(await read(`system('Players').getPlayerData({ userId: '${ada.address}' })`)).toMatchObject({
    data: { version: 3 },
  })
})
