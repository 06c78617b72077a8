import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { worldOf } from '../worlds.js'
import { PROBE, probe, SANDBOXES, steered } from './probe.js'

const GUEST = `0x${'0'.repeat(40)}`
const APIS = new URL('../../node_modules/@dcl/protocol/proto/decentraland/kernel/apis/', import.meta.url)

/** The SDK7 typings declare none of these. */
const NOT_IN_SDK7 = ['DevTools', 'ParcelIdentity', 'Permissions', 'SocialController']

/** Each module and function that Decentraland's own .proto files declare. */
const OFFICIAL = readdirSync(APIS).flatMap((file) => {
  const text = readFileSync(new URL(file, APIS), 'utf8')
  const [, module] = /^service (\w+)Service/m.exec(text) ?? []
  if (NOT_IN_SDK7.includes(module)) return []
  return [...text.matchAll(/^\s*rpc (\w)(\w+)/gm)].map(([, first, rest]) => [module, first.toLowerCase() + rest])
})

async function probeInFolder(options, files = {}, metadata = {}) {
  const folder = folderOf('probe', { 'scene.json': { main: 'index.js', ...metadata }, 'index.js': PROBE, ...files })
  return { folder, ...steered(await worldOf([folder], options)) }
}

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test('every function of the official protocol is there', async () => {
    const { read } = await probe(chosen)
    expect(OFFICIAL.length).toBeGreaterThan(50)
    const isMissing = '([module, name]) => { try { return !system(module)[name] } catch { return true } }'
    expect(await read(`${JSON.stringify(OFFICIAL)}.filter(${isMissing})`)).toEqual([])
  })

  test('a scene learns about itself and its surroundings', async () => {
    const metadata = { display: { title: 'Café' }, scene: { base: '1,2', parcels: ['1,2'] } }
    const { read } = await probeInFolder(chosen, {}, metadata)
    const { metadataJson } = await read(`system('Runtime').getSceneInformation({})`)
    expect(JSON.parse(metadataJson)).toEqual({ main: 'index.js', ...metadata })
    expect(await read(`system('Runtime').getRealm({})`)).toMatchObject({ realmInfo: { realmName: 'scenelink' } })
    expect(await read(`system('Runtime').getExplorerInformation()`)).toMatchObject({ agent: 'scenelink' })
    expect(await read(`system('EngineApi').isServer({})`)).toEqual({ isServer: false })
    expect(await read(`system('EngineApi').sendBatch({ actions: [] })`)).toEqual({ events: [] })
    expect(await read(`system('CommunicationsController').sendBinary({ data: [new Uint8Array(3)] })`)).toEqual({
      data: [],
    })
    expect(await read(`system('UserIdentity').getUserData({})`)).toMatchObject({
      data: { userId: GUEST, displayName: 'Guest', hasConnectedWeb3: false },
    })
  })

  test('what a kernel without a screen or a wallet cannot do is rejected with the reason, and logged once', async () => {
    const { scene, refusal } = await probe(chosen)
    const open = `system('RestrictedActions').openExternalUrl({})`
    const reasons = [await refusal(open), await refusal(`system('EthereumController').signMessage({})`)]
    expect(reasons).toEqual([
      'openExternalUrl() is not available in scenelink, since it has no client in front of a player.',
      "signMessage() is not available in scenelink, since it does not hold a player's wallet.",
    ])
    await refusal(open)
    expect(scene.logs).toEqual(reasons)
  })

  test('movePlayerTo moves the guest, within the scene', async () => {
    const { world, scene, read } = await probe(chosen, { base: '10,-5' })
    const move = (x) =>
      read(`system('RestrictedActions').movePlayerTo({ newRelativePosition: { x: ${x}, y: 1, z: 2 } })`)
    expect([await move(3), await move(17)]).toEqual([{ success: true }, { success: false }])
    await world.step()
    expect(scene.get(1, 'core::Transform').position).toEqual({ x: 3, y: 1, z: 2 })
  })

  test('arguments of the wrong shape never hurt the host', async () => {
    const { world, scene, run } = await probe(chosen)
    const outcomes = await run(`
      const odd = [null, 7, 'text', [], { userId: 1, fileName: {}, eventId: [], newRelativePosition: { x: 'far' } }]
      const calls = ${JSON.stringify(OFFICIAL)}.flatMap(([module, name]) => odd.map(async (it) => system(module)[name](it)))
      return (await Promise.allSettled(calls)).length`)
    await world.step()
    expect([outcomes, scene.status.status]).toEqual([OFFICIAL.length * 5, 'running'])
    expect(scene.get(1, 'core::Transform').position).toEqual({ x: 0, y: 0, z: 0 })
  })

  test('calls past the limits are rejected, and later ones work', async () => {
    const { read, refusal } = await probe({ ...chosen, limits: { pendingCalls: 8, callBytes: 1000, pushBytes: 1000 } })
    const realm = `system('Runtime').getRealm`
    expect(await refusal(`Promise.all(Array.from({ length: 9 }, () => ${realm}({})))`)).toContain('"pendingCalls" is 8')
    for (const size of [1500, 5000])
      expect(await refusal(`${realm}({ text: 'x'.repeat(${size}) })`)).toContain('"callBytes" is 1000')
    expect(await read(`${realm}({})`)).toHaveProperty('realmInfo')
  })

  test('a scene that calls again on every answer still ends its ticks', async () => {
    const { world, run, read } = await probe({ ...chosen, limits: { callsInARow: 10 } })
    await run(`
      my.update = () => seen.push(my.answers)
      void (async () => { for (my.answers = 0; ; my.answers++) await system('Runtime').getRealm({}) })()`)
    await world.step(3)
    expect(await read('seen')).toEqual([10, 20, 30])
  })

  describe('readFile', () => {
    const reading = (path) => `system('Runtime').readFile({ fileName: ${JSON.stringify(path)} })`

    test('gives the bytes of a file in the folder, however its path is spelt', async () => {
      const { run } = await probeInFolder(chosen, { 'mes données/a.bin': Uint8Array.of(0, 255, 10) })
      for (const path of [
        'mes données/a.bin',
        './mes données\\a.bin',
        '/mes données/a.bin',
        'x/../mes données/a.bin',
      ]) {
        const got = await run(
          `const { content } = await ${reading(path)}; return [content instanceof Uint8Array, ...content]`,
        )
        expect(got).toEqual([true, 0, 255, 10])
      }
    })

    test('stays inside the folder', async () => {
      const { folder, refusal } = await probeInFolder(chosen, { '../probe-2/secret': 'a', '../secret': 'b' })
      symlinkSync('../secret', join(folder, 'link'))
      symlinkSync('..', join(folder, 'up'))
      for (const path of ['../secret', '..\\secret', 'a/../../secret', '../probe-2/secret', 'link', 'up/secret'])
        expect(await refusal(reading(path))).toBe(`"${path}" is outside the scene's folder.`)
      for (const path of [join(folder, '../secret'), '%2e%2e/secret', 'index.js\0', '', '.'])
        expect(await refusal(reading(path))).toBe(`There is no file "${path}" in the scene's folder.`)
    })

    test('refuses a file past the limit, and a scene without a folder', async () => {
      const { folder, refusal } = await probeInFolder({ ...chosen, limits: { fileBytes: 1000 } })
      writeFileSync(join(folder, 'large'), new Uint8Array(1001))
      expect(await refusal(reading('large'))).toBe('"large" has 1001 bytes, and the limit "fileBytes" is 1000.')
      expect(await (await probe(chosen)).refusal(reading('package.json'))).toContain('this scene has no folder')
    })
  })
})
