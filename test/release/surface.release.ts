// What programs may rely on. A release may add lines to the files in surface/, and may not change or remove any.
// After an addition, `npm run test:release -- surface -u` rewrites them.
import { execFileSync, spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { scenelink } from '../command.js'
import { skip } from '../shared-folder.js'

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'))
const COMMANDS = ['run', 'scenes', 'pulse', 'bots', 'init', 'export', 'data', 'test']
/** The commit of the latest release. */
const RELEASED = 'fb6ea10'

const withoutComments = (file: string) =>
  readFileSync(file, 'utf8')
    .replace(/\/\*[\s\S]*?\*\/|(^|\s)\/\/.*/g, '')
    .replace(/[ \t]+$/gm, '')
    .replace(/\n+/g, '\n')

/** What each name stands for in a .d.ts file: a declaration there, or the file that it comes from. */
function scopeOf(file: string): Map<string, { text?: string; from?: string }> {
  const scope = new Map()
  for (const statement of withoutComments(file).split(/^(?=[a-z])/m)) {
    const [, names, from] = /^(?:export|import) (?:type )?\{(.*)\} from '(\..*)\.js'/s.exec(statement) ?? []
    for (const each of names?.match(/\w+(?=\s*(,|$))/g) ?? [])
      scope.set(each, { from: join(dirname(file), `${from}.d.ts`) })
    const [, namespace] = /^import \* as (\w+)/.exec(statement) ?? []
    if (namespace) scope.set(namespace, { text: statement.trim() })
    const [, name] =
      /^(?:export )?(?:declare )?(?:interface|type|function|const|enum|(?:abstract )?class) (\w+)/.exec(statement) ?? []
    if (name) scope.set(name, { text: statement.replace(/^\s*private .*\n/gm, '').trim() })
  }
  return scope
}

/** Adds a name's declaration, and those of the types that it mentions. */
function collect(file: string, name: string, found: Set<string>): void {
  const scope = scopeOf(file)
  const { text, from } = scope.get(name) ?? expect.unreachable(`${file} does not declare ${name}`)
  if (from && !from.includes('generated')) collect(from, name, found)
  if (!text || found.has(text)) return
  found.add(text)
  for (const word of new Set(text.match(/\b[A-Z]\w*/g))) if (scope.has(word)) collect(file, word, found)
}

function listed(declarations: Set<string>): string {
  const types = [...declarations].map((text) => text.replace(/^(export )?(declare )?/, '')).sort()
  return `${types.join('\n')}\n`
}

test('the exports, and the types that they reach', async () => {
  const declarations = new Set<string>()
  const names = Object.entries<string>(exports)
    .filter(([, file]) => file.endsWith('.js'))
    .flatMap(([entry, script]) => {
      const file = script.replace(/\.js$/, '.d.ts')
      const exported = withoutComments(file)
        .match(/^export (declare \w+ \w+|(type )?\{.*\})/gm)
        .join(',')
      const own = exported.match(/\w+(?=\s*(,|\}|$))/g).sort()
      for (const name of own) collect(file, name, declarations)
      return own.map((name) => `${join('scenelink', entry)}: ${name}`)
    })

  await expect(`${names.join('\n')}\n`).toMatchFileSnapshot('surface/exports.txt')
  await expect(listed(declarations)).toMatchFileSnapshot('surface/types.txt')
})

test("what the library, once compiled into an author's bundle, expects of the kernel", async () => {
  const [module] = /~system\/\w+/.exec(withoutComments('dist/scenes/library/runtime.js'))
  const declarations = new Set<string>()
  for (const name of ['Link', 'Frame', 'Feed', 'TickHooks', 'LAST_CORE_COMPONENT', 'MAPPED_NAME']) {
    collect('dist/scenes/contract/link.d.ts', name, declarations)
  }

  await expect(`${module}: Link\n${listed(declarations)}`).toMatchFileSnapshot('surface/link.txt')
})

test('the commands, with their flags and variables', async () => {
  const help = async (...args) => (await scenelink([...args, '--help']).ended()).stdout
  expect((await help()).split('Commands:')[1].match(/(?<=^ {2})\w+/gm)).toEqual([...COMMANDS, 'help'])

  const lines = []
  for (const command of COMMANDS) {
    lines.push(...(await help(command)).match(/^Usage: .*|^ {2}-.*?(?= {2}|$)|SCENELINK_\w+/gm))
  }

  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('surface/flags.txt')
})

test('the .proto files', async () => {
  const files = readdirSync('proto/scenelink').sort()
  const sections = files.map((name) => `# ${name}\n${withoutComments(join('proto/scenelink', name)).trim()}\n`)

  await expect(sections.join('\n')).toMatchFileSnapshot('surface/protos.txt')
})

test('no line of the latest release is changed or removed', (context) => {
  if (spawnSync('git', ['cat-file', '-e', `${RELEASED}^{commit}`]).status !== 0) {
    skip(context, `this clone lacks commit ${RELEASED}. To compare with it, run: git fetch --unshallow`)
  }
  const flags = ['--minimal', '--no-color', '--no-ext-diff', '--no-renames', '--output-indicator-old=<']

  const diff = execFileSync('git', ['diff', ...flags, RELEASED, '--', 'test/release/surface'], { encoding: 'utf8' })

  expect(diff.split('\n').filter((line) => line.startsWith('<'))).toEqual([])
})
