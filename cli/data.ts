import { readFile, rename, writeFile } from 'node:fs/promises'
import { Command } from 'commander'
import { natsSettingsOf } from '../kernel/cluster/options.js'
import { limitsWith } from '../kernel/limits.js'
import { parseJson } from '../kernel/loading/json.js'
import { decodeText } from '../kernel/loading/text.js'
import { engineFor } from '../kernel/options.js'
import { exportAll, exportScene, importAll, playersOf } from '../kernel/storage/archive.js'
import { AREA, FORMAT, newerFormat } from '../kernel/storage/engine.js'
import { Storage } from '../kernel/storage/storage.js'
import { areaOf, bytesOfValue, DEEPEST_VALUE, listValues, placeOf, textOf } from '../kernel/storage/values.js'
import { addNatsOptions, type NatsFlags, natsOptionsOrExit } from './options/nats-options.js'
import { DEFAULT_DATA } from './options/run-options.js'

interface DataFlags extends NatsFlags {
  data?: string
  player?: string
  prefix?: string
  out?: string
  replace?: boolean
}

const EXAMPLE = `{ "format": ${FORMAT}, "scenes": {} }`
/** The levels of an export around a player's value. */
const ARCHIVE_DEPTH = 5
const PLAYER_FLAG = ['--player <WALLET>', "one player's values, in place of the scene's own"] as const

/** JSON escapes most control characters, and this the rest, so that no stored text can drive a terminal. */
function print(json: string): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  process.stdout.write(`${json.replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escaped)}\n`)
}

/** A subcommand whose action is given the storage that the flags name, then its arguments, and last its flags. */
function subcommand<Args extends unknown[]>(
  usage: string,
  description: string,
  action: (storage: Storage, ...args: [...Args, DataFlags]) => Promise<unknown>,
): Command {
  const [name = '', ...parameters] = usage.split(' ')
  const command = new Command(name)
    .description(description)
    .option('--data <DIR>', `the data's folder (default: ${DEFAULT_DATA}, or JetStream with --nats)`)
  for (const parameter of parameters) command.argument(parameter)
  return addNatsOptions(command)
    .exitOverride()
    .action(async () => {
      const flags = command.opts<DataFlags>()
      const nats = natsOptionsOrExit(command, flags)
      const engine = engineFor(flags.data ?? (nats ? undefined : DEFAULT_DATA), nats && natsSettingsOf(nats), 'tool')
      const storage = new Storage(engine, limitsWith())
      try {
        await action(storage, ...(command.processedArgs as Args), flags)
      } finally {
        await storage.close()
      }
    })
}

/** The name of data that exists, so that a misspelt name does not read as empty. */
async function existing({ engine }: Storage, given: string): Promise<string> {
  const names = await engine.scenes()
  if (names.includes(given.normalize())) return given.normalize()
  throw new Error(`There is no data "${given}" in ${engine.name}. There is: ${names.join(', ') || 'none'}.`)
}

async function list(storage: Storage, scene: string | undefined, { player, prefix }: DataFlags): Promise<void> {
  if (scene !== undefined) {
    const data = storage.dataOf(await existing(storage, scene))
    const entries = await data.run(undefined, (transaction) => listValues(transaction, areaOf(player), { prefix }))
    for (const [key, json] of entries) print(`${JSON.stringify(key)} ${JSON.stringify(JSON.parse(json))}`)
    return
  }
  const names = (await storage.engine.scenes()).sort()
  if (names.length === 0) console.error(`There is no data in ${storage.engine.name}.`)
  for (const name of names) {
    const keys = await storage.dataOf(name).run(undefined, (transaction) => transaction.keys(AREA.values))
    const [players, bytes] = [await playersOf(storage, name), await storage.engine.sizeOf(name)]
    print(JSON.stringify({ scene: name, values: keys.length, players: players.length, bytes }))
  }
}

async function get(storage: Storage, scene: string, key: string, { player }: DataFlags): Promise<void> {
  const data = storage.dataOf(await existing(storage, scene))
  const value = await data.run(undefined, (transaction) => transaction.get(placeOf(player, key)))
  if (!value) throw new Error(`${JSON.stringify(key)} has no value.`)
  print(JSON.stringify(JSON.parse(textOf(value))))
}

