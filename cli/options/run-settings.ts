import { dirname, resolve } from 'node:path'
import type { Command, Option } from 'commander'
import { readSettingsFile } from './settings-file.js'

/** These say how one run goes, and are no settings of a world. */
const FLAGS_ONLY = ['config', 'ticks']

/** The texts that a flag would be given, one for each time that it is repeated. */
function textsOf(value: unknown): string[] {
  const isPlain = (it: unknown): boolean => typeof it === 'string' || typeof it === 'number'
  const isTable = value !== null && typeof value === 'object' && !Array.isArray(value)
  if (!(isTable ? Object.values(value) : [value].flat()).every(isPlain)) throw new Error('Give text or a number.')
  return isTable ? Object.entries(value).map((entry) => entry.join('=')) : [value].flat().map(String)
}

/** A flag's placeholder, such as `<DIR=FILE>`, tells which parts of its value are paths. */
function withPaths({ flags }: Option, text: string, base: string): string {
  const kinds = /<(.*)>/.exec(flags)?.[1]?.split('=') ?? []
  const parts = kinds.length > 1 ? (/^(.+)=(.*)$/.exec(text)?.slice(1) ?? [text]) : [text]
  const isPath = (part: string, kind = ''): boolean =>
    /^(DIR|FILE)$/.test(kind) || (kind === 'SCENE' && part.includes('/'))
  return parts.map((part, at) => (isPath(part, kinds[at]) ? resolve(base, part) : part)).join('=')
}

function valueFor(option: Option, value: unknown, base: string): unknown {
  if (option.isBoolean()) {
    if (typeof value !== 'boolean') throw new Error('Give true or false.')
    return value || undefined
  }
  const texts = textsOf(value).map((text) => withPaths(option, text, base))
  if (texts.length > 1 && !option.parseArg) throw new Error('Give one value.')
  return texts.reduce<unknown>(
    (previous, text) => (option.parseArg ? option.parseArg(text, previous) : text),
    undefined,
  )
}

/** The folders that a settings file lists under `scenes`. */
export function scenesIn(file: string): string[] {
  const scenes = readSettingsFile(file).get('scenes') ?? []
  if (Array.isArray(scenes) && scenes.every((it) => typeof it === 'string'))
    return scenes.map((it) => resolve(dirname(file), it))
  throw new Error(`"scenes" in ${file} must be a list of folders.`)
}

/** Gives each option that has no flag and no variable its value from a settings file, by its name in camelCase. */
export function applySettings(command: Command, file: string): void {
  const isGiven = (name: string): boolean => ['cli', 'env'].includes(command.getOptionValueSource(name) ?? '')
  const options = new Map(command.options.map((option) => [option.attributeName(), option]))
  for (const name of FLAGS_ONLY) options.delete(name)
  for (const [name, value] of readSettingsFile(file)) {
    if (name === 'scenes') continue
    const option = options.get(name)
    if (!option)
      throw new Error(
        `${JSON.stringify(name)} in ${file} is no setting. There are: scenes, ${[...options.keys()].join(', ')}.`,
      )
    try {
      const parsed = valueFor(option, value, dirname(file))
      if (!isGiven(name) && parsed !== undefined) command.setOptionValueWithSource(name, parsed, 'config')
    } catch (error) {
      throw new Error(`"${name}" in ${file} is refused. ${(error as Error).message}`)
    }
  }
  // Commander has looked for conflicts before the file was read.
  for (const option of command.options as (Option & { conflictsWith: string[] })[]) {
    const isSet = (name: string): boolean => command.getOptionValue(name) !== undefined
    const rival = isSet(option.attributeName()) && option.conflictsWith.find(isSet)
    if (rival) throw new Error(`"${option.attributeName()}" cannot be used with "${rival}". See ${file}.`)
  }
}
