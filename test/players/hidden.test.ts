import { components } from 'scenelink/testing'
import { expect, test, vi } from 'vitest'
import { Audiences } from '../../dist/kernel/world/visitors/audiences.js'
import { seededRandom } from '../../platform/random.js'
import { folderOf } from '../command.js'
import { scene, worldOf } from '../worlds.js'
import { playerAt } from './sockets.js'

const { TextShape, Transform, UiText } = components

/** Each value that the scene writes is a text that it never writes again, so a search for it finds only that value. */
const TREES = `
  const CODE = 'the-code-of-the-scene'
  const Private = engine.defineComponent('test::Private', { text: Schemas.String })
  shareEntities({ components: [Private] })
  const all = new Map()
  const isUi = (name) => name % 2 === 1
  export function apply({ name, text, parent, audience, remove }) {
    if (remove) return void (engine.removeEntity(all.get(name)), all.delete(name))
    if (!all.has(name)) all.set(name, engine.addEntity())
    const entity = all.get(name)
    Private.createOrReplace(entity, { text: 'a-custom-component' })
    if (text) (isUi(name) ? ecs.UiText : ecs.TextShape).createOrReplace(entity, { value: text, text })
    if (parent !== undefined)
      (isUi(name) ? ecs.UiTransform : Transform).createOrReplace(entity, { parent: all.get(parent) ?? 0 })
    if (audience !== undefined) showTo(entity, audience)
    return CODE.length
  }
`

/** Plays at random, and returns the texts found in a player's bytes that were never shown to them, and the count of the others. */
async function searchForLeaks({ rounds, checksState }) {
  const random = seededRandom(7)
  const pick = (some) => some[Math.floor(random() * some.length)]
  const world = await worldOf([scene('trees', TREES)])
  const port = await world.kernel.listenForPlayers({ port: 0 })
  const players = [await playerAt(port), await playerAt(port), await playerAt(port)]
  const wallets = players.map(({ address }) => address)
  const allowed = players.map(() => new Set())
  const written = ['the-code-of-the-scene', 'a-custom-component']
  let nodes = new Map()
  const isShown = (node, wallet) =>
    !node || ((node.audience?.includes(wallet) ?? true) && isShown(nodes.get(node.parent), wallet))

  for (let round = 0; round < rounds; round++) {
    if (round % 40 === 39) {
      await world.scene('trees').reload()
      nodes = new Map()
    }
    for (let count = 0; count < 3; count++) {
      const name = Math.floor(random() * 12)
      const isLeaf = nodes.has(name) && ![...nodes.values()].some(({ parent }) => parent === name)
      const change = { name, remove: isLeaf && random() < 0.2 }
      if (!nodes.has(name) || random() < 0.6) change.text = written[written.push(`<text ${written.length}>`) - 1]
      if (random() < 0.4)
        change.parent = pick([null, ...[...nodes.keys()].filter((it) => it < name && it % 2 === name % 2)])
      if (random() < 0.4) change.audience = random() < 0.3 ? null : wallets.filter(() => random() < 0.5)
      await world.scene('trees').call('apply', change)
      if (change.remove) nodes.delete(name)
      else nodes.set(name, { ...nodes.get(name), ...change })
    }
    await world.step()

    for (const [index, player] of players.entries()) {
      if (random() < 0.3) continue
      const shown = [...nodes.values()].filter((node) => isShown(node, player.address)).map(({ text }) => text)
      for (const text of shown) allowed[index].add(text)
      await (random() < 0.1 ? player.reconnect() : player.stub.update(0))
      const view = player.stub.scene('trees')
      const held = [...view.getEntitiesWith(TextShape), ...view.getEntitiesWith(UiText)].map(
        ([, it]) => it.text ?? it.value,
      )
      if (checksState) expect([held.toSorted(), view.entities().length]).toEqual([shown.toSorted(), shown.length])
    }
  }
  const found = players.map(({ received }) => received()).map((bytes) => written.filter((text) => bytes.includes(text)))
  const leaks = found.flatMap((texts, index) => texts.filter((text) => !allowed[index].has(text)))
  return { leaks, rightlySent: found.flat().length - leaks.length }
}