async function set(storage: Storage, scene: string, key: string, json: string, { player }: DataFlags): Promise<void> {
  const value = bytesOfValue(json, storage.limits)
  await storage.dataOf(scene.normalize()).run(undefined, (transaction) => transaction.set(placeOf(player, key), value))
}

async function remove(storage: Storage, scene: string, key: string, { player }: DataFlags): Promise<void> {
  const data = storage.dataOf(await existing(storage, scene))
  await data.run(undefined, (transaction) => transaction.set(placeOf(player, key), undefined))
}

async function exportData(storage: Storage, scenes: string[], { out }: DataFlags): Promise<void> {
  const names = await Promise.all(scenes.map((scene) => existing(storage, scene)))
  const archive = await exportAll(storage, names.length > 0 ? names : undefined)
  // An empty backup would otherwise pass for a good one, and replace the last.
  if (Object.keys(archive).length === 0) throw new Error(`There is no data in ${storage.engine.name}.`)
  const json = JSON.stringify({ format: FORMAT, scenes: archive }, null, 2)
  if (out === undefined) return print(json)
  await writeFile(`${out}.part`, `${json}\n`, { flush: true })
  await rename(`${out}.part`, out)
}

async function importData(storage: Storage, file: string, { replace = false }: DataFlags): Promise<void> {
  const { format, scenes } = Object(
    parseJson(decodeText(await readFile(file)), file, EXAMPLE, DEEPEST_VALUE + ARCHIVE_DEPTH),
  )
  if (typeof format === 'number' && format > FORMAT) throw newerFormat(file, format)
  if (format !== FORMAT) throw new Error(`${file} is no export of data, which looks like ${EXAMPLE}.`)
  for (const name of await importAll(storage, scenes, replace)) print(`imported ${JSON.stringify(name)}`)
}

async function erase(storage: Storage, player: string): Promise<void> {
  const area = areaOf(player || 'nothing')
  const names = await storage.engine.scenes()
  if (names.length === 0) throw new Error(`There is no data in ${storage.engine.name}.`)
  for (const name of names.sort()) {
    const count = await storage.dataOf(name).run(undefined, async (transaction) => {
      const keys = await transaction.keys(area)
      for (const key of keys) await transaction.set({ area, key }, undefined)
      return keys.length
    })
    const { entities, ...values } = await exportScene(storage, name)
    const kept = Object.values(entities?.live ?? {}).flatMap((it) => Object.values(it).map((text) => atob(text)))
    const isMentioned = [JSON.stringify(values), ...kept].some((text) => text.toLowerCase().includes(area))
    const rest = isMentioned ? ". The scene's other data still mentions this wallet" : ''
    print(`${JSON.stringify(name)}: erased ${count} of the player's values${rest}`)
  }
}

export function dataCommand(): Command {
  const subcommands = [
    subcommand('list [SCENE]', "list the scenes that have data, or one scene's keys and values", list)
      .option(...PLAYER_FLAG)
      .option('--prefix <TEXT>', 'only the keys that start with this'),
    subcommand('get <SCENE> <KEY>', 'print a value as JSON', get).option(...PLAYER_FLAG),
    subcommand('set <SCENE> <KEY> <JSON>', 'set a value', set).option(...PLAYER_FLAG),
    subcommand('delete <SCENE> <KEY>', 'delete a value', remove).option(...PLAYER_FLAG),
    subcommand('export [SCENE...]', 'write all data, or that of some scenes, as JSON', exportData).option(
      '--out <FILE>',
      'write to this file, in place of the standard output',
    ),
    subcommand('import <FILE>', 'read an export back, into either engine', importData).option(
      '--replace',
      'replace the data of scenes that have some',
    ),
    subcommand<[string]>('erase <WALLET>', "delete one player's values in every scene", erase),
  ]
  const command = new Command('data').description(
    "read, change, back up and move scenes' stored data, also while a kernel runs",
  )
  for (const each of subcommands) command.addCommand(each)
  return command
}
