import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { hosted, hosting } from './thin.js'

const MANIFEST = {
  main: 'index.ts',
  scene: { base: '0,0', parcels: ['0,0'] },
  display: { title: 'The hall' },
  worldConfiguration: { name: 'hall.dcl.eth' },
  scenelink: { roles: { 'the secret role': { players: [], can: [] } } },
}

function inProject(files = {}) {
  const cwd = folderWith({
    'hall/scene.json': MANIFEST,
    'hall/index.ts': `console.log('the secret rules')`,
    'hall/Art/Chair.glb': 'a chair',
    ...files,
  })
  const exported = (url = 'https://example.org/game/', out = 'thin', ...more: string[]) =>
    scenelink(['export', 'hall', '--url', url, '--out', out, ...more], { cwd }).ended()
  const read = (path: string) => readFileSync(join(cwd, path), 'utf8')
  const write = (path: string, text: string) => writeFileSync(join(cwd, path), text)
  return { cwd, exported, read, write }
}

test("an export has the thin script and the media, and nothing else of the scene's", async () => {
  const secrets = ['.env', 'answers.json', 'drafts/a.png'].map((name) => [`hall/${name}`, 'the secret'])
  const { cwd, exported, read } = inProject({ ...Object.fromEntries(secrets), 'hall/.dclignore': 'drafts' })
  const { code, stdout, stderr } = await exported()
  expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('--public-url wss://example.org/game')])

  const files = readdirSync(join(cwd, 'thin'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(cwd, join(parentPath, name)))
  expect(files.filter((file) => read(file).includes('the secret'))).toEqual([])
  expect(read('thin/Art/Chair.glb')).toBe('a chair')
  expect(read('thin/src/thin.js')).toMatch(/"url":"wss:\/\/example.org\/game".*"drawsPlayers":false/)
  const { scene, display, worldConfiguration } = MANIFEST
  expect(JSON.parse(read('thin/scene.json'))).toMatchObject({
    ...{ scene, display, worldConfiguration, main: 'bin/index.js', runtimeVersion: '7' },
    requiredPermissions: expect.arrayContaining(['USE_WEBSOCKET']),
  })
})

test('its script gets in, and with --draw-players draws the others', async () => {
  const { port, enter, until } = await hosting([hosted('hall')])
  const { exported, read } = inProject()
  expect((await exported(port.url, 'thin', '--draw-players')).stdout).toContain('a deployment needs a wss:// address')

  const script = read('thin/src/thin.js')
  const [ada, bob] = [await enter('hall', { script }), await enter('hall', { script })]
  await until(() => ada.all('AvatarShape').map(([, { id }]) => id)).toEqual([bob.address])
})

test("a second export updates its own files, and never overwrites the user's", { tags: 'slow' }, async () => {
  const { cwd, exported, read, write } = inProject({ 'hall/old.png': 'old', 'thin/notes.txt': 'mine' })
  await exported()
  write('thin/package.json', 'edited')
  write('hall/Art/Chair.glb', 'a new chair')
  rmSync(join(cwd, 'hall/old.png'))
  expect((await exported()).code).toBe(0)
  expect(['Art/Chair.glb', 'package.json', 'notes.txt'].map((it) => read(`thin/${it}`))).toEqual([
    'a new chair',
    'edited',
    'mine',
  ])
  expect(existsSync(join(cwd, 'thin/old.png'))).toBe(false)

  write('thin/src/thin.js', 'edited')
  write('hall/Art/Chair.glb', 'a third chair')
  expect(await exported('wss://example.com')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has its own src/thin.js'),
  })
  expect([read('thin/src/thin.js'), read('thin/Art/Chair.glb')]).toEqual(['edited', 'a new chair'])
})

test.each([
  ['an address that is none', {}, ['ftp://example.org'], 2, /--url/],
  ['a folder inside the scene', {}, [undefined, 'hall/thin'], 1, /among the scene's own files/],
  ["another project's folder", { 'thin/package.json': '{}' }, [], 1, /has its own package\.json\. Nothing was written/],
  ['a file in place of the folder', { thin: '' }, [], 1, /failed at .*thin.*ENOTDIR/],
  ['a broken scene', { 'hall/scene.json': '{' }, [], 1, /hall.scene\.json, line 1/],
  ['files that explorers cannot tell apart', { 'hall/art/chair.glb': '' }, [], 1, /Rename one/],
])('%s is refused, and nothing is written', { tags: 'slow' }, async (_, files, args, code, reason) => {
  const { cwd, exported } = inProject(files)
  const before = readdirSync(cwd, { recursive: true })
  const result = await exported(...args)
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(reason) })
  expect(result.stderr).not.toMatch(/^\s+at /m)
  expect(readdirSync(cwd, { recursive: true })).toEqual(before)
})
