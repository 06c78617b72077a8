// A scene as people save it loads the same as a clean one.
import { renameSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { worldOf } from '../worlds.js'

const BUNDLE = `exports.onUpdate = () => console.log('é')`
const CLEAN = {
  main: 'bin/index.js',
  scene: { base: '10,-5', parcels: ['10,-5', '11,-5'] },
  scenelink: { name: 'café' },
}
const TEXT = JSON.stringify(CLEAN, null, 2)
const LOADED = {
  name: 'café',
  origin: { x: 160, y: 0, z: -80 },
  parcels: [
    { x: 10, z: -5 },
    { x: 11, z: -5 },
  ],
  logs: ['[café] é'],
}

async function load(folder) {
  const world = await worldOf([folder])
  await world.step()
  const { name, origin, parcels } = world.kernel.scenes[1]
  return { name, origin, parcels, logs: world.logs }
}

test.each([
  ['nothing odd', TEXT],
  ['a byte order mark', `\ufeff${TEXT}`],
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['UTF-16, as PowerShell writes it', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['UTF-16 with the high byte first', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
  ['decomposed accents', TEXT.normalize('NFD')],
  ['comments and trailing commas', `// mine\n${TEXT.replace('"11,-5"', '"11,-5", /* more soon */')}`],
  ['spaces in parcels', { ...CLEAN, scene: { base: '10, -5', parcels: [' 10 ,-5 ', '+11,\t-05'] } }],
  ['a parcel listed twice', { ...CLEAN, scene: { base: '10,-5', parcels: ['10,-5', '11,-5', '10, -5'] } }],
  ['unknown keys', { ...CLEAN, display: { title: 7 }, spawnPoints: null, tags: null, runtimeVersion: 7 }],
  ['backslashes in main', { ...CLEAN, main: '.\\bin\\index.js' }],
  ['a slash and spaces around main', { ...CLEAN, main: ' /bin/index.js ' }],
])('scene.json with %s', async (_name, saved) => {
  expect(await load(folderOf('plain', { 'scene.json': saved, 'bin/index.js': BUNDLE }))).toEqual(LOADED)
})

test('scene.json with a byte that is not UTF-8 loads, with a warning that names the line', async () => {
  const saved = Buffer.from('{\r\n"main": "index.js",\r\n"title": "café" }', 'latin1')
  expect((await load(folderOf('plain', { 'scene.json': saved, 'index.js': BUNDLE }))).logs).toEqual([
    expect.stringContaining('scene.json, line 3, column 14: this is not UTF-8'),
    '[plain] é',
  ])
})

test.each(['index.js', 'index.ts'])('%s keeps its strings beside a Latin-1 byte in a comment', async (main) => {
  const code = `\nconsole.log('café 日本') // onUpdate`
  const saved = Buffer.concat([Buffer.from('// ©', 'latin1'), Buffer.from(code)])
  expect((await load(folderOf('plain', { 'scene.json': { main }, [main]: saved }))).logs).toEqual(['[plain] café 日本'])
})

test('TypeScript takes data from an installed package', async () => {
  const files = {
    'scene.json': { main: 'index.ts' },
    'index.ts': `import data from '@a/b/data.json'; console.log(data.n)`,
    '../node_modules/@a/b/data.json': { n: 2 },
  }
  expect((await load(folderOf('plain', files))).logs).toEqual(['[plain] 2'])
})

test('a bundle with a byte order mark and CRLF', async () => {
  const files = { 'scene.json': CLEAN, 'bin/index.js': `\ufeff// mine\r\n${BUNDLE}\r\n` }
  expect(await load(folderOf('plain', files))).toEqual(LOADED)
})

test.each([
  ['My Scene (2)', 'My Scene (2)'],
  ['café #1 100%', 'café #1 100%'],
  ['café'.normalize('NFD'), 'café'],
])('TypeScript in the folder %j', async (folderName, name) => {
  const files = {
    'scene.json': { main: 'mes sources\\début.ts' },
    'mes sources/début.ts': `\ufeffexport function main(): void {\r\n  console.log('é')\r\n}\r\n`,
  }
  expect(await load(`${folderOf(folderName, files)}/`)).toMatchObject({ name, logs: [`[${name}] é`] })
})

test('a main whose accents are composed in scene.json and decomposed on disk', async () => {
  const folder = folderOf('plain', {
    'scene.json': { ...CLEAN, main: 'été/début.js' },
    ['été/début.js'.normalize('NFD')]: BUNDLE,
  })
  expect(await load(folder)).toEqual(LOADED)
})

test('TypeScript takes data from its own folder, and code from a neighbour', async () => {
  const files = {
    'scene.json': { main: 'index.ts' },
    'index.ts': `import { n } from './data.json'; import { twice } from '../other/twice'; console.log(twice(n))`,
    'data.json': { n: 2 },
    '../other/twice.ts': 'export const twice = (n: number) => 2 * n',
  }
  expect((await load(folderOf('plain', files))).logs).toEqual(['[plain] 4'])
})

test('a folder that is reached through a link has the name of the link', async () => {
  const folder = folderOf('plain', { 'scene.json': { main: 'index.js' }, 'index.js': BUNDLE })
  renameSync(folder, `${folder}-v2`)
  symlinkSync(`${folder}-v2`, folder)
  expect(await load(join(folder, '.'))).toMatchObject({ name: 'plain', logs: ['[plain] é'] })
})

test.each([
  ['a base alone', { scene: { base: '1,2' } }, [{ x: 1, z: 2 }]],
  ['one parcel alone', { scene: { parcels: ['1,2'] } }, [{ x: 1, z: 2 }]],
  ['no place', {}, []],
  ['a portable experience', { isPortableExperience: true, scene: { base: '1,2', parcels: ['1,2'] } }, []],
])('the parcels of %s', async (_name, place, parcels) => {
  const folder = folderOf('plain', { 'scene.json': { main: 'index.js', ...place }, 'index.js': BUNDLE })
  expect((await load(folder)).parcels).toEqual(parcels)
})

test('the guest stands in the middle of the default spawn point', async () => {
  const spawnPoints = [{ position: { x: 1, y: 1, z: 1 } }, { default: true, position: { x: [2, 4], y: 0, z: [5] } }]
  const world = await worldOf([
    folderOf('plain', { 'scene.json': { main: 'index.js', spawnPoints }, 'index.js': BUNDLE }),
  ])
  expect(world.scene('plain').get(1, 'core::Transform').position).toEqual({ x: 3, y: 0, z: 5 })
})

test('a spawn point that cannot be read is pointed out', async () => {
  const spawnPoints = [{ position: { x: 1, y: null, z: 1 } }]
  const files = { 'scene.json': { main: 'index.js', spawnPoints }, 'index.js': BUNDLE }
  expect((await load(folderOf('plain', files))).logs[0]).toContain('"spawnPoints[0].position.y" cannot be read')
})

test('a misspelt setting is pointed out', async () => {
  const files = { 'scene.json': { main: 'index.js', scenelink: { tickrate: 5 } }, 'index.js': BUNDLE }
  expect((await load(folderOf('plain', files))).logs[0]).toContain(
    '"scenelink.tickrate" is ignored. The settings there are name, share, tickRate, players, sleep, runs, roles, deployments.',
  )
})
