// A scene that cannot be loaded gets a message that names the cause, and leaves nothing behind.
import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { LoadError } from 'scenelink'
import { describe, expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { SANDBOXES } from '../runtime/probe.js'
import { worldOf } from '../worlds.js'

const BUNDLE = 'exports.onUpdate = () => {}'
const main = 'index.js'

async function refusalOf(source, options = {}) {
  const { kernel } = await worldOf([], options)
  const error = await kernel.load(source).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(LoadError)
  expect(kernel.scenes.map(({ name }) => name)).toEqual(['avatars'])
  return error.message
}

const sharing = (share) => ({ main, scenelink: { share: [{ components: ['core::Transform'], ...share }] } })

test.each(
  [
    ['', 'is empty'],
    ['{\r\n  "main": "index.js"\r\n  "scene": {}\r\n}', 'line 3, column 3: this is not valid JSON (comma expected)'],
    ['{ "main": "index.js"', 'not valid JSON (close brace expected)'],
    ['{ “main”: “index.js” }', 'line 1, column 3: this is not valid JSON (invalid symbol). Use straight double quotes'],
    ['{ "main": "src\\index.js" }', 'Write a backslash as \\\\, or use /.'],
    ['{ "main": "dist\\bundle.js" }', '"main" has a control character. Write a backslash as \\\\, or use /'],
    ['{ "main": "index.js", "main": "other.js" }', '"main" is given twice, with different values'],
    [Buffer.from('{ "main": "index.js" }', 'utf16le'), 'Save the file as UTF-8'],
    ['['.repeat(100_000), 'is nested too deeply'],
    [[], 'the file must be an object'],
    [{}, `"main" must name the scene's code`],
    [{ main: 'bin/index.js' }, 'names "bin/index.js" as its main, but there is no such file. Build the scene'],
    [{ main: 'index.ts' }, 'there is no such file. Create it'],
    [{ main: '../index.js' }, `"../index.js" is outside the scene's folder`],
    [{ main, scene: { base: '10;-5' } }, '"scene.base" is "10;-5", but must be two whole numbers'],
    [{ main, scene: { parcels: ['1,1', '1.5,2'] } }, '"scene.parcels[1]" is "1.5,2"'],
    [{ main, scene: { parcels: '1,1' } }, '"scene.parcels" must be a list'],
    [{ main, scene: { parcels: ['1,1', '1,2'] } }, '"scene.base" is missing'],
    [{ main, scene: { base: '0,0', parcels: ['1,1'] } }, '"scene.base" is 0,0, which is not in "scene.parcels"'],
    [{ main, runtimeVersion: '6' }, 'belongs to an SDK6 scene'],
    [{ main, runtimeVersion: '8' }, '"runtimeVersion" is "8", and scenelink runs SDK7 only'],
    [{ main, scenelink: { name: '@host' } }, `"@host" cannot be a scene's name`],
    [{ main, scenelink: { tickRate: 60 } }, '"scenelink.tickRate" must be a number above 0, and 30 at most'],
    [{ main, scenelink: { players: 'no' } }, '"scenelink.players" must be true or false'],
    [sharing({ whith: ['map'] }), '"scenelink.share[0]" has the unknown key "whith"'],
    [sharing({ components: ['Transform'] }), 'Write "core::Transform"'],
    [sharing({ components: ['core::Transfrom'] }), 'which is no core component'],
    [sharing({ from: 600, to: 512 }), '"scenelink.share[0]" is wrong'],
    [sharing({ writable: ['core::Material'] }), 'has a "writable" that is not in "components"'],
  ].map(([saved, message]) => [message, saved]),
)('scene.json: %s', async (message, saved) => {
  const folder = folderOf('gate', { 'scene.json': saved, [main]: BUNDLE })
  const refusal = await refusalOf(folder)
  expect(refusal).toContain(join(folder, 'scene.json'))
  expect(refusal).toContain(message)
})

test('a folder that is missing, is a file, or has no scene.json', async () => {
  const folder = folderOf('gate', { [main]: BUNDLE })
  expect(await refusalOf(join(folder, 'nowhere'))).toContain('nowhere is not a folder')
  expect(await refusalOf(join(folder, main))).toContain('index.js is not a folder')
  expect(await refusalOf(folder)).toContain('scene.json is missing')
})

test.each([
  ['is not built', { 'package.json': { dependencies: { 'decentraland-ecs': 'latest' } } }],
  ['is built', { [main]: 'dcl.subscribe("sceneStart"); dcl.onUpdate(function (dt) {})' }],
])('an SDK6 scene that %s', async (_name, files) => {
  expect(await refusalOf(folderOf('old', { 'scene.json': { main }, ...files }))).toContain('belongs to an SDK6 scene')
})

test.each([
  ['const open = true\nconst = 1', /door\.ts:2:7 does not compile: Expected identifier/],
  [`import 'left-out'`, /door\.ts:1:8 does not compile: Could not resolve "left-out"\. .* install the package/],
  [`import '@dcl/sdk/players'`, /door\.ts:1:8 does not compile: Could not resolve "@dcl\/sdk\/players"/],
])('TypeScript that does not compile: %j', async (code, message) => {
  const files = { 'scene.json': { main: 'index.ts' }, 'index.ts': `import './door'`, 'door.ts': code }
  expect(await refusalOf(folderOf('gate', files))).toMatch(message)
})

test.each([
  `export { default } from '../outside.json'`,
  `export { default } from '../outside.txt'`,
  `export { default } from '../outside.ts' with { type: 'text' }`,
  `export { default } from './link.js'`,
  `export { default } from '../outside.json?.js'`,
  `export { default } from '../outside.json#.js'`,
  `export { default } from '../outside.json?node_modules'`,
  `export { default } from '../outside.json?<stdin>'`,
  `export { default } from '../outside.ts?.js' with { type: 'bytes' }`,
  `export { default } from './link.js?.js'`,
  `export { default } from '../my_node_modules/a/outside.json'`,
  `export { default } from '../node_modules/.cache/outside.json'`,
  `export { default } from './node_modules/a/link.json'`,
  `export { default } from 'a'`,
  `export const load = (name) => require('../outside' + name + '.json')`,
])('TypeScript cannot take data from outside its folder: %s', async (code) => {
  const outside = {
    '../outside.json': { key: 1 },
    '../outside.txt': 'key',
    '../outside.ts': '// key',
    '../my_node_modules/a/outside.json': { key: 1 },
    '../node_modules/.cache/outside.json': { key: 1 },
    'node_modules/a/index.js': `export { default } from '../../../outside.json'`,
  }
  const folder = folderOf('gate', { 'scene.json': { main: 'index.ts' }, 'index.ts': code, ...outside })
  symlinkSync('../outside.json', join(folder, 'link.js'))
  symlinkSync('../../../outside.json', join(folder, 'node_modules/a/link.json'))
  expect(await refusalOf(folder)).toMatch(/imports \S+outside\.\w+, which is outside the scene's folder/)
})

test("a scene inside a package cannot take that package's other data", async () => {
  const files = { 'scene.json': { main: 'index.ts' }, 'index.ts': `import '../outside.json'`, '../outside.json': {} }
  expect(await refusalOf(folderOf('node_modules/a/gate', files))).toContain("outside the scene's folder")
})

test('a bundle that is empty, or too large', async () => {
  const withBundle = (code) => folderOf('gate', { 'scene.json': { main }, [main]: code })
  expect(await refusalOf(withBundle(''))).toContain('exports neither onStart nor onUpdate')
  expect(await refusalOf(withBundle(BUNDLE.repeat(9)), { limits: { fileBytes: 99 } })).toContain('"fileBytes" is 99')
})

describe.each(SANDBOXES)('in $sandbox', ({ chosen }) => {
  test.each([
    ['has a syntax error', `${BUNDLE}\nconst = 1`, /could not start, because .*SyntaxError.*\n.*index\.js:2:/],
    ['throws as it loads', `${BUNDLE}\n\nmissing()`, /threw while loading: ReferenceError.*\n.*index\.js:3:/],
    ['requires a module that is not there', `${BUNDLE}\nrequire('fs')`, /There is no module "fs"/],
  ])('a bundle that %s', async (_name, code, message) => {
    expect(await refusalOf(folderOf('gate', { 'scene.json': { main }, [main]: code }), chosen)).toMatch(message)
  })
})

test('the second scene of a name is refused, with both folders, and the first runs on', async () => {
  const files = { 'scene.json': { main }, [main]: BUNDLE }
  const [first, second] = [folderOf('café', files), folderOf('café'.normalize('NFD'), files)]
  const world = await worldOf([first])
  await expect(world.load(second)).rejects.toThrow(`Two scenes are named "café": ${first} and ${second}.`)
  await expect(world.load(folderOf('avatars', files))).rejects.toThrow('the built-in avatar scene')
  await world.step()
  expect(world.scene('café').status).toMatchObject({ status: 'running', ticks: 1 })
})

test('one scene too many is refused', async () => {
  const world = await worldOf([{ name: 'first', bundle: BUNDLE }], { limits: { scenes: 1 } })
  await expect(world.load({ name: 'second', bundle: BUNDLE })).rejects.toThrow('the limit "scenes" is 1')
})

test('a reload that does not compile leaves the old code running', async () => {
  const folder = folderOf('gate', { 'scene.json': { main: 'index.ts' }, 'index.ts': 'export const version = () => 1' })
  const gate = (await worldOf([folder])).scene('gate')
  writeFileSync(join(folder, 'index.ts'), 'export const version = (')
  await expect(gate.reload()).rejects.toThrow('does not compile')
  expect(await gate.call('version')).toBe(1)
})

test('a damaged main.crdt is reported, and the scene runs', async () => {
  const files = { 'scene.json': { main }, [main]: BUNDLE, 'main.crdt': Uint8Array.of(99, 0, 0, 0, 1, 0, 0, 0, 7) }
  const world = await worldOf([folderOf('gate', files)])
  await world.step()
  expect(world.logs).toEqual([expect.stringContaining('Dropped bad CRDT bytes: in main.crdt')])
  expect(world.scene('gate').status).toMatchObject({ status: 'running', faults: 1 })
})
