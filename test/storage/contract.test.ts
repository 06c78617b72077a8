// What a scene can rely on, whichever engine is behind it.
import { describe, expect, test } from 'vitest'
import { ADA, BOB, ENGINES, failureOf, vault, vaultOn } from './vault.js'

const KEEP = `
state.Link = engine.defineComponent('demo::Link', { to: Schemas.Entity, text: Schemas.String })
state.kept = await keepEntities({ components: [Transform, state.Link] });`

describe.each(ENGINES)('in $engine', ({ engine, tags }) => {
  test("values outlive a restart, apart from each player's and each other scene's", { tags }, async (context) => {
    const it = await vaultOn(engine, context, { scenes: [vault(), vault('other')] })
    await it.run(
      `await Promise.all([storage.set('k', { a: [1, null, 'é'] }), storage.player(args[0]).set('k', 0), storage.set('gone', 1)])
      await storage.delete('gone')`,
      ADA.toUpperCase().replace('X', 'x'),
    )

    await it.restart()

    const read = `return [await storage.list(), await storage.player('${ADA}').get('k'), await storage.player('${BOB}').list()]`
    expect(await it.run(read)).toEqual([[{ key: 'k', value: { a: [1, null, 'é'] } }], 0, []])
    expect(await it.world.scene('other').call('run', 'return storage.list()')).toEqual([])
  })

  test('a hundred updates at once add up to a hundred, and calls about a key keep their order', {
    tags,
  }, async (context) => {
    const { run } = await vaultOn(engine, context)

    const results = await run(`
      const add = () => storage.update('n', (n = 0) => n + 1)
      const all = Array.from({ length: 100 }, add)
      return Promise.all([Promise.all(all), storage.get('n'), storage.set('n', 500), add(), storage.get('n')])`)

    expect(results[0]).toEqual(Array.from({ length: 100 }, (_, index) => index + 1))
    expect([results[1], results[3], results[4]]).toEqual([100, 501, 501])
  })

  test('any text is a key, and stays one', { tags }, async (context) => {
    const keys = [
      '',
      ' ',
      '.',
      '*',
      '>',
      'a.b',
      '../x',
      '__proto__',
      'a\0b',
      '\ud800',
      '\ufffd',
      'é',
      'e\u0301',
      '語'.repeat(512),
    ]
    const it = await vaultOn(engine, context)
    await it.run(
      'await Promise.all(JSON.parse(args[0]).map((key, index) => storage.set(key, index)))',
      JSON.stringify(keys),
    )

    await it.restart()

    const listed = JSON.parse(await it.run('return JSON.stringify(await storage.list())'))
    expect(listed).toEqual(keys.toSorted().map((key) => ({ key, value: keys.indexOf(key) })))
    expect(await it.run(`return storage.list({ prefix: 'a', offset: 1, limit: 1 })`)).toEqual([
      { key: 'a.b', value: 5 },
    ])
  })

  test("the largest value of Decentraland's service fits", { tags }, async (context) => {
    const { run } = await vaultOn(engine, context)

    expect(await run(`await storage.set('k', 'x'.repeat(512 * 1024)); return (await storage.get('k')).length`)).toBe(
      512 * 1024,
    )
  })

  test('past a quota the write rejects, the old value stays, and deleting makes room', { tags }, async (context) => {
    const limits = { storedValueBytes: 1000, playerDataBytes: 1500, sceneDataBytes: 2500 }
    const { run } = await vaultOn(engine, context, { limits })
    await run(`state.big = 'x'.repeat(900); state.ada = storage.player('${ADA}')
      await Promise.all([storage.set('a', state.big), storage.set('b', state.big), storage.set('c', 1), state.ada.set('a', state.big)])`)

    expect(await run(failureOf(`storage.set('c', state.big + state.big)`))).toMatch(/^limit: .*"storedValueBytes"/)
    expect(await run(failureOf(`storage.set('c', state.big)`))).toMatch(/^limit: .*"sceneDataBytes"/)
    expect(await run(failureOf(`state.ada.update('b', () => state.big)`))).toMatch(/^limit: .*"playerDataBytes"/)
    expect(await run(`return storage.get('c')`)).toBe(1)
    expect(
      await run(`await storage.delete('a'); await storage.set('c', state.big); return storage.get('c')`),
    ).toHaveLength(900)
  })

  test('kept entities come back with their ids and references, and deleted ones do not', { tags }, async (context) => {
    const it = await vaultOn(engine, context)
    const [board, pin, gone] = await it.run(`${KEEP}
      const ids = [state.kept.entity('board'), state.kept.add(), state.kept.add()]
      for (const entity of ids) Transform.create(entity, { position: { x: 1, y: 2, z: 3 } })
      Transform.create(engine.addEntity())
      await state.kept.saved()
      Transform.getMutable(ids[1]).parent = ids[0]
      state.Link.create(ids[0], { to: ids[1], text: 'pinned' })
      engine.removeEntity(ids[2])
      await state.kept.saved()
      return ids`)

    await it.restart()

    const after = await it.run(`${KEEP}
      const parents = [...engine.getEntitiesWith(Transform)].flatMap(([entity, { parent }]) => entity < 512 ? [] : [[entity, parent]])
      return { parents, board: state.kept.entity('board'), link: state.Link.get(state.kept.entity('board')), next: state.kept.add() }`)
    expect(new Map(after.parents)).toEqual(
      new Map([
        [board, 0],
        [pin, board],
      ]),
    )
    expect(after).toMatchObject({ board, link: { to: pin, text: 'pinned' } })
    expect([board, pin, gone]).not.toContain(after.next)
  })

  test('entities of more than one record, after more saves than a log holds, come back as of the last', {
    tags,
  }, async (context) => {
    const it = await vaultOn(engine, context)
    await it.run(`${KEEP}
      for (let index = 0; index < 12; index++) state.Link.create(state.kept.add(), { to: 0, text: 'x'.repeat(100_000) })
      for (let x = 1; x <= 70; x++) {
        Transform.createOrReplace(state.kept.entity('counter'), { position: { x, y: 0, z: 0 } })
        await state.kept.saved()
      }`)

    await it.restart()

    const read = `return [[...engine.getEntitiesWith(state.Link)].length, Transform.get(state.kept.entity('counter')).position.x]`
    expect(await it.run(KEEP + read)).toEqual([12, 70])
  })

  test('what a scene has changed is saved when it ends, though it never waited', { tags }, async (context) => {
    const it = await vaultOn(engine, context)
    await it.run(KEEP)
    await it.world.step(3)
    await it.run(`Transform.create(state.kept.entity('late')); void storage.set('late', true)`)
    await it.world.step(2)

    await it.restart()

    expect(
      await it.run(`${KEEP} return [Transform.has(state.kept.entity('late')), await storage.get('late')]`),
    ).toEqual([true, true])
  })
})
