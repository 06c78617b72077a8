// `npm run soak -- --kills` does the same for 200 rounds.
import { expect, test } from 'vitest'
import { killRounds } from '../soak/kills.js'

const KEEPER = new URL('../../dist/kernel/storage/keeper.js', import.meta.url)

test('kill -9 loses no save that had resolved, and leaves no half of a tick', { tags: ['slow'] }, async () => {
  expect(await killRounds(4)).toEqual([])
})

test('that check fails if a save resolves early', { tags: ['slow'] }, async () => {
  const fault = `import { Keeper } from '${KEEPER}'; Keeper.prototype.onSaved = (callback) => callback()`

  const failures = await killRounds(10, ['--import', `data:text/javascript,${encodeURIComponent(fault)}`])

  expect(failures.join('\n')).toMatch(/though \d+ was saved/)
})
