// Brings a checkout up to date: dependencies, generated code, then dist/. Each step is skipped while its inputs are
// unchanged, and all output goes to stderr, so that `npm start` can run this every time.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join, relative, sep } from 'node:path'

process.chdir(import.meta.dirname)

const SOURCES = ['platform', 'proto', 'crdt', 'pulse', 'scenes', 'kernel', 'renderer-stub', 'test-kit', 'cli']
const OFFICIAL_PROTOS = 'node_modules/@dcl/protocol/proto'
const TS_PROTO = {
  local: [process.execPath, 'node_modules/ts-proto/protoc-gen-ts_proto'],
  out: 'proto/generated',
  strategy: 'all',
  opt: [
    'esModuleInterop=true',
    'importSuffix=.js',
    'oneof=unions',
    'outputServices=generic-definitions',
    'outputJsonMethods=from-only',
    'useExactTypes=false',
    'emitImportedFiles=false',
  ],
}

function run(command, args) {
  const { status } = spawnSync(command, args, {
    stdio: ['ignore', 2, 2],
    shell: command === 'npm' && process.platform === 'win32',
  })
  if (status !== 0) process.exit(status ?? 1)
}

function filesIn(path) {
  if (!existsSync(path)) return []
  if (statSync(path).isFile()) return [path]
  return readdirSync(path).flatMap((name) => filesIn(join(path, name)))
}

/** Runs `make` unless the folder `output` was made from these very inputs. */
async function step(label, inputs, output, make) {
  const hash = createHash('sha256')
  for (const file of inputs.flatMap(filesIn)) hash.update(file).update(readFileSync(file))
  const digest = hash.digest('hex')
  const stamp = join(output, '.stamp')
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return

  console.error(`scenelink: ${label}`)
  await make()
  writeFileSync(stamp, digest)
}

function install() {
  if (process.argv.includes('--installed')) return
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund'])
}

function generate() {
  rmSync('proto/generated', { recursive: true, force: true })
  const services = ['engine_api', 'players', 'restricted_actions', 'testing', 'user_identity']
  const apis = services.map((name) => `kernel/apis/${name}`)
  const shared = ['colors', 'vectors', 'sdk/user_data'].map((name) => `common/${name}`)
  const enums = ['avatar_mask', 'explorer_ui'].map((name) => `sdk/components/common/${name}`)
  const official = ['pulse', 'sdk/ecs6', ...[...apis, ...shared, ...enums].map((path) => `${path}.proto`)]
  const inputs = [
    { directory: 'proto' },
    { directory: OFFICIAL_PROTOS, paths: official.map((path) => `${OFFICIAL_PROTOS}/decentraland/${path}`) },
  ]
  const template = JSON.stringify({ version: 'v2', inputs, plugins: [TS_PROTO] })
  run(process.execPath, ['node_modules/@bufbuild/buf/bin/buf', 'generate', '--template', template])
}

/**
 * Node takes most of a second to load the command's 900 modules one by one, so they are bundled, with the packages that
 * have many files. Other packages stay where npm updates them, and each module still finds the files beside it.
 */
