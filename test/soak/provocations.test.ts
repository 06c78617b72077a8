import { expect, test } from 'vitest'
import { unprovoked } from './limits/provocations.js'

test('each limit of a kernel has a provocation for `npm run soak -- --limits`', () => {
  expect(unprovoked()).toEqual([])
})
