import { test } from 'vitest'
import { simulate } from './simulate.js'

/** Seeds that once found a fault. */
const KEPT = [57, 105, 188, 976, 2355, 5142, 7738]
const FIRST = Array.from({ length: 40 }, (_, index) => index + 1)
const QUICK = 5
const QUICK_WITH_PLAYERS = 20

const sharing = (seed) => simulate('sharing', seed)
const players = (seed) => simulate('players', seed)

test.each([...KEPT, ...FIRST.slice(0, QUICK)])('seed %i keeps every guarantee', sharing)
test.each(FIRST.slice(QUICK))('seed %i keeps every guarantee', { tags: 'slow' }, sharing)
test.each(FIRST.slice(0, QUICK_WITH_PLAYERS))('seed %i keeps the guarantees to players', players)
test.each(FIRST.slice(QUICK_WITH_PLAYERS))('seed %i keeps the guarantees to players', { tags: 'slow' }, players)
test.each(FIRST)('seed %i ends with one text, and nothing in it from a reader', (seed) => simulate('text', seed))
