import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'

test('init gives two linked scenes whose test passes', { tags: 'slow' }, async () => {
  const cwd = folderWith({ 'node_modules/.keep': '' })
  symlinkSync(process.cwd(), join(cwd, 'node_modules/scenelink'), 'junction')

  expect(await scenelink(['init', 'my wörld'], { cwd }).exitCode).toBe(0)

  const report = execFileSync(process.execPath, ['--test', '--test-reporter=tap'], { cwd: join(cwd, 'my wörld') })
  expect(String(report)).toMatch(/# pass 1\n# fail 0/)
})

test('init leaves a package.json as it is', async () => {
  const cwd = folderWith({ 'package.json': '{ "name": "mine" }' })

  expect(await scenelink(['init'], { cwd }).exitCode).toBe(0)

  expect(readFileSync(join(cwd, 'package.json'), 'utf8')).toBe('{ "name": "mine" }')
  expect(readdirSync(cwd)).toEqual(expect.arrayContaining(['lamp', 'switch']))
})

test('init writes nothing where it would overwrite', async () => {
  const cwd = folderWith({ 'lamp/index.ts': 'mine' })

  const { code, stderr } = await scenelink(['init'], { cwd }).ended()

  expect([code, readdirSync(cwd)]).toEqual([1, ['lamp']])
  expect(stderr).toMatch(/already has lamp/)
})
