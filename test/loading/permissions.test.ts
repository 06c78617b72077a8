// Permissions go to what the operator named. A scene cannot get them by taking a name.
import { renameSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createKernel } from 'scenelink'
import { describe, expect, onTestFinished, test } from 'vitest'
import { folderOf, folderWith, scenelink } from '../command.js'
import { worldOf } from '../worlds.js'

/** QuickJS has no WebAssembly, and a process has no `Error.prepareStackTrace` to set. */
const BUNDLE = `
exports.isTrusted = () => typeof WebAssembly === 'object' && !Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace')?.set
exports.onStart = () => console.log(exports.isTrusted() ? 'in V8' : 'sandboxed')
exports.mayRead = async () => !(await require('~system/Entitlements').getPlayerEntitlement({})).refusal
exports.refusalOf = (url) => fetch(url, { method: 'TRACE' }).catch((error) => error.message)`
const manifest = (name?: string) => ({ main: 'index.js', scenelink: { name } })
const sceneIn = (folder: string, name?: string) =>
  folderOf(folder, { 'scene.json': manifest(name), 'index.js': BUNDLE })
const BY_NAME = { trusted: false, permissions: { gate: { trusted: true, entitlements: true } } }
const rightsOf = async (world, name = 'gate') => [
  await world.scene(name).call('isTrusted'),
  await world.scene(name).call('mayRead'),
]
const ALL = [true, true]
const NONE = [false, false]

test('the permissions of a load last through reloads, and end with the unload', async () => {
  const world = await worldOf([], { trusted: false })
  const gate = await world.load(sceneIn('gate'), { permissions: { trusted: true, entitlements: true } })
  await gate.reload()
  await expect(world.load(sceneIn('other', 'gate'), { permissions: { trusted: false } })).rejects.toThrow('Two scenes')
  await gate.reload(sceneIn('gate'))
  expect(await rightsOf(world)).toEqual(ALL)

  await gate.unload()
  await world.load(sceneIn('gate'))
  expect(await rightsOf(world)).toEqual(NONE)
})

test('the permissions of a folder follow it under any name and spelling, and go to no other', async () => {
  const folder = sceneIn('gate', 'portal')
  symlinkSync(folder, `${folder}-link`)
  const folderPermissions = { [`${folder}-link/`]: BY_NAME.permissions.gate }
  const world = await worldOf([sceneIn('other', 'gate'), folder], { trusted: false, folderPermissions })
  expect(await rightsOf(world, 'portal')).toEqual(ALL)
  expect(await rightsOf(world, 'gate')).toEqual(NONE)

  await world.scene('portal').reload(sceneIn('portal'))
  expect(await rightsOf(world, 'portal')).toEqual(NONE)
})

test('a load outranks a folder, which outranks a name, key by key', async () => {
  const folder = sceneIn('gate')
  const world = await worldOf([folder], { ...BY_NAME, folderPermissions: { [folder]: { trusted: false } } })
  expect(await rightsOf(world)).toEqual([false, true])
  await world.scene('gate').unload()
  await world.load(folder, { permissions: { trusted: true } })
  expect(await rightsOf(world)).toEqual(ALL)
})

test('a misspelt permission is refused', async () => {
  const kernel = createKernel({ threads: 0 })
  onTestFinished(() => kernel.close())
  const folder = sceneIn('gate')
  await expect(kernel.load(folder, { trusted: true } as object)).rejects.toThrow('has no option "trusted"')
  await expect(kernel.load(folder, { permissions: { trust: false } as object })).rejects.toThrow('no option "trust"')
  expect(() => createKernel({ folderPermissions: { [folder]: { allowedHosts: ['*'] } } })).toThrow('is not a host')
})

