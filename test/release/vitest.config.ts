import { defineConfig } from 'vitest/config'
import main from '../../vitest.config.mjs'

// Apart from `npm test`, because these install the package, and the whole SDK.
export default defineConfig({
  test: {
    ...main.test,
    projects: undefined,
    include: ['test/release/*.release.ts'],
    hookTimeout: 900_000,
    fileParallelism: false,
  },
})