test('no byte sent to a player holds what was hidden from them, through reconnects, new parents, reloads and new audiences', async () => {
  const { leaks, rightlySent } = await searchForLeaks({ rounds: 150, checksState: true })

  expect(leaks).toEqual([])
  expect(rightlySent).toBeGreaterThan(100)
})

test('the same search finds leaks when the filter is taken out', async () => {
  vi.spyOn(Audiences.prototype, 'includes').mockReturnValue(true)

  expect((await searchForLeaks({ rounds: 30, checksState: false })).leaks.length).toBeGreaterThan(10)
})

const HAND = `
  const [hand, card] = [engine.addEntity(), engine.addEntity()]
  Transform.create(hand, { position: { x: 8, y: 1, z: 8 } })
  Transform.create(card, { parent: hand })
  ecs.MeshCollider.setBox(card)
  ecs.pointerEventsSystem.onPointerDown({ entity: card }, () => console.log('clicked by', actingPlayer()))
  export const show = (players) => showTo(hand, players)
  export const removeHand = () => engine.removeEntity(hand)
`

test('a click on what has just been hidden is refused, in the words used for an entity that does not exist', async () => {
  const world = await worldOf([scene('game', HAND)])
  const [ada, bob] = [await world.join(), await world.join()]
  const late = await playerAt(await world.kernel.listenForPlayers({ port: 0 }))
  const refusals = vi.spyOn(late.connection, 'push')

  await world.scene('game').call('show', [ada.address.toUpperCase().replace('X', 'x')])
  await world.step()
  late.stub.click('game', 513)
  await late.stub.update(0)
  ada.scene('game').click(513)
  await world.step()

  expect(bob.scene('game').entities()).toEqual([])
  expect((await refusals.mock.results[0].value)[0]).toBe('the player is shown no entity 513:0')
  expect(world.scene('game').logs).toEqual([`clicked by ${ada.address}`])
})

test("removing a hidden parent does not uncover its children, and the scene's author is told", async () => {
  const world = await worldOf([scene('game', HAND)])
  const [ada, bob] = [await world.join(), await world.join()]

  await world.scene('game').call('show', [ada.address])
  await world.step()
  await world.scene('game').call('removeHand')
  await world.step()

  expect(bob.scene('game').has(513, Transform)).toBe(false)
  expect(world.scene('game').logs.join()).toContain('removeEntityWithChildren()')
})

test('showTo() with no acting player throws, and leaves the entity hidden', async () => {
  const world = await worldOf([scene('game', HAND)])
  const ada = await world.join()

  await expect(world.scene('game').call('show', [null])).rejects.toThrow('actingPlayer() is null outside')
  await world.step()

  expect(ada.scene('game').entities()).toEqual([])
})

test("players are served a scene's media, in pieces, and none of its other files", async () => {
  const model = Buffer.alloc(600_000, 'model')
  const files = { 'index.ts': '', 'answers.json': '{}', 'main.crdt': '', '.env': 'A=1', '.hidden/a.png': 'x' }
  const world = await worldOf([folderOf('game', { ...files, 'scene.json': { main: 'index.ts' }, 'tree.glb': model })])
  const { connection } = await playerAt(await world.kernel.listenForPlayers({ port: 0 }))
  const others = [...Object.keys(files), 'scene.json', '../game/index.ts', 'tree.glb/../index.ts']

  expect(model.equals(await connection.readFile('game', 'tree.glb'))).toBe(true)
  for (const path of others) await expect(connection.readFile('game', path), path).rejects.toThrow()
  expect(await connection.findFiles('game', ['tree.glb', ...others])).toEqual([true, ...others.map(() => false)])
})
