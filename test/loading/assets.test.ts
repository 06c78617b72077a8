// A renderer is served a scene's assets, and none of its other files.
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { connectRenderer } from 'scenelink/renderer'
import { expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { worldOf } from '../worlds.js'

const BUNDLE = `
exports.onUpdate = () => {}
exports.sizeOf = async (fileName) => (await require('~system/Runtime').readFile({ fileName })).content.length`

async function shop(files) {
  const folder = folderOf('shop', { 'scene.json': { main: '.\\bin\\game.dat' }, 'bin/game.dat': BUNDLE, ...files })
  const world = await worldOf([folder])
  const renderer = await connectRenderer(world.kernel)
  async function served(paths: string[]) {
    const reads = await Promise.allSettled(paths.map((path) => renderer.readFile('shop', path)))
    expect(await renderer.findFiles('shop', paths)).toEqual(reads.map(({ status }) => status === 'fulfilled'))
    return paths.filter((_, index) => reads[index].status === 'fulfilled')
  }
  return { folder, world, renderer, served }
}

const filled = (paths: string[]) => Object.fromEntries(paths.map((path) => [path, 'x']))

test('assets are served, and hidden files, source and what .dclignore lists are not', async () => {
  const assets = ['models/a.glb', 'a.b/node_modules.png', 'data.json', 'drafts/kept.png']
  const others = [
    ['.env', '.git/config', 'models/.a/a.glb', 'index.ts', 'src/UI.TSX', 'a.mts', 'bin/index.js', 'a.cjs', 'a.js.map'],
    ['node_modules/a/a.png', 'package.json', 'yarn.lock', 'tsconfig.json', 'README.md', 'a.blend', 'drafts/a.png'],
    ['private/a.png', 'Plan.TXT'],
  ].flat()
  const dclignore = '# mine\ndrafts/*\n!drafts/kept.png\n/private/\nplan.txt\n!.env\n!*.ts'
  const { served } = await shop({ ...filled([...assets, ...others]), '.dclignore': dclignore })
  expect(await served([...assets, ...others, '.dclignore', 'bin/game.dat'])).toEqual(assets)
})

test('no spelling or link leads to such a file', async () => {
  const { folder, served } = await shop({ ...filled(['.env', 'a.png', 'private/a.png']), '.dclignore': 'private' })
  const links = {
    'env.png': '.env',
    'main.png': 'bin/game.dat',
    public: 'private',
    '.b.png': 'a.png',
    'b.png': 'a.png',
  }
  for (const [link, target] of Object.entries(links)) symlinkSync(target, join(folder, link))
  const spellings = ['./.env', '/.env', '.\\.env', 'bin/../.env', '../shop/.env', 'private\\a.png', 'bin//game.dat']
  const linked = ['env.png', 'main.png', 'public/a.png', '.b.png']
  expect(await served([...spellings, ...linked, 'b.png', './a.png'])).toEqual(['b.png', './a.png'])
})

test('the refusal says why, and does not tell whether the file exists', async () => {
  const { renderer } = await shop({ '.env': 'x' })
  for (const path of ['.env', '.nothing'])
    await expect(renderer.readFile('shop', path)).rejects.toThrow(`"${path}" is not served: it is hidden`)
})

test.each([
  ['a byte order mark and CRLF', '\ufeffcafé.png\r\nb.png\r\n'],
  ['UTF-16', Buffer.from('\ufeffcafé.png\r\nb.png', 'utf16le')],
  ['decomposed accents', 'café.png\nb.png'.normalize('NFD')],
])('.dclignore with %s', async (_, saved) => {
  const paths = ['café.png', 'b.png', 'c.png']
  expect(await (await shop({ ...filled(paths), '.dclignore': saved })).served(paths)).toEqual(['c.png'])
})

test('a .dclignore that is not UTF-8 gets a warning with the line', async () => {
  const { world } = await shop({ '.dclignore': Buffer.from('a\ncafé.png', 'latin1') })
  expect(world.logs).toEqual([expect.stringContaining('.dclignore, line 2, column 4: this is not UTF-8')])
})

test.each([
  [`a\n${'**/a/'.repeat(14)}b`, '.dclignore, line 2: a pattern may have "**/" twice at most'],
  ['a\n'.repeat(40_000), '.dclignore is over 65536 bytes'],
])('a .dclignore that would stall the kernel serves nothing, and says so (%#)', async (saved, message) => {
  const { world, served } = await shop({ 'b.png': 'x', '.dclignore': saved })
  expect(await served(['b.png'])).toEqual([])
  expect(world.logs).toEqual([expect.stringContaining(message)])
})

test('the scene itself still reads all its files', async () => {
  const { world } = await shop({ '.env': 'key' })
  expect(await world.scene('shop').call('sizeOf', '.env')).toBe(3)
})
