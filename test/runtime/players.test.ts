// @module-tag slow
// From a Pulse server's messages to the player entities of a stock engine. A scripted server plays the faults.
import { connectPlayer, createIdentity, createPulseServer, createVirtualClock } from 'scenelink/pulse'
import { connectRenderer } from 'scenelink/renderer'
import { describe, expect, onTestFinished, test } from 'vitest'
import transcripts from '../pulse/recordings/pulse-transcripts.json'
import { near } from '../pulse/stage.js'
import { actor, cast, steer } from '../sharing/cast.js'
import { INSIDE, OUTSIDE, scriptedPulse, wallet } from './scripted-pulse.js'

const GUEST = `0x${'0'.repeat(40)}`
const [A, B, C] = [1, 2, 3].map(wallet)
const id = (number, version) => number + version * 2 ** 16

const plaza = (name = 'plaza', more = {}) => actor(name, { base: '0,0', ...more })

const component = (name) => `engine.getComponent('core::${name}')`
/** The players other than the local one, as the scene's own engine has them. */
const playersIn = (scene) =>
  scene.read(`[...engine.getEntitiesWith(${component('PlayerIdentityData')}, Transform)]
    .filter(([entity]) => entity !== engine.PlayerEntity)
    .map(([entity, { address }, { position, rotation }]) => ({ entity, address, position, rotation }))`)
const emotesOf = (scene, entity) =>
  scene.read(`[...${component('AvatarEmoteCommand')}.get(${entity})].map(({ emoteUrn, state }) => [emoteUrn, state])`)
const STARTED = 0

async function scripted(scenes = [plaza()]) {
  const all = await cast(scenes)
  return { ...all, ...(await scriptedPulse(all.world)), arrive: () => all.world.step(2) }
}

