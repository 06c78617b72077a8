// These scenes call `~system/Testing` as the SDK's runner does. The release's tests run the SDK's own.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderOf, folderWith, scenelink } from '../command.js'

const RUNNER = `
import { engine } from '@dcl/sdk/ecs'
import { logTestResult, plan } from '~system/Testing'
export const tick = () => new Promise((resolve) => setImmediate(resolve))
export async function runAll(tests) {
  if (!DEBUG) return
  await plan({ tests: Object.keys(tests).map((name) => ({ name })) })
  for (const [name, run] of Object.entries(tests)) {
    await tick()
    const result = await run().then(() => ({ ok: true }), (error) => ({ error: String(error), stack: error.stack }))
    await logTestResult({ name, ...result })
  }
}`

const sceneWith = (name, tests) =>
  folderOf(name, {
    'scene.json': { main: 'index.ts' },
    'runner.ts': RUNNER,
    'index.ts': `import { runAll, tick } from './runner'\nexport const main = () => runAll({\n${tests}})`,
  })

test('passing tests of several scenes end with status 0', async () => {
  const folders = [sceneWith('one', 'async waits() { await tick() }'), sceneWith('two', 'async "a b"() {}')]

  const { code, stdout } = await scenelink(['test', ...folders]).ended()

  expect(stdout).toBe('one\n  pass  waits\n\ntwo\n  pass  a b\n\n2 passed, 0 failed, 0 skipped\n')
  expect(code).toBe(0)
})

test('a failure, an uncaught exception and a timeout are reported, in text and as JUnit XML', async () => {
  const folder = sceneWith(
    'game',
    `async 'a <b> & "c"'() { console.log('score \\u001b[31m1'); throw new Error('1 < 2') },
    async leaks() { void (async () => { throw new Error('stray') })(); await tick() },
    async hangs() { await new Promise(() => {}) },
    async last() {}`,
  )
  const junit = join(folderWith(), 'reports/scene.xml')

  const { code, stdout } = await scenelink(['test', folder, '--timeout', '1', '--junit', junit]).ended()

  expect(stdout).toMatch(/FAIL {2}a <b> & "c"\n +Error: 1 < 2\n +at .*index\.ts:3:\d+/)
  expect(stdout).toContain('log: score \\u001b[31m1')
  expect(stdout).toMatch(/FAIL {2}leaks\n +Error: stray/)
  expect(stdout).toMatch(/FAIL {2}hangs\n +It did not end within 1 s.*\n {2}skip {2}last\n/)
  expect(code).toBe(1)
  const xml = readFileSync(junit, 'utf8')
  expect(xml).toContain('<testsuite name="game" tests="4" failures="3" skipped="1"')
  expect(xml).toContain('name="a &#60;b&#62; &#38; &#34;c&#34;"')
  expect(xml).toContain('<failure message="Error: 1 &#60; 2">')
})

test.each([
  ['has no test', 'export function main() {}', /There is no test/],
  ['does not compile', 'export function main( {', /FAIL.*\n.*does not compile/],
])('a scene that %s ends with status 1', async (_, source, message) => {
  const folder = folderOf('game', { 'scene.json': { main: 'index.ts' }, 'index.ts': source })

  const { code, stdout, stderr } = await scenelink(['test', folder]).ended()

  expect(stdout + stderr).toMatch(message)
  expect(code).toBe(1)
})
