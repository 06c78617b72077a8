import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'

const QUICK = ['--threads', '0']
const TEXT = 'two\nlines \u001b[2J \u009b \u202e'

const noisy = () =>
  folderWith({
    'noisy/scene.json': { main: 'index.ts' },
    'noisy/index.ts': `import { requestEntities } from 'scenelink/scene'
      export async function main() {
        console.log(${JSON.stringify(TEXT)})
        await requestEntities({ scene: 'avatars' })
        throw new Error('oops')
      }`,
  })

const objectsOf = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

test('a JSON log has one object a line, keeps text whole, and repeats in lockstep', async () => {
  const args = ['run', 'noisy', 'missing', '--ticks', '6', ...QUICK]
  const cwd = noisy()
  const [first, second] = await Promise.all([
    scenelink([...args, '--log', 'json'], { cwd }).ended(),
    scenelink(args, { cwd, env: { SCENELINK_LOG: 'json' } }).ended(),
  ])

  expect(objectsOf(first.stdout)).toMatchObject([
    { time: '2026-01-01T00:00:00.033Z', level: 'info', event: 'log', scene: 'noisy', message: TEXT },
    { level: 'info', event: 'pairing', requester: 'noisy', owner: 'avatars', status: 'live', grant: { mode: 'read' } },
    { level: 'error', event: 'exception', scene: 'noisy', message: expect.stringContaining('Error: oops\n') },
  ])
  expect(objectsOf(first.stderr)).toMatchObject([{ level: 'error', message: expect.stringContaining('missing') }])
  expect(first.stdout).not.toMatch(/[^\n -~]/)
  expect(second).toEqual(first)
})

test('Pulse logs JSON too, and an unknown format is wrong usage', async () => {
  const pulse = scenelink(['pulse', '--port', '0', '--log', 'json'])
  const wrong = await scenelink(['pulse', '--log', 'xml']).ended()
  await pulse.printed(/\n/)

  expect(objectsOf(pulse.stdout)).toMatchObject([{ event: 'notice', message: expect.stringContaining('listens on') }])
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('must be one of auto, plain, json') })
})

test('a pipe gets plain lines, and Ctrl-C ends the run in order', async () => {
  const cwd = noisy()
  const run = scenelink(['run', 'noisy', '--port', '0', '--dump', 'out.json', ...QUICK], { cwd })
  await run.printed(/oops/)

  run.child.kill('SIGINT')

  expect(await run.exitCode).toBe(0)
  expect(existsSync(join(cwd, 'out.json'))).toBe(true)
  expect(run.stdout).toContain('[noisy] two\n[noisy] lines \\u001b[2J \\u009b \\u202e\n')
  expect(run.stdout).not.toContain('\u001b')
  expect(run.stdout + run.stderr).not.toContain('Trying again')
})

test('a Ctrl-C that npm repeats does not cut the ending short', () => {
  const script = `import { onInterrupt } from './dist/cli/interrupt.js'
    const running = setInterval(() => {}, 1000)
    onInterrupt(() => {
      process.kill(process.pid, 'SIGINT')
      setImmediate(() => clearInterval(running))
    })
    process.kill(process.pid, 'SIGINT')`

  expect(spawnSync(process.execPath, ['--input-type=module', '-e', script])).toMatchObject({ status: 0, signal: null })
})
