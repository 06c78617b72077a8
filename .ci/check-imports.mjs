// Dependencies run one way: a file imports only from its own row of a table below, or from an earlier one, and no files
// import each other in a circle. Usage: node .ci/check-imports.mjs [ROOT]
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'

/** For each folder that has an order, its rows. Entries that share a row may not import each other. */
const ORDERS = {
  '': ['platform', 'proto', 'crdt', 'pulse', 'scenes', 'kernel', 'renderer-stub', 'test-kit', 'cli', 'test', 'bench'],
  'scenes/': [
    'contract',
    'components.ts',
    'explorer',
    'library avatars thin engine',
    'entry.ts',
    'examples starter multiplayer-starter lobby-example',
  ],
  'kernel/': [
    'limits.ts',
    'events.ts',
    'writes.ts',
    'loading',
    'runtime',
    'sharing',
    'storage',
    'world',
    'players',
    'renderer',
    'metrics',
    'inspector',
    'cluster',
    'realm',
    'server',
    'options.ts',
    'kernel.ts',
    'index.ts',
  ],
}

/** Imports that the order allows, and the design does not: the importer, what it imports, and why not. */
const FORBIDDEN = [
  [/^kernel\//, /^pulse\/(server\/|index)/, "the kernel may import Pulse's client, and not its server"],
  [/^renderer-stub\//, /^kernel\//, 'the renderer stub reaches the kernel by RPC only'],
  [/^crdt\//, /^node:/, 'crdt/ does no I/O'],
]

const GATE = 'kernel/writes.ts'
const SHIPPED = /^(?!test\/|bench\/)/
const IMPORT = /^(?:import|export)\s+(type\s)?(?:[\w\s,*{}$]+from\s+)?'([^']+)'|\bimport\('([^']+)'\)/gm

/** The source file behind a relative import, which may name its build in dist/. Any other import is kept as it is. */
function resolve(file, specifier) {
  if (!specifier.startsWith('.')) return specifier
  return posix
    .join(posix.dirname(file), specifier)
    .replace(/^dist\//, '')
    .replace(/\.js$/, '.ts')
}

const entryOf = (path, folder) => path.slice(folder.length).split('/')[0]
const rowOf = (path, folder) => ORDERS[folder].findIndex((row) => row.split(' ').includes(entryOf(path, folder)))
const orderedFoldersOf = (path) => Object.keys(ORDERS).filter((folder) => path.startsWith(folder))

function orderError(file, target) {
  for (const folder of orderedFoldersOf(file).filter((it) => target.startsWith(it))) {
    const [from, to] = [entryOf(file, folder), entryOf(target, folder)]
    if (from !== to && rowOf(target, folder) >= rowOf(file, folder))
      return `${folder}${to} does not come before ${folder}${from}`
  }
  return undefined
}

function importError(file, target, { isRelative, isTypeOnly }) {
  const forbidden = FORBIDDEN.find(([from, to]) => from.test(file) && to.test(target))
  if (forbidden) return forbidden[2]
  if (file.startsWith('crdt/') && target.startsWith('@dcl/') && !isTypeOnly) return 'crdt/ takes only types from @dcl'
  return isRelative ? orderError(file, target) : undefined
}

/** One cycle for each import that closes one. Imports of types count too, since a reader has to follow them. */
function cyclesIn(imports) {
  const cycles = []
  const done = new Set()
  function visit(file, path) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file])
    else if (!done.has(file)) {
      for (const target of imports.get(file) ?? []) visit(target, [...path, file])
      done.add(file)
    }
  }
  for (const file of imports.keys()) visit(file, [])
  return cycles
}

process.chdir(process.argv[2] ?? '.')
const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '*.ts', '*.tsx'])
const files = String(listing).split('\0').filter(existsSync)
const imports = new Map(files.map((file) => [file, new Set()]))
const errors = []

for (const file of files) {
  const unordered = orderedFoldersOf(file).find((folder) => rowOf(file, folder) < 0)
  if (unordered !== undefined) errors.push(`${file} has no place in the order. Add it to .ci/check-imports.mjs.`)
  const text = readFileSync(file, 'utf8')
  if (SHIPPED.test(file) && file !== GATE && /\bstore\.commit\(/i.test(text))
    errors.push(`${file} commits to a store. Only the gate in ${GATE} may.`)
  for (const [, typeOnly, imported, loaded] of text.matchAll(IMPORT)) {
    const specifier = imported ?? loaded
    const target = resolve(file, specifier)
    const error = importError(file, target, { isRelative: specifier.startsWith('.'), isTypeOnly: !!typeOnly })
    if (error) errors.push(`${file} imports ${specifier}: ${error}`)
    imports.get(file).add(target)
  }
}
errors.push(...cyclesIn(imports).map((cycle) => `These files import each other: ${cycle.join(' > ')}`))

for (const error of errors) console.error(error)
console.log(`Checked the imports of ${files.length} files.`)
process.exitCode = errors.length > 0 ? 1 : 0
