import { execFileSync, spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { folderWith } from '../command.js'

function check(files) {
  const folder = folderWith(files)
  execFileSync('git', ['init', '--quiet'], { cwd: folder })
  return spawnSync(process.execPath, ['.ci/check-imports.mjs', folder], { encoding: 'utf8' })
}

test('imports that follow the order pass', () => {
  expect(
    check({ 'kernel/world/a.ts': `import '../limits.js'`, 'kernel/limits.ts': `import '../crdt/b.js'` }).status,
  ).toBe(0)
})

test.each([
  [
    { 'crdt/a.ts': `import './b.js'`, 'crdt/b.ts': `import './c.js'`, 'crdt/c.ts': `import type { A } from './a.js'` },
    'crdt/a.ts > crdt/b.ts > crdt/c.ts > crdt/a.ts',
  ],
  [{ 'crdt/a.ts': `export * from '../kernel/limits.js'` }, 'kernel does not come before crdt'],
  [{ 'kernel/sharing/a.ts': `await import('../world/b.js')` }, 'kernel/world does not come before kernel/sharing'],
  [{ 'scenes/avatars/a.ts': `import '../library/b.js'` }, 'scenes/library does not come before scenes/avatars'],
  [{ 'kernel/players/a.ts': `import '../../pulse/server/server.js'` }, 'and not its server'],
  [{ 'renderer-stub/a.ts': `import '../kernel/limits.js'` }, 'by RPC only'],
  [{ 'kernel/misc/a.ts': '' }, 'has no place in the order'],
  [{ 'kernel/world/a.ts': 'scene.store.commit([bytes], options)' }, 'Only the gate'],
])('%j fails', (files, message) => {
  expect(check(files)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) })
})
