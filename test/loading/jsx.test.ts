import { expect, test } from 'vitest'
import { bundle as compile } from '../../dist/kernel/loading/bundler.js'
import { folderOf } from '../command.js'
import { scene, worldOf } from '../worlds.js'

const HUD = `
  import ReactEcs, { Label } from '@dcl/sdk/react-ecs'
  import { useMemo } from 'react'
  export const Hud = () => <><Label value={useMemo(() => 'hello', [])} /></>`
const MAIN = `
  import { ReactEcsRenderer } from '@dcl/react-ecs'
  import { Hud } from './hud'
  ReactEcsRenderer.setUiRenderer(Hud)`
const tsconfig = (compilerOptions: object) => ({ 'tsconfig.json': { compilerOptions } })

async function run(files: Record<string, string | object>) {
  const world = await worldOf([folderOf('game', { 'scene.json': { main: 'index.tsx' }, ...files })], { trusted: false })
  await world.step(2)
  return world.scene('game')
}

test.each([
  ['no tsconfig.json', { 'hud.tsx': HUD }],
  ['a .jsx file', { 'hud.jsx': HUD }],
  ["the SDK's JSX settings", { 'hud.tsx': HUD, ...tsconfig({ jsx: 'react', jsxFactory: 'ReactEcs.createElement' }) }],
  ["React's automatic JSX", { 'hud.tsx': HUD, ...tsconfig({ jsx: 'react-jsx' }) }],
  [
    'another React installed',
    { 'hud.tsx': HUD, 'node_modules/react/package.json': {}, 'node_modules/react/index.js': '' },
  ],
])('a React UI needs no install, with %s', async (_, files) => {
  const game = await run({ 'index.tsx': MAIN, ...files })

  expect(game.getEntitiesWith('core::UiText').map(([, { value }]) => value)).toEqual(['hello'])
})

test("a scene's own React UI is used, with the React that it has", async () => {
  const game = await run({
    'index.tsx': `import { own } from '@dcl/sdk/react-ecs'; import { version } from 'react'; console.log(own, version)`,
    'node_modules/@dcl/sdk/react-ecs.js': `export * from '@dcl/react-ecs'`,
    'node_modules/@dcl/react-ecs/package.json': {},
    'node_modules/@dcl/react-ecs/index.js': `export const own = 'own'`,
    'node_modules/react/package.json': {},
    'node_modules/react/index.js': `export const version = 'theirs'`,
  })

  expect(game.logs).toEqual(['own theirs'])
})

test.each(['/** @jsx h */ const h = (tag) => tag', 'const React = { createElement: (tag) => tag }'])(
  'JSX means what the file says: %s',
  async (factory) => {
    const game = await run({ 'index.tsx': `${factory}\nconsole.log(<door />)` })

    expect(game.logs).toEqual(['door'])
  },
)

test('inline source keeps its casts, even beside text that looks like a tag', async () => {
  const world = await worldOf([scene('game', `const same = <T>(it: T) => it; console.log(same(<string>'<b>x</b>'))`)])

  expect(world.scene('game').logs).toEqual(['<b>x</b>'])
})

test('an error in inline JSX is reported at its own line', async () => {
  const source = 'const good = <a b="c" />\nconst bad = ='

  await expect(worldOf([{ name: 'game', source }])).rejects.toThrow(/game\.ts:2:13 does not compile/)
})

test.each([
  ['scenelink/scene', false],
  ['scenelink/scene/ui', true],
])('a scene that imports %s bundles React: %s', async (module, hasReact) => {
  const { code } = await compile({ folder: process.cwd(), name: 'game', text: `export * from '${module}'` }, 0)

  expect(code.includes('react.production')).toBe(hasReact)
})
