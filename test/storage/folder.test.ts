// @module-tag slow
// The data folder: whose it is, and what is refused.
import { spawn } from 'node:child_process'
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { createTestWorld } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { FORMAT_KEY, openDatabase, seal } from '../../dist/kernel/storage/engines/lmdb-records.js'
import { folderWith, MAIN, scenelink, watched } from '../command.js'
import { ADA, failureOf, VAULT_SOURCE, vault } from './vault.js'

const FORMAT_1 = join(import.meta.dirname, 'format-1')
const vaultFiles = (folder: string, name: string) => ({
  [`${folder}/scene.json`]: { main: 'index.ts', scenelink: { name } },
  [`${folder}/index.ts`]: VAULT_SOURCE,
})
const contentsOf = (folder: string) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))])

async function open(options) {
  const world = await createTestWorld(options)
  onTestFinished(() => world.close())
  return world
}

/** Runs code in a world of its own, which has this one scene. */
async function runOnce(data: string, scene, code: string, options = {}) {
  const world = await open({ data })
  const result = await (await world.load(scene, options)).call('run', code)
  await world.close()
  return result
}

function copyOfFormat1(): string {
  const data = folderWith()
  cpSync(join(FORMAT_1, 'data.mdb'), join(data, 'data.mdb'))
  return data
}

test.for(['folder', 'export'])('the %s of format 1 opens, whole', async (kind) => {
  const { scenes } = JSON.parse(readFileSync(join(FORMAT_1, 'export.json'), 'utf8'))
  const world = await open({ scenes: [vault()], data: kind === 'folder' ? copyOfFormat1() : scenes })
  expect(await world.storage.export()).toEqual(scenes)

  const read = await world.scene('vault').call(
    'run',
    `const Link = engine.defineComponent('demo::Link', { to: Schemas.Entity, text: Schemas.String })
    const kept = await keepEntities({ components: [Transform, Link] })
    const board = kept.entity('board')
    const { to, text } = Link.get(board)
    const values = [await storage.get('récord 語'), await storage.player('${ADA}').get('wins')]
    return { values, text, count: [...engine.getEntitiesWith(Transform)].filter(([entity]) => entity >= 512).length, pin: Transform.get(to), board, fresh: kept.entity('fresh') }`,
  )

  expect(read).toMatchObject({ values: [{ by: 'Ada', points: [1, 2.5] }, 3], text: 'pinned', count: 2 })
  expect(read.pin).toMatchObject({ parent: read.board, position: { x: 1, y: 2, z: 3 } })
  expect([read.board, read.fresh]).toEqual([64_645, 63_964])
})

test("a scene cannot get another's data by taking its name, or its folder's", async () => {
  const root = folderWith({
    ...vaultFiles('bank', 'bank'),
    ...vaultFiles('thief', 'bank'),
    ...vaultFiles('other/bank', 'bank'),
  })
  const data = join(root, 'data')
  await runOnce(data, join(root, 'bank'), `await storage.set('gold', 5)`)

  expect(await runOnce(data, join(root, 'thief'), 'return storage.list()')).toEqual([])
  expect(await runOnce(data, join(root, 'other/bank'), failureOf(`storage.get('gold')`))).toMatch(
    /belongs to the scene in .*--data-name/,
  )
  expect(await runOnce(data, join(root, 'thief'), `return storage.get('gold')`, { dataName: 'bank' })).toBe(5)
})

test('data follows a folder that has moved', async () => {
  const root = folderWith(vaultFiles('old/bank', 'bank'))
  await runOnce(join(root, 'data'), join(root, 'old/bank'), `await storage.set('gold', 5)`)

  renameSync(join(root, 'old'), join(root, 'new'))

  expect(await runOnce(join(root, 'data'), join(root, 'new/bank'), `return storage.get('gold')`)).toBe(5)
})

function overwrite(file: string, change: (bytes: Buffer) => void) {
  const bytes = readFileSync(file)
  change(bytes)
  writeFileSync(file, bytes)
}

