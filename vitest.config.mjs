import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const BROWSER_TESTS = 'test/**/*.browser.test.ts'

export default defineConfig({
  test: {
    // Many tests wait for a process or a socket, so no core is kept free.
    maxWorkers: '100%',
    // Files share a process, because loading the package and warming it up takes longer than most files' tests.
    // So a test must undo what it changes in the process.
    isolate: false,
    restoreMocks: true,
    // Each scene is bundled by esbuild, a Go program that otherwise spends a third of its time collecting garbage.
    env: { GOGC: '800', SCENELINK_CACHE: fileURLToPath(new URL('node_modules/.cache/scenelink', import.meta.url)) },
    // `npm test` leaves out the tests that have a tag, and `npm run test:all` runs them too.
    tags: [
      {
        name: 'slow',
        description: 'Takes seconds, or is in a file that takes long. Quicker tests cover the same part.',
      },
      { name: 'external', description: 'Needs a program besides Node: Chromium, nats-server, openssl or tmux.' },
    ],
    // Only a guard against hangs: no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node loads the built package itself, as it does for a user. It cannot load @dcl/ecs, whose imports lack extensions.
    server: { deps: { external: [/^(?!.*node_modules).*\/dist\//], inline: [/@dcl\/ecs(-math)?\/dist\//] } },
    projects: [
      { extends: true, test: { name: 'all', include: ['test/**/*.test.ts'], exclude: [BROWSER_TESTS] } },
      // Playwright turns on async hooks for good, and with them Node aborts when a trusted scene meets its deadline.
      { extends: true, test: { name: 'browser', include: [BROWSER_TESTS], isolate: true } },
      {
        extends: true,
        test: {
          name: 'three kernels',
          include: ['test/sharing/*.test.ts'],
          setupFiles: ['test/cluster/on-three-kernels.ts'],
        },
      },
    ],
  },
})