async function bundleCommand(build) {
  const bundled = /^(@dcl\/|@noble\/|@protobufjs\/|(protobufjs|zod|gl-matrix|multiformats|jsonc-parser)(\/|$))/
  const inPlace = {
    name: 'in place',
    setup(plugin) {
      plugin.onResolve({ filter: /^[@a-z]/ }, ({ path, importer }) =>
        bundled.test(path) || importer.includes('node_modules', import.meta.dirname.length)
          ? undefined
          : { path, external: true },
      )
      plugin.onLoad({ filter: /\.js$/ }, ({ path }) => {
        const route = relative('dist/cli', path).replaceAll(sep, '/')
        if (route.startsWith('../../')) return undefined
        const url = `new URL(${JSON.stringify(route)}, import.meta.url).href`
        return { contents: readFileSync(path, 'utf8').replace(/(?<!')import\.meta\.url/g, url) }
      })
    },
  }
  await build({
    entryPoints: ['dist/cli/main.js'],
    outdir: 'dist/cli',
    chunkNames: 'part-[hash]',
    allowOverwrite: true,
    bundle: true,
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    platform: 'node',
    mainFields: ['module', 'main'],
    format: 'esm',
    plugins: [inPlace],
  })
  chmodSync('dist/cli/main.js', 0o755)
}

async function compile() {
  rmSync('dist', { recursive: true, force: true })
  run(process.execPath, ['node_modules/typescript/bin/tsc'])

  // The guest runs inside each scene's sandbox, where there are no modules.
  const { build } = await import('esbuild')
  const guest = { entryPoints: ['dist/kernel/runtime/guest/main.js'], outfile: 'dist/kernel/runtime/guest.bundle.js' }
  await build({ ...guest, bundle: true, target: 'es2020' })
  const encoding = {
    entryPoints: ['dist/kernel/runtime/guest/encoding.js'],
    outfile: 'dist/kernel/runtime/encoding.bundle.js',
  }
  await build({ ...encoding, bundle: true, platform: 'neutral', format: 'iife', minify: true, target: 'es2020' })
  // A scene's process may read no file, so its program is one.
  const child = {
    entryPoints: ['dist/kernel/runtime/process/child/main.js'],
    outfile: 'dist/kernel/runtime/child.bundle.js',
  }
  await build({ ...child, bundle: true, platform: 'node', format: 'esm' })

  // The thin scene runs inside explorers, which give it their `~system` modules and no others.
  const thin = { entryPoints: ['dist/scenes/thin/main.js'], outfile: 'dist/thin/scene.js', external: ['~system/*'] }
  // Long property names that no explorer sees, pbf's methods above all, would be a tenth of its size.
  const ownNames = [
    'componentIds?|entity|entities|config|dataView|realloc|onMessageError|value(Length|Start)|roomForValue|arrived',
    'is(LookDue|ShapeNew|Kicked|Moved|Walking|Moving)|patchReaders|transmit|hostedIds|localIdOf|fullCalls|trouble',
    'drawnAs|shownAs|sendEmote|onWelcome',
  ]
  const mangleProps = new RegExp(`^(read|write|take|next)[A-Z]|^(${ownNames.join('|')})$|Seconds$`)
  await build({ ...thin, bundle: true, minify: true, mangleProps, format: 'cjs', target: 'es2020' })
  rmSync('dist/scenes/thin', { recursive: true })

  // The viewer and the play page ship as bundles alone, so what they import is not needed by an install.
  const pages = [
    { in: 'dist/renderer-stub/viewer/main.js', out: 'main' },
    { in: 'renderer-stub/viewer/style.css', out: 'style' },
    { in: 'dist/renderer-stub/viewer/play.js', out: 'play' },
    { in: 'renderer-stub/viewer/play.css', out: 'play' },
  ]
  // A page is one request, so it carries the decoder of compressed models.
  const draco = (file) =>
    `data:;base64,${readFileSync(`node_modules/three/examples/jsm/libs/draco/gltf/${file}`, 'base64')}`
  const decoder = { js: draco('draco_wasm_wrapper.js'), wasm: draco('draco_decoder.wasm') }
  await build({
    entryPoints: pages,
    define: { DRACO_DECODER: JSON.stringify(decoder) },
    outdir: 'dist/viewer',
    bundle: true,
    minify: true,
    format: 'esm',
    external: ['ws'],
  })
  rmSync('dist/renderer-stub/viewer', { recursive: true })
  await bundleCommand(build)
}

await step('installing dependencies', ['package-lock.json'], 'node_modules', install)
await step(
  'generating protocol code',
  ['proto/scenelink', 'package-lock.json', 'build.mjs'],
  'proto/generated',
  generate,
)
await step('compiling', [...SOURCES, 'tsconfig.json', 'build.mjs'], 'dist', compile)