describe('players', () => {
  test('an old delta for one who has left brings back no avatar, holds no slot and asks for no resync', async () => {
    const { world, plaza, sent, join, leave, move, arrive } = await scripted()
    join(A, 3)
    await arrive()
    leave(3)
    move(3, { baselineSeq: 5, newSeq: 6, positionX: 9 })
    await world.step(60)
    expect([world.scene('avatars').entities(), await playersIn(plaza)]).toEqual([[], []])
    expect(sent).toEqual(['sceneListenerHandshake'])

    join(B, 4)
    await arrive()
    expect(await playersIn(plaza)).toMatchObject([{ entity: id(32, 1), address: B }])
  })

  test('a wallet that joins twice is one avatar, which follows the later connection', async () => {
    const { world, plaza, join, leave, move, arrive } = await scripted()
    join(A, 3)
    await arrive()
    join(A, 7)
    await arrive()
    leave(3)
    move(7, { positionX: 255 })
    await arrive()
    expect(world.scene('avatars').entities()).toHaveLength(1)
    expect(await playersIn(plaza)).toMatchObject([{ entity: 32, address: A, position: { x: 16 } }])
  })

  test("one who takes another's subject id and slot within a tick is a new entity, with nothing of the first", async () => {
    const { plaza, say, join, leave, arrive } = await scripted()
    await plaza.run(`my.mirror = await requestEntities({ scene: 'avatars' })
      const address = (entity) => my.mirror.getComponent(${component('PlayerIdentityData')}).get(entity).address
      my.mirror.onEnter((entity) => seen.push(['enter', address(entity)]))
      my.mirror.onLeave((entity) => seen.push(['leave', address(entity)]))`)
    join(A, 3, { ...INSIDE, positionX: 255, rotationY: 32 })
    say('emoteStarted', { subjectId: 3, emoteId: 'dance' })
    await arrive()
    expect(await emotesOf(plaza, 32)).toEqual([['dance', STARTED]])

    leave(3)
    join(B, 3)
    await arrive()
    expect(await playersIn(plaza)).toEqual([
      { entity: id(32, 1), address: B, position: near({ x: 8, y: 0, z: 8 }), rotation: { x: 0, y: 0, z: 0, w: 1 } },
    ])
    expect(await emotesOf(plaza, id(32, 1))).toEqual([])
    expect(await plaza.read('seen')).toEqual([
      ['enter', A],
      ['leave', A],
      ['enter', B],
    ])
  })

  test("a freed slot is never handed to one of the scene's own entities", async () => {
    const { world, plaza, join, leave, arrive } = await scripted()
    join(A, 3)
    await arrive()
    leave(3)
    await arrive()
    await plaza.run(`engine.addSystem(() => {
      if (my.last) engine.removeEntity(my.last)
      my.last = seen.length < 100 && engine.addEntity()
      if (my.last) seen.push(my.last & 0xffff), Transform.create(my.last)
    })`)
    await world.step(50)
    join(B, 4)
    await world.step(55)
    const numbers = await plaza.read('seen')
    expect([numbers.length, Math.min(...numbers)]).toEqual([100, 512])
    expect(await playersIn(plaza)).toMatchObject([
      { entity: id(32, 1), address: B, position: near({ x: 8, y: 0, z: 8 }) },
    ])
  })

  test('1,000 who come and go outside the scene leave no slot in use', async () => {
    const { world, plaza, join, leave, arrive } = await scripted()
    for (let first = 100; first < 1100; first += 250) {
      const subjects = Array.from({ length: 250 }, (_, index) => first + index)
      for (const subject of subjects) join(wallet(subject), subject, OUTSIDE)
      await world.step()
      subjects.forEach(leave)
    }
    join(C, 3)
    await arrive()
    const [only, ...others] = await playersIn(plaza)
    expect([only.address, only.entity & 0xffff, others]).toEqual([C, 32, []])
  })

  test.each(['a', 'b', 'c'])('when the watcher %s unloads, the other two still see a player leave', async (name) => {
    const { world, join, leave, arrive, ...scenes } = await scripted(['a', 'b', 'c'].map((it) => plaza(it)))
    const others = ['a', 'b', 'c'].filter((it) => it !== name)
    const counts = () => Promise.all(others.map(async (it) => (await playersIn(scenes[it])).length))
    join(A, 3)
    await arrive()
    expect(await counts()).toEqual([1, 1])
    await world.scene(name).unload()
    leave(3)
    await arrive()
    expect(await counts()).toEqual([0, 0])
  })

  test('a scene that loads later sees one start of a running dance, and nothing of a finished wave', async () => {
    const { world } = await cast([])
    const [dancer, waver] = [await world.join(), await world.join()]
    dancer.emote('dance')
    waver.emote('wave', { durationMs: 200 })
    await world.step(30)

    const late = steer(world, (await world.load(plaza())).name)
    await world.step(30)
    const entityOf = Object.fromEntries((await playersIn(late)).map(({ address, entity }) => [address, entity]))
    expect(await emotesOf(late, entityOf[dancer.address])).toEqual([['dance', STARTED]])
    expect(await emotesOf(late, entityOf[waver.address])).toEqual([])
  })

  test('a dancer who drops and reconnects is seen dancing, with no new trigger', async () => {
    const { world, plaza: scene } = await cast([plaza()])
    const clock = createVirtualClock()
    const identity = createIdentity({ clock })
    const server = createPulseServer({ clock, listeners: [identity.address] })
    onTestFinished(() => server.close())
    let drop: () => void
    function dial(events) {
      const connection = server.dial(events)
      drop = () => {
        connection.close(0)
        events.onClose(0)
      }
      return connection
    }
    const dancer = connectPlayer({ dial, clock, position: { x: 8, y: 0, z: 8 } })
    void world.kernel.joinPulse({ server: server.dial, identity })
    const until = (isSo) =>
      world.until(async () => {
        clock.advance(50)
        return isSo((await playersIn(scene))[0]?.entity)
      })
    const dances = async (entity) => entity && (await emotesOf(scene, entity)).length > 0 && entity

    dancer.emote('dance')
    expect(await until(dances)).toBe(32)
    drop()
    await until(async (entity) => entity !== 32 && dances(entity))
    await world.step(10)
    expect(await emotesOf(scene, id(32, 1))).toEqual([['dance', STARTED]])
  })

  test('past 224, those inside the scene come first, and a mirror has them all', async () => {
    const { plaza, join, move, leave, arrive } = await scripted()
    const addresses = async () => (await playersIn(plaza)).map(({ address }) => address)
    for (let subject = 100; subject < 400; subject++) join(wallet(subject), subject, OUTSIDE)
    await arrive()
    const numbers = (await playersIn(plaza)).map(({ entity }) => entity)
    expect([numbers.length, Math.min(...numbers), Math.max(...numbers)]).toEqual([224, 32, 255])
    expect(await addresses()).not.toContain(wallet(399))

    join(A, 3)
    move(399, INSIDE)
    await arrive()
    expect(await addresses()).toEqual(expect.arrayContaining([A, wallet(399)]))
    expect(await addresses()).toHaveLength(224)
    const mirrored = `[...(await requestEntities({ scene: 'avatars' })).getEntitiesWith(Transform)].length`
    expect(await plaza.read(mirrored)).toBe(301)

    for (let subject = 100; subject < 300; subject++) leave(subject)
    await arrive()
    expect(new Set(await addresses()).size).toBe(101)
  })

  test('~system/Players agrees with the entities', async () => {
    const { plaza, join, arrive } = await scripted()
    join(A, 3)
    join(B, 4, OUTSIDE)
    await arrive()
    const ask = (call) => plaza.read(`require('~system/Players').${call}`)
    expect((await ask('getConnectedPlayers({})')).players.map(({ userId }) => userId)).toEqual([GUEST, A, B])
    expect((await ask('getPlayersInScene({})')).players.map(({ userId }) => userId)).toEqual([GUEST, A])
    expect(await ask(`getPlayerData({ userId: '${B.toUpperCase()}' })`)).toMatchObject({ data: { userId: B } })
    expect(await ask(`getPlayerData({ userId: '${C}' })`)).toEqual({})
  })

  test('a scene can do without them', async () => {
    const { plaza: scene, join, arrive } = await scripted([plaza('plaza', { scenelink: { players: false } })])
    join(A, 3)
    await arrive()
    expect(await playersIn(scene)).toEqual([])
  })

  test('PlayerEntity is a guest, except while a renderer names a player', async () => {
    const { world, plaza, join, arrive } = await scripted()
    const local = () => plaza.read(`[${component('PlayerIdentityData')}.get(1).address, Transform.get(1).position]`)
    join(A, 3)
    await arrive()
    expect(await local()).toEqual([GUEST, { x: 0, y: 0, z: 0 }])

    const renderer = await connectRenderer(world.kernel, { player: A })
    await renderer.pull()
    await arrive()
    expect([await local(), await playersIn(plaza)]).toEqual([[A, near({ x: 8, y: 0, z: 8 })], []])

    renderer.close()
    await world.settle()
    expect([await local(), await playersIn(plaza)]).toMatchObject([[GUEST, { x: 0 }], [{ address: A }]])
  })
})

