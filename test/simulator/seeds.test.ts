import { test } from 'vitest'
import { simulate } from './simulate.js'

/** Seeds that once found a fault. */
const KEPT = [57, 105, 188, 976, 2355, 5142, 7738]
const FIRST = Array.from({ length: 40 }, (_, index) => index + 1)
const QUICK = 5

test.each([...KEPT, ...FIRST.slice(0, QUICK)])('seed %i keeps every guarantee', simulate)
test.each(FIRST.slice(QUICK))('seed %i keeps every guarantee', { tags: 'slow' }, simulate)
