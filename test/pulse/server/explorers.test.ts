// What Decentraland's explorers do and expect, beyond the recordings of its server.
import { components } from 'scenelink'
import { expect, test } from 'vitest'
import { worldOf } from '../../worlds.js'
import { at, CORNER, createStage } from '../stage.js'

test('a handshake that is repeated after 7 s succeeds each time, unless it names another wallet', () => {
  const { clock, joinRaw, newIdentity } = createStage()
  const identity = newIdentity()
  const raw = joinRaw(identity)
  for (const signer of [identity, identity, identity, newIdentity()]) {
    clock.advance(7000)
    raw.send('handshake', { authChain: signer.signHandshake() })
  }
  clock.advance(100)
  expect([raw.all('handshake').map(({ success }) => success), raw.reason]).toEqual([Array(4).fill(true), undefined])
})

test.each([{ signer: 'decentraland-kernel-scene' }, { sceneId: 'bafy' }])(
  'a handshake with the metadata %j is refused',
  (metadata) => {
    const { clock, connectRaw, newIdentity } = createStage()
    const raw = connectRaw()
    raw.send('handshake', { authChain: newIdentity().signHandshake({ metadata: JSON.stringify(metadata) }) })
    clock.advance(100)
    expect(raw.all('handshake')).toEqual([{ success: false, error: expect.stringContaining('a scene has had signed') }])
  },
)

test('the full state of a subject that has stopped is newer than its last delta, and comes once', () => {
  const { clock, joinRaw } = createStage()
  const [observer, subject] = [joinRaw(), joinRaw()]
  subject.send('input', { state: { ...CORNER, positionX: 9 } })
  clock.advance(5000)
  const [delta] = observer.all('playerStateDelta')
  const fulls = observer.all('playerStateFull')
  expect(fulls).toMatchObject([{ sequence: delta.newSeq + 1, state: { positionX: 9 } }])
  expect(fulls[0].serverTick).toBeGreaterThan(delta.serverTick)
})

test("a handshake's profile version is in the join", () => {
  const { clock, joinRaw, connectRaw, newIdentity } = createStage()
  const observer = joinRaw()
  connectRaw().send('handshake', {
    authChain: newIdentity().signHandshake(),
    profileVersion: 7,
    initialState: { state: CORNER, realm: 'main' },
  })
  clock.advance(200)
  expect(observer.all('playerJoined')).toMatchObject([{ profileVersion: 7 }])
})

test('a listener that is refused more than 4,096 parcels says what to change', async () => {
  const { watch, pass } = createStage({ maxListenerParcels: 4096 })
  const said = []
  watch({ parcels: [{ minX: 0, minZ: 0, maxX: 64, maxZ: 64 }], standAt: at(8, 8), onStatus: (text) => said.push(text) })
  await pass(500)
  expect(said).toEqual([expect.stringMatching(/asked for 4225 parcels.*SceneListener:MaxParcels.*Joining as a player/)])
})

test("Pulse's masks reach scenes as the SDK's", async () => {
  const world = await worldOf([])
  const player = await world.join()
  for (const mask of [0, 1]) {
    player.emote(`emote ${mask}`, { mask })
    await world.step(10)
  }
  const commands = [...world.scene('avatars').get(player.entity, components.AvatarEmoteCommand)]
  expect(Object.fromEntries(commands.map(({ emoteUrn, mask }) => [emoteUrn, mask]))).toEqual({
    'emote 0': undefined,
    'emote 1': 0,
  })
})
