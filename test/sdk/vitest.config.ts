import { defineConfig } from 'vitest/config'
import main from '../../vitest.config.mjs'

// Apart from `npm test`, because it installs the whole SDK.
export default defineConfig({
  test: { ...main.test, projects: undefined, include: ['test/sdk/*.sdk.ts'], hookTimeout: 900_000 },
})
