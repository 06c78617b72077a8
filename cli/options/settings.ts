import { type Command, Option } from 'commander'
import type * as z from 'zod'
import { SettingError } from '../../platform/errors.js'
import { readSettingsFile } from './settings-file.js'

const MAX_QUOTED_LENGTH = 60
/** The values of these settings are never printed. */
const SECRET = /secret|token/i
const BOOLEANS = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }))

interface Given {
  value: unknown
  /** The flag, variable or key that the value came from, for errors. */
  source: string
}

export const dashed = (name: string): string => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)

/** Reads text as the kind of value that the default is. What does not fit stays text, for the schema to refuse. */
function fromText(text: string, fallback: unknown): unknown {
  const trimmed = text.trim()
  if (Array.isArray(fallback)) return trimmed.split(/[\s,]+/).filter(Boolean)
  if (typeof fallback === 'boolean') return BOOLEANS.get(trimmed.toLowerCase()) ?? text
  return typeof fallback === 'number' && /^-?\d+$/.test(trimmed) ? Number(trimmed) : text
}

function placeholderFor(fallback: unknown): string {
  if (Array.isArray(fallback)) return '<A,B,...>'
  if (typeof fallback === 'boolean') return '[true|false]'
  return typeof fallback === 'number' ? '<N>' : '<TEXT>'
}

/** Gives a command a flag, a variable and a key in a file for each field of a schema. Flags win, then variables. */
export class CommandSettings {
  private readonly defaults: Map<string, unknown>
  private readonly prefix: string

  constructor(
    private readonly command: Command,
    schema: z.ZodObject<Record<string, z.ZodType>>,
  ) {
    this.defaults = new Map(Object.entries(schema.parse({})))
    this.prefix = `SCENELINK_${command.name().toUpperCase()}_`
    command.option('--config <FILE>', 'a JSON file of these settings, with names in camelCase')
    for (const [name, fallback] of this.defaults) {
      const shown = String(fallback) === '' ? '' : ` (default: ${fallback})`
      const option = new Option(
        `--${dashed(name)} ${placeholderFor(fallback)}`,
        `${schema.shape[name]?.description}${shown}`,
      )
      // A list's flag may be repeated.
      if (Array.isArray(fallback)) option.argParser((text, before: string | undefined) => `${before ?? ''},${text}`)
      command.addOption(option)
    }
    const [example] = this.defaults.keys()
    command.addHelpText('after', `\nEach setting is also a variable, like ${this.variableOf(example ?? '')}.`)
  }

  /** Throws an error that says where a wrong value came from. `check` reports a wrong value as a `SettingError`. */
  read<Settings>(check: (values: object) => Settings): Settings {
    const given = this.gather()
    try {
      return check(Object.fromEntries([...given].map(([name, { value }]) => [name, value])))
    } catch (error) {
      const culprit = error instanceof SettingError && given.get(error.setting)
      if (!culprit) throw error
      if (SECRET.test(error.setting)) throw new Error(`${culprit.source} ${error.fault}.`)
      const quoted = JSON.stringify(culprit.value)
      const shown = quoted.length > MAX_QUOTED_LENGTH ? `${quoted.slice(0, MAX_QUOTED_LENGTH)}...` : quoted
      throw new Error(`${culprit.source} is ${shown}, but ${error.fault}.`)
    }
  }

  readOrExit<Settings>(check: (values: object) => Settings): Settings {
    try {
      return this.read(check)
    } catch (error) {
      return this.command.error(`error: ${(error as Error).message}`)
    }
  }

  private variableOf(name: string): string {
    return this.prefix + dashed(name).replaceAll('-', '_').toUpperCase()
  }

  private gather(): Map<string, Given> {
    const flags = this.command.opts()
    const given = new Map<string, Given>()
    const give = (name: string, value: unknown, source: string): void => {
      given.set(name, { value: typeof value === 'string' ? fromText(value, this.defaults.get(name)) : value, source })
    }

    if (flags.config !== undefined) {
      for (const [name, value] of readSettingsFile(flags.config))
        give(name, value, `${JSON.stringify(name)} in ${flags.config}`)
    }
    const names = new Map([...this.defaults.keys()].map((name) => [this.variableOf(name), name]))
    for (const [variable, text] of Object.entries(process.env)) {
      // A misspelt variable goes to the check under its own name, which then refuses it.
      if (variable.startsWith(this.prefix) && text) give(names.get(variable) ?? variable, text, variable)
    }
    for (const name of this.defaults.keys()) if (flags[name] !== undefined) give(name, flags[name], `--${dashed(name)}`)
    return given
  }
}
