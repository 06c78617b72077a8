// The live status as a real terminal shows it.
// @module-tag external
import { execFileSync, spawnSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith } from '../command.js'
import { need } from '../shared-folder.js'

const SCENELINK = `'${process.execPath}' '${resolve('dist/cli/main.js')}'`

function terminal(context, command: string, files = {}) {
  need(context, spawnSync('tmux', ['-V']).status === 0, 'tmux is not installed. On Debian: apt-get install tmux')
  const cwd = folderWith(files)
  const tmux = (...args: string[]) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(cwd, 'tmux'), ...args], { encoding: 'utf8' })
  // The shell outlives a Ctrl-C, to tell how the command ended.
  const script = `trap : INT; ${SCENELINK} ${command}; echo "exit $?"; cat`
  tmux('new-session', '-d', '-c', cwd, '-x', '90', '-y', '20', 'sh', '-c', script)
  onTestFinished(() => void tmux('kill-server'))
  /** With all that has scrolled away, and with wrapped lines joined. */
  const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-').replace(/ +$/gm, '').trimEnd()
  return {
    tmux,
    screen,
    shows: (pattern: RegExp) => expect.poll(screen, { timeout: 60_000, interval: 100 }).toMatch(pattern),
  }
}

test('the log scrolls above the status, through a resize, and Ctrl-C leaves the log alone', async (context) => {
  const { tmux, screen, shows } = terminal(context, 'run counter --port 0 --threads 0', {
    'counter/scene.json': { main: 'index.ts' },
    'counter/index.ts': `import { engine } from '@dcl/sdk/ecs'
      import { requestEntities } from 'scenelink/scene'
      let count = 0
      engine.addSystem(() => console.log(++count))
      export const main = () => requestEntities({ scene: 'avatars' })`,
  })
  await shows(/\[counter\] \d{2,}\n── scenelink · .*─\nscene +ticks\/s .*\ncounter +[1-9].* ms .* avatars\n/)

  tmux('resize-window', '-x', '40', '-y', '20')
  await shows(/\[counter\] \d+\n── .{36}\nscene +p50 +p99 {2}mirrors\ncounter .* avatars\n/)
  tmux('send-keys', 'C-c')
  await shows(/exit 0$/)

  const lines = screen()
    .split('\n')
    .filter((line) => !line.startsWith('scenelink: '))
  expect(lines).toEqual([...lines.slice(1).map((_, at) => `[counter] ${at + 1}`), 'exit 0'])
})

test('Pulse shows its status until Ctrl-C', async (context) => {
  const { tmux, shows } = terminal(context, 'pulse --port 0')
  await shows(/\n── Pulse · udp:.*\npeers +0\n.*\n.*\nticks +[1-9]\d*\/s · p50 .* ms · p99 .*\nrefused +nothing$/)

  tmux('send-keys', 'C-c')

  await shows(/^scenelink: Pulse listens on .*\nexit 0$/)
})
