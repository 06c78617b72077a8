// @module-tag slow
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createTestWorld } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { ADA, BOB, failureOf, startJetStream, vault } from './vault.js'

const EXPORT = join(import.meta.dirname, 'format-1/export.json')

async function data(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await scenelink(['data', ...args]).ended()
  return code === 0 ? stdout.trim() : `${code}: ${stderr.trim()}`
}

async function running(code: string) {
  const folder = folderWith()
  const world = await createTestWorld({ scenes: [vault()], data: folder, allowErrors: true })
  onTestFinished(() => world.close())
  const run = (text: string) => world.scene('vault').call('run', text)
  await run(code)
  return { world, run, here: (...args: string[]) => data(...args, '--data', folder) }
}

test('values are listed, read, set and deleted beside a running kernel, and stay text', async () => {
  const { run, here } = await running(`await storage.set('a\\n', '\\x1b[2J\\x9b'); await storage.set('n', 1)`)

  expect(await here('list', 'vault')).toBe('"a\\n" "\\u001b[2J\\u009b"\n"n" 1')
  await here('set', 'vault', 'n', '10')
  expect(await run(`return storage.update('n', (n) => n + 1)`)).toBe(11)
  expect(await here('get', 'vault', 'n')).toBe('11')
  await here('delete', 'vault', 'n')
  expect(await run(`return storage.list({ prefix: 'n' })`)).toEqual([])
})

test('a mistake names its cause', { tags: ['slow'] }, async () => {
  const { here } = await running(`await storage.set('n', 1)`)
  const files = folderWith({ newer: { format: 2 }, odd: { format: 1, scenes: { vault: { players: { Ada: {} } } } } })

  expect(await here('get', 'valut', 'n')).toMatch(/^1: .*no data "valut".*There is: vault/)
  expect(await here('get', 'vault', 'm')).toMatch(/^1: .*"m" has no value/)
  expect(await here('set', 'vault', 'n', 'text')).toMatch(/^1: .*double quotes/)
  expect(await here('erase', 'Ada')).toMatch(/^1: .*no wallet address/)
  expect(await here('import', EXPORT)).toMatch(/^1: .*has data already.*--replace/)
  expect(await here('import', join(files, 'newer'))).toMatch(/^1: .*format 2/)
  expect(await here('import', join(files, 'odd'))).toMatch(/^1: .*"vault" is not valid.*players/)
  expect(await here('get', 'vault', 'n')).toBe('1')
})

test('erase deletes one player everywhere, and tells where the wallet is still mentioned', async () => {
  const { world, here } = await running(`
    await Promise.all([storage.player('${ADA}').set('k', 1), storage.player('${BOB}').set('k', 2), storage.set('best', '${ADA}')])`)
  await here('set', 'other', 'k', '3', '--player', ADA)

  expect((await here('erase', ADA)).split('\n')).toEqual([
    `"other": erased 1 of the player's values`,
    `"vault": erased 1 of the player's values. The scene's other data still mentions this wallet`,
  ])
  expect(Object.values(await world.storage.export()).map(({ players }) => players)).toEqual([{}, { [BOB]: { k: 2 } }])
})

test('a backup beside a kernel that keeps saving has one whole tick', async () => {
  const { world, here } = await running(`
    const kept = await keepEntities({ components: [Transform] })
    const all = Array.from({ length: 300 }, kept.add)
    let x = 0
    engine.addSystem(() => {
      x++
      for (const entity of all) Transform.createOrReplace(entity, { position: { x, y: 0, z: 0 } })
      void kept.saved()
    })
    await kept.saved()`)
  await world.step(3)

  let backup: string | undefined
  void here('export').then((text) => (backup = text))
  await world.until(() => backup, { maxTicks: Number.POSITIVE_INFINITY })

  const transforms = Object.values(JSON.parse(backup).scenes.vault.entities.live).map((it) => it['core::Transform'])
  expect(transforms).toEqual(Array(300).fill(expect.any(String)))
  expect(new Set(transforms).size).toBe(1)
})

test('an import with --replace stops the scene that ran on the old data', async () => {
  const { world, run, here } = await running(`await storage.set('n', 1)`)

  await here('import', EXPORT, '--replace')

  await expect(run(failureOf(`storage.set('n', 2)`))).rejects.toThrow('an import has taken over its data')
  expect(await world.storage.export()).toEqual(JSON.parse(readFileSync(EXPORT, 'utf8')).scenes)
})

test('an export that Windows has saved moves from a folder to JetStream, unchanged', {
  tags: ['external'],
}, async (context) => {
  const [{ url }, folder] = [await startJetStream(context), folderWith()]
  const original = readFileSync(EXPORT, 'utf8')
  writeFileSync(join(folder, 'saved.json'), `\ufeff${original.replaceAll('\n', '\r\n')}`, 'utf16le')

  await data('import', join(folder, 'saved.json'), '--data', join(folder, 'data'))
  await data('export', '--out', join(folder, 'moved.json'), '--data', join(folder, 'data'))
  await data('import', join(folder, 'moved.json'), '--nats', url)

  expect(JSON.parse(await data('export', '--nats', url))).toEqual(JSON.parse(original))
})