test.for([
  ['is no database', (file) => writeFileSync(file, 'not a database'.repeat(1000)), /is damaged/],
  ['is cut short', (file) => truncateSync(file, 3 * 4096), /is damaged/],
  ['has lost pages', (file) => overwrite(file, (bytes) => bytes.fill(0, 2 * 4096)), /is damaged/],
  [
    'has a changed letter',
    (file) => writeFileSync(file, readFileSync(file, 'latin1').replaceAll('"Ada"', '"Eve"'), 'latin1'),
    /checksum/,
  ],
  [
    'is of a newer format',
    async (file) => {
      const database = await openDatabase(file)
      await database.put(FORMAT_KEY, seal(FORMAT_KEY, Buffer.from('2')))
      await database.close()
    },
    /has the format 2.*Update scenelink/,
  ],
])('a folder that %s is refused by name, and left untouched', async ([, spoil, reason]) => {
  const data = copyOfFormat1()
  await spoil(join(data, 'data.mdb'))
  const before = contentsOf(data)

  const error = await open({ data }).catch(String)

  expect(error).toMatch(reason)
  expect(error).toContain(data)
  expect(contentsOf(data)).toEqual(before)
})

test('a folder that a kernel uses is refused to another, in this process or not, until the first has ended', async () => {
  const data = copyOfFormat1()
  const first = await open({ data })
  const scene = join(folderWith(vaultFiles('vault', 'vault')), 'vault')

  await expect(open({ data })).rejects.toThrow(`The data in ${data} is in use by another kernel`)
  expect(await scenelink(['run', scene, '--ticks', '1', '--data', data]).ended()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is in use by another kernel'),
  })
  await first.close()
  expect(await runOnce(data, vault(), `return storage.player('${ADA}').get('wins')`)).toBe(3)
})

const game = (main: string) => ({
  'game/scene.json': { main: 'index.ts' },
  'game/index.ts': `import { Transform } from '@dcl/sdk/ecs'
    import { keepEntities, storage } from 'scenelink/scene'
    export async function main() { ${main} }`,
})

test('a run that stores nothing makes no folder, and one that stores makes .scenelink', async () => {
  const cwd = folderWith(
    game(
      `await (await keepEntities({ components: [Transform] })).saved(); await storage.delete('n'); console.log('read', await storage.get('n'))`,
    ),
  )
  async function runUntil(pattern: RegExp) {
    const run = scenelink(['run', 'game', '--port', '0'], { cwd })
    await run.printed(pattern)
    run.child.kill('SIGTERM')
    await run.ended()
  }

  await runUntil(/read undefined/)
  expect(readdirSync(cwd)).toEqual(['game'])

  writeFileSync(
    join(cwd, 'game/index.ts'),
    game(`console.log('run', await storage.update('n', (n = 0) => n + 1))`)['game/index.ts'],
  )
  await runUntil(/run 1/)
  await runUntil(/run 2/)
  expect(existsSync(join(cwd, '.scenelink'))).toBe(true)
})

test('when the file can grow no more, the write rejects with the cause and the old value stays', async () => {
  const cwd = folderWith(
    game(`await storage.set('k', 'old')
      await storage.set('k', 'x'.repeat(700_000)).catch(({ code, message }) => console.log(code, message))
      console.log('still', await storage.get('k'))
      await storage.set('k', 'new')
      console.log('now', await storage.get('k'))`),
  )
  const command = [process.execPath, MAIN, 'run', 'game', '--ticks', '30', '--data', 'data', '--sandbox', 'wasm']

  const { code, stdout } = await watched(
    spawn('sh', ['-c', 'ulimit -f 512 && exec "$@"', 'sh', ...command], { cwd }),
  ).ended()

  expect(stdout).toMatch(
    /\[game\] storage The data of "game" in the folder data cannot be used: .+ disk is full.+\n\[game\] still old\n\[game\] now new/,
  )
  expect(code).toBe(0)
  expect(statSync(join(cwd, 'data/data.mdb')).size).toBeLessThan(700_000)
})
