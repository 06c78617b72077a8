// Made bundles/ from the two scenes here: `node make.mjs CHECKOUT`, where CHECKOUT is commit fb6ea10 after `npm install`.
// Never make them from a later commit: they stand for the bundles that authors have already built.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { build } from 'esbuild'

if (!process.argv[2]) throw new Error('Give the path of a built checkout of commit fb6ea10.')
const checkout = resolve(process.argv[2])
const outdir = join(import.meta.dirname, 'bundles')

const { outputFiles } = await build({
  entryPoints: {
    owner: join(import.meta.dirname, 'owner.ts'),
    requester: join(import.meta.dirname, 'requester.ts'),
    entry: join(checkout, 'dist/scenes/entry.js'),
  },
  absWorkingDir: checkout,
  alias: { 'scenelink/scene': join(checkout, 'dist/scenes/library/index.js') },
  // The test adds other people's packages, so that none of their code is committed.
  packages: 'external',
  // In an ES module esbuild would wrap `require`. The test gives it back its name.
  define: { require: 'requireSystem' },
  bundle: true,
  // The scenes share one copy of the library on disk.
  splitting: true,
  chunkNames: 'library-[hash]',
  format: 'esm',
  target: 'es2020',
  outdir,
  write: false,
})

rmSync(outdir, { recursive: true, force: true })
mkdirSync(outdir)
// esbuild names each source in a comment, and the scenes' paths depend on where the checkout is.
for (const { path, text } of outputFiles) writeFileSync(path, text.replace(/^\/\/ \.\.\/.*\//gm, '// '))