describe('by name', () => {
  test.each([
    ["its folder's", () => sceneIn('gate'), 0],
    ["its folder's, and in scene.json too", () => sceneIn('gate', 'gate'), 0],
    ['given inline', () => ({ name: 'gate', bundle: BUNDLE }), 0],
    ['its own choice', () => sceneIn('other', 'gate'), 1],
  ])('a scene has them where the name is %s', async (_, source, warnings) => {
    const world = await worldOf([source()], BY_NAME)
    expect(await rightsOf(world)).toEqual(ALL)
    expect(world.logs.filter((line) => line.includes('which it chose itself'))).toHaveLength(warnings)
  })

  test.each([
    ['last', () => [sceneIn('gate'), sceneIn('other', 'gate')]],
    ['first', () => [sceneIn('other', 'gate'), sceneIn('gate')]],
    ['before an inline scene', () => [sceneIn('other', 'gate'), { name: 'gate', bundle: BUNDLE }]],
  ])('nobody has them if an impostor comes %s', async (_, sources) => {
    const [first, second] = sources()
    const world = await worldOf([first], BY_NAME)
    await expect(world.load(second)).rejects.toThrow('Two scenes are named "gate"')
    expect(await rightsOf(world)).toEqual(NONE)
    expect(world.logs.join()).toContain('The permissions of the name "gate" are withheld')
  })

  test.each([
    ['works', {}],
    ['does not compile', { 'scene.json': { main: 'index.ts' }, 'index.ts': '(' }],
    ['has a broken scene.json', { 'scene.json': '{' }],
  ])('an impostor never runs with them when it is loaded beside a scene that %s', async (_, files) => {
    const world = await worldOf([], BY_NAME)
    const real = folderOf('gate', { 'scene.json': manifest(), 'index.js': BUNDLE, ...files })
    await Promise.allSettled([world.load(sceneIn('other', 'gate')), world.load(real)])
    expect(world.logs).toEqual([expect.stringContaining('withheld'), '[gate] sandboxed'])
  })

  test('another folder does not inherit them, after an unload or by a reload', async () => {
    const unloaded = await worldOf([sceneIn('gate')], BY_NAME)
    await unloaded.scene('gate').unload()
    await unloaded.load(sceneIn('other', 'gate'))
    expect(await rightsOf(unloaded)).toEqual(NONE)

    const reloaded = await worldOf([sceneIn('gate')], BY_NAME)
    await reloaded.scene('gate').reload(sceneIn('other', 'gate'))
    expect(await rightsOf(reloaded)).toEqual(NONE)
  })

  test('a link that is pointed at a new version keeps them, as does an inline stand-in', async () => {
    const folder = sceneIn('gate')
    renameSync(folder, `${folder}-v1`)
    symlinkSync(`${folder}-v1`, folder)
    const world = await worldOf([folder], BY_NAME)
    unlinkSync(folder)
    symlinkSync(sceneIn('v2'), folder)
    await world.scene('gate').reload()
    expect(await rightsOf(world)).toEqual(ALL)
    await world.scene('gate').reload({ name: 'gate', bundle: BUNDLE })
    expect(await rightsOf(world)).toEqual(ALL)
  })

  test('a contested name still restricts', async () => {
    const gate = { trusted: false, entitlements: false, allowedHosts: ['127.0.0.1:1', '127.0.0.2'] }
    const general = { trusted: true, entitlements: true, allowedHosts: ['127.0.0.1'] }
    const world = await worldOf([sceneIn('gate')], { ...general, permissions: { gate } })
    await expect(world.load(sceneIn('other', 'gate'))).rejects.toThrow('Two scenes')
    expect(await rightsOf(world)).toEqual(NONE)

    // Node refuses the method TRACE before it connects, so an allowed host is never reached.
    const refusalOf = (host) => world.scene('gate').call('refusalOf', `http://${host}/`)
    expect(await refusalOf('127.0.0.1:1')).toContain('TRACE')
    expect(await refusalOf('127.0.0.1:2')).toContain('may not reach')
    expect(await refusalOf('127.0.0.2:1')).toContain('may not reach')
  })
})

describe('the command', () => {
  const pair = (first?: string, second?: string) =>
    folderWith({
      'a/scene.json': manifest(first),
      'a/index.js': BUNDLE,
      'b/scene.json': manifest(second),
      'b/index.js': BUNDLE,
    })
  const run = async (cwd: string, flags: string) =>
    (await scenelink(`run a b --ticks 1 --threads 0 ${flags}`.split(' '), { cwd }).ended()).stdout

  test('a path to one of its folders means that folder, and not a scene of that name', async () => {
    const stdout = await run(pair('./b', 'gate'), '--trust ./b --allow-entitlements b/')
    expect(stdout).toBe('[./b] sandboxed\n[gate] in V8\n')
  })

  test('any other value is a name, and one that matches nothing is pointed out', async () => {
    const stdout = await run(pair('team/gate', 'a'), '--trust team/gate --trust ./c')
    expect(stdout).toContain('[team/gate] in V8')
    expect(stdout).toContain('[a] sandboxed')
    expect(stdout).toContain('"./c" is given permissions, but is neither a loaded scene nor a folder of this run')
  })

  test('under --watch, a scene that takes the name costs both the permissions', async () => {
    const folder = join(pair(), 'b')
    const command = scenelink('run a b --watch --port 0 --threads 0 --trust a'.split(' '), { cwd: dirname(folder) })
    await command.printed(/\[a\] in V8[\s\S]*watching for changes/)
    writeFileSync(join(folder, 'scene.json'), JSON.stringify(manifest('a')))
    await command.printed(/are withheld[\s\S]*\[a\] sandboxed/)
  })
})
