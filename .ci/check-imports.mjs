// A folder imports only from the folders before it, so that dependencies run one way.
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'

const ORDER = [
  'platform',
  'proto',
  'crdt',
  'pulse',
  'scenes',
  'kernel',
  'renderer-stub',
  'test-kit',
  'cli',
  'test',
  'bench',
]
const IMPORT = /^(?:import|export)\s+(type\s)?(?:[\w\s,*{}$]+from\s+)?'([^']+)'|\bimport\('([^']+)'\)/gm

const folderOf = (path) => path.split('/')[0]

function faultOf(file, specifier, typeOnly) {
  if (!specifier.startsWith('.')) {
    if (folderOf(file) !== 'crdt') return undefined
    if (specifier.startsWith('node:')) return 'crdt/ does no I/O'
    return specifier.startsWith('@dcl/') && !typeOnly ? 'crdt/ takes only types from @dcl' : undefined
  }
  const target = posix.join(posix.dirname(file), specifier)
  if (ORDER.indexOf(folderOf(target)) > ORDER.indexOf(folderOf(file))) {
    return `${folderOf(target)}/ comes after ${folderOf(file)}/`
  }
  const inKernelCore = folderOf(file) === 'kernel' && !file.startsWith('kernel/cli/')
  if (inKernelCore && /^(renderer-stub\/|pulse\/(server\/|index))/.test(target)) {
    return 'only kernel/cli/ wires in the renderer stub and the Pulse server'
  }
  return undefined
}

const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '*.ts'])
const files = String(listing).split('\0').filter(existsSync)
for (const file of files) {
  for (const [, typeOnly, imported, loaded] of readFileSync(file, 'utf8').matchAll(IMPORT)) {
    const fault = faultOf(file, imported ?? loaded, typeOnly)
    if (fault) {
      console.error(`${file} imports ${imported ?? loaded}: ${fault}`)
      process.exitCode = 1
    }
  }
}
console.log(`Checked the imports of ${files.length} files.`)
