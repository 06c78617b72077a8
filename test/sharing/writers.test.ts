// @module-tag slow
// What a requester writes is charged to that requester, so no write can get its owner stopped.
import { describe, expect, test } from 'vitest'
import { actor, cast, gateAndLever } from './cast.js'

const DECLARED = {
  scenelink: { share: [{ components: ['core::Transform', 'core::TextShape'], writable: ['core::TextShape'] }] },
}
const SHARE = 'shareEntities({ components: [Transform, TextShape], writable: [TextShape] })'

async function board({ isDeclared, entities, limits = {} }) {
  const all = await cast([actor('board', isDeclared ? DECLARED : {}), 'writer', 'other'], { limits })
  await all.board.run(`
    my.all = Array.from({ length: ${entities} }, () => engine.addEntity())
    for (const entity of my.all) Transform.create(entity)
    ${isDeclared ? '' : SHARE}`)
  for (const name of ['writer', 'other']) await all[name].request(`{ scene: 'board', mode: 'write' }`)
  const refused = []
  all.world.kernel.on('refusedWrite', ({ requester, reason }) => refused.push(`${requester}: ${reason}`))

  /** Puts a text on each of these entities, one in a tick. */
  async function write(scene, from, count, length) {
    for (let entity = from; entity < from + count; entity++) {
      await scene.run(`my.mirror.getComponent(TextShape).createOrReplace(${entity}, { text: 'x'.repeat(${length}) })`)
      await all.world.step()
    }
    await all.world.settle({ quietTicks: 3 })
  }
  const texts = () => all.board.entities().filter((it) => all.board.has(it, 'core::TextShape')).length
  return { ...all, refused, write, texts }
}

test('900 KB of text on each of 200 entities is refused past 16 MiB, the writer is told, and the owner runs on', async () => {
  const { board: owner, writer, write, texts, refused } = await board({ isDeclared: false, entities: 200 })
  await write(writer, 512, 24, 900_000)

  const reason = 'this writer has added too much to the scene: the limit "writerBytes" is 16777216'
  expect(texts()).toBe(18)
  expect(refused).toEqual(Array(6).fill(`writer: ${reason}`))
  expect(writer.logs).toEqual([`A write to "board" was refused: ${reason}.`])
  expect(await writer.read('ids(my.mirror.getEntitiesWith(TextShape)).length')).toBe(18)
  expect(owner.status.status).toBe('running')
})

describe.each([
  { through: 'shareEntities()', isDeclared: false },
  { through: 'scene.json', isDeclared: true },
])('through a share of $through', ({ isDeclared }) => {
  test('a writer at its limit leaves room for another, and can still write what takes no more room', async () => {
    const { writer, other, write, texts, refused } = await board({
      isDeclared,
      entities: 6,
      limits: { writerBytes: 25_000 },
    })
    await write(writer, 512, 3, 10_000)
    await write(writer, 512, 2, 9000)
    await write(other, 516, 2, 10_000)
    expect([texts(), refused]).toEqual([4, [expect.stringMatching(/^writer: .*"writerBytes"/)]])
  })

  test('a writer is refunded for what the owner removes', async () => {
    const {
      world,
      board: owner,
      writer,
      write,
      texts,
      refused,
    } = await board({ isDeclared, entities: 4, limits: { writerBytes: 25_000 } })
    await write(writer, 512, 2, 10_000)
    await owner.run('engine.removeEntity(my.all[0]); TextShape.deleteFrom(my.all[1])')
    await world.settle({ quietTicks: 3 })
    await write(writer, 514, 2, 10_000)
    expect([texts(), refused]).toEqual([2, []])
  })

  test('an owner whose store others have filled still has all of stateBytes for itself', async () => {
    const {
      world,
      board: owner,
      writer,
      write,
      texts,
      refused,
    } = await board({ isDeclared, entities: 6, limits: { stateBytes: 50_000 } })
    await write(writer, 512, 5, 10_000)
    expect([texts(), refused]).toEqual([4, [expect.stringContaining('the scene is full')]])

    await owner.run(`TextShape.create(my.all[5], { text: 'x'.repeat(40_000) })`)
    await world.step(2)
    await owner.run(`TextShape.create(my.all[4], { text: 'x'.repeat(20_000) })`)
    await expect(world.step(2)).rejects.toThrow('its state is too large')
  })
})

describe('nothing comes after onLeave', () => {
  async function watched(name = 'lever') {
    const all = await gateAndLever('components: [Door], writable: [Door], having: [Secret]', "mode: 'write'", ['clerk'])
    await all[name].run(`
      my.mirror.onOwnership((entity, isHeld) => seen.push(isHeld ? 'held' : 'lost'))
      my.mirror.getComponent(Door).onChange((entity, door) => seen.push(door ? 'changed' : 'gone'))
      my.mirror.onLeave(() => seen.push('leave'))`)
    return all
  }

  test.each([
    ['is deleted', 'engine.removeEntity(my.door)'],
    ['leaves the share', 'Secret.deleteFrom(my.door)'],
    ['loses its last shared component', 'Door.deleteFrom(my.door)'],
    ['is no longer shared', 'my.share.revoke()'],
  ])('for a held entity that %s', async (_name, code) => {
    const { world, gate, lever } = await watched()
    expect(await lever.read('my.mirror.takeOwnership(512)')).toBe(true)
    await gate.run(code)
    await world.settle()
    expect(await lever.read('seen')).toEqual(['held', 'lost', 'gone', 'leave'])
    expect(await gate.read('my.share.holderOf(my.door)')).toBe(null)
  })

  test('for an entity that is deleted in the tick in which it is given', async () => {
    // The clerk ticks before the gate, so the answer reaches it together with the delete.
    const { world, gate, clerk } = await watched('clerk')
    await gate.run('my.share.onOwnership((entity, holder) => holder && engine.removeEntity(entity))')
    expect(await clerk.read('my.mirror.takeOwnership(512)')).toBe(false)
    await world.settle()
    expect(await clerk.read('seen')).toEqual(['gone', 'leave'])
  })
})

test.each([
  ['in an earlier tick', 'await tick()'],
  ['in the same tick', ''],
])(
  "a mapping onto a number that the scene has written to and emptied %s leaves the owner's value",
  async (_name, wait) => {
    const { world, gate, lever } = await gateAndLever(
      'components: [Door], writable: [Door]',
      "mode: 'write', from: 512, to: 520",
    )
    await lever.run(`
    const tick = () => new Promise((resolve) => my.mirror.addSystem(resolve))
    for (let speed = 0; speed < 3; speed++) {
      Door.createOrReplace(30000, { open: true, speed })
      await tick()
      await tick()
    }
    Door.deleteFrom(30000)
    ${wait}; ${wait}
    mapEntities(my.mirror, { at: 30000 })`)
    await world.settle()

    const door = { open: false, speed: 1 }
    expect([await gate.read('Door.getOrNull(my.door)'), await lever.read('Door.getOrNull(30000)')]).toEqual([
      door,
      door,
    ])
    expect(lever.get(30000, 'demo::Door')).toEqual(door)
  },
)