describe('frames', () => {
  test("a scene reads a player in its own frame, and the renderer in the world's", async () => {
    const { world, far, portable } = await cast([actor('far', { base: '10,-5' }), 'portable'])
    const position = { x: 168, y: 0, z: -72 }
    const player = await world.join({ position })
    await world.settle()
    expect(await playersIn(far)).toMatchObject([{ position: near({ x: 8, y: 0, z: 8 }) }])
    expect(await playersIn(portable)).toMatchObject([{ position: near(position) }])
    expect(world.renderer.scene('avatars').get(player.entity, 'core::Transform').position).toEqual(near(position))
  })

  test("a yaw of 90°, in bytes recorded from Decentraland's server, is a quarter turn about y", async () => {
    const { plaza, replay, arrive } = await scripted()
    const { steps } = transcripts.scenarios.find(({ name }) => name === 'movement-deltas')
    const heard = steps.filter(({ client, dir, decoded }) => client === 'A' && dir === 's2c' && !decoded.handshake)
    // Of the 127 steps in a turn, 32 is the nearest to 90°.
    const turn = heard.findIndex(({ decoded }) => decoded.playerStateDelta?.rotationY === 32)
    for (const { hex } of heard.slice(0, turn + 1)) replay(hex)
    await arrive()
    const half = expect.closeTo(Math.SQRT1_2, 2)
    expect(await playersIn(plaza)).toMatchObject([
      { address: transcripts.wallets.b, rotation: { x: 0, y: half, z: 0, w: half } },
    ])
  })

  test("the indexes that Decentraland's server gives to far parcels lead to the scenes there", async () => {
    const indexes = { '-150,-150': 638, '0,0': 48488, '163,158': 98895 }
    const parcels = Object.keys(indexes)
    const { join, arrive, ...scenes } = await scripted(parcels.map((base) => actor(base, { base })))
    for (const [n, base] of parcels.entries()) join(wallet(n), n, { ...INSIDE, parcelIndex: indexes[base] })
    await arrive()
    for (const [n, base] of parcels.entries()) {
      const here = (await playersIn(scenes[base])).filter(({ position: { x, z } }) => Math.hypot(x - 8, z - 8) < 0.1)
      expect(here).toMatchObject([{ address: wallet(n) }])
    }
  })
})
