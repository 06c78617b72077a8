import { test } from 'vitest'
import { simulate } from './simulate.js'

/** Seeds that once found a fault. */
const KEPT = [57, 105, 188, 976, 2355, 5142, 7738]

test.each([...Array.from({ length: 40 }, (_, index) => index + 1), ...KEPT])('seed %i keeps every guarantee', simulate)
