import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    // Many tests wait for a process or a socket, so no core is kept free.
    maxWorkers: '100%',
    // Only a guard against hangs: no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node loads the built package itself, as it does for a user. It cannot load @dcl/ecs, whose imports lack extensions.
    server: { deps: { external: [/^(?!.*node_modules).*\/dist\//], inline: [/@dcl\/ecs(-math)?\/dist\//] } },
    projects: [
      { extends: true, test: { name: 'all', include: ['test/**/*.test.ts'] } },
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
