// `npm run soak -- --kills` does the same for 200 rounds.

import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderWith } from '../command.js'
import { killRounds } from '../soak/kills.js'

const RUN = new URL('../../dist/cli/run.js', import.meta.url)
const KEEPER = new URL('../../dist/kernel/storage/keeper.js', import.meta.url)

test('kill -9 loses no save that had resolved, and leaves no half of a tick', { tags: ['slow'] }, async () => {
  expect(await killRounds(4)).toEqual([])
})

test('that check fails if a save resolves early', { tags: ['slow'] }, async () => {
  // The command itself is a bundle, which has its own copy of the class.
  const faulty = `import { Keeper } from '${KEEPER}'
    import { runCommand } from '${RUN}'
    Keeper.prototype.onSaved = (callback) => callback()
    await runCommand().parseAsync(process.argv.slice(3), { from: 'user' })`

  const failures = await killRounds(10, join(folderWith({ 'main.mjs': faulty }), 'main.mjs'))

  expect(failures.join('\n')).toMatch(/though \d+ was saved/)
})
