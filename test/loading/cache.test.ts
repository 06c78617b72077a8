// @module-tag slow
import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createKernel } from 'scenelink'
import { expect, onTestFinished, test, vi } from 'vitest'
import { folderWith } from '../command.js'

const FILES = {
  'game/scene.json': { main: 'index.ts' },
  'game/index.ts':
    "import { word } from '../common/word'; class A { unset?: 1 }; console.log(word, Object.keys(new A()).length)",
  'game/tsconfig.json': { extends: '../base.json' },
  'base.json': { compilerOptions: { useDefineForClassFields: false } },
  'common/word.ts': "export { word } from './linked'",
  'common/one.ts': "export const word = 'one'",
  'common/two.ts': "export const word = 'two'",
}

/** A scene that has been compiled into a cache of its own. */
async function cached() {
  const [root, cache] = [folderWith(FILES), folderWith()]
  symlinkSync('one.ts', join(root, 'common/linked.ts'))
  vi.stubEnv('SCENELINK_CACHE', cache)
  onTestFinished(() => void vi.unstubAllEnvs())
  async function run() {
    const kernel = createKernel({ trusted: true, threads: 0 })
    const logs = []
    kernel.on('log', ({ text }) => logs.push(text))
    await kernel.load(join(root, 'game')).finally(() => kernel.close())
    return logs.join('|')
  }
  // What has only just been written is not cached yet.
  while (readdirSync(cache).length === 0) expect(await run()).toBe('one 0')
  return { root, cache, run, entry: join(cache, readdirSync(cache)[0]) }
}

test('a file that is saved again with the same content is not compiled again', async () => {
  const { root, run, entry } = await cached()
  const { ino } = statSync(entry)
  writeFileSync(join(root, 'common/one.ts'), FILES['common/one.ts'])

  expect(await run()).toBe('one 0')
  expect(statSync(entry).ino).toBe(ino)
})

test.each<[string, (at: (path: string) => string) => void, string]>([
  [
    'an import changes, and keeps its size and date',
    (at) => {
      const { mtime } = statSync(at('common/one.ts'))
      writeFileSync(at('common/one.ts'), "export const word = 'uno'")
      utimesSync(at('common/one.ts'), mtime, mtime)
    },
    'uno 0',
  ],
  [
    'a new file takes over an import',
    (at) => writeFileSync(at('common/word.tsx'), "export const word = 'new'"),
    'new 0',
  ],
  [
    'a link is moved',
    (at) => {
      rmSync(at('common/linked.ts'))
      symlinkSync('two.ts', at('common/linked.ts'))
    },
    'two 0',
  ],
  ['an extended tsconfig changes', (at) => writeFileSync(at('base.json'), '{}'), 'one 1'],
])('a scene is compiled again when %s', async (_, change, logged) => {
  const { root, run } = await cached()
  change((path) => join(root, path))
  expect(await run()).toBe(logged)
})

test('kernels that find a damaged entry at once all run, and leave one whole entry', async () => {
  const { cache, run, entry } = await cached()
  writeFileSync(entry, readFileSync(entry, 'latin1').replace('"one"', '"bad"'), 'latin1')

  expect(await Promise.all([run(), run()])).toEqual(['one 0', 'one 0'])
  expect(readdirSync(cache)).toHaveLength(1)
  expect(readFileSync(entry, 'latin1')).toContain('"one"')
})

test('a cache that cannot be written is said once, and the scene runs', async () => {
  const { entry, run } = await cached()
  vi.stubEnv('SCENELINK_CACHE', entry)

  expect(await run()).toMatch(/^Compiled scenes are not cached \(EEXIST.*Set SCENELINK_CACHE.*\|one 0$/)
  expect(await run()).toBe('one 0')
})
