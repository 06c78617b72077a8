// What programs may rely on. A release may add lines to the files in surface/, and may not change or remove any.
// After an addition, `npm run test:release -- surface -u` rewrites them.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { scenelink } from '../command.js'

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'))
const COMMANDS = ['run', 'pulse', 'bots', 'init']

const withoutComments = (file: string) =>
  readFileSync(file, 'utf8')
    .replace(/\/\*[\s\S]*?\*\/|(^|\s)\/\/.*/g, '')
    .replace(/[ \t]+$/gm, '')
    .replace(/\n+/g, '\n')

/** The declarations that a .d.ts file exports, by name, through its re-exports. */
function declarationsOf(file: string): Map<string, string> {
  const found = new Map<string, string>()
  for (const statement of withoutComments(file).split(/^(?=[a-z])/m)) {
    const [, names, from] = /^export (?:type )?\{(.*)\} from '(.*)\.js'/s.exec(statement) ?? []
    const [, name] = /^export (?:declare )?(?:abstract )?\w+ (\w+)/.exec(statement) ?? []
    if (name) found.set(name, statement.replace(/^\s*private .*\n/gm, '').trim())
    const source = from && declarationsOf(join(dirname(file), `${from}.d.ts`))
    for (const each of names?.match(/\w+(?=\s*(,|$))/g) ?? []) found.set(each, source.get(each))
  }
  return found
}

test('the exports', async () => {
  const sections = Object.entries<string>(exports)
    .filter(([, file]) => file.endsWith('.js'))
    .map(([entry, file]) => {
      const declarations = [...declarationsOf(file.replace(/\.js$/, '.d.ts'))].sort(([a], [b]) =>
        a.localeCompare(b, 'en'),
      )
      expect(declarations.filter(([, text]) => !text)).toEqual([])
      return [`# ${join('scenelink', entry)}`, ...declarations.map(([, text]) => text)].join('\n')
    })

  await expect(`${sections.join('\n\n')}\n`).toMatchFileSnapshot('surface/exports.txt')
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
