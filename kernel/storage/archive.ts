// A scene's data as plain JSON: for backups, for moving between engines, and for tests.
import * as z from 'zod'
import { toDotPath } from 'zod/v4/core'
import { MessageWriter } from '../../crdt/framing.js'
import { WALLET } from '../../scenes/contract/players.js'
import { UPLOAD_PATH } from '../../scenes/contract/talk.js'
import type { Limits } from '../limits.js'
import { AREA, type Place, StorageError } from './engine.js'
import { isContentOf, listFiles, readFile, writeFile } from './files.js'
import { appendKept, KeptState, readKept } from './kept-log.js'
import { checkDataName, type Storage } from './storage.js'
import type { Transaction } from './transaction.js'
import { bytesOfValue, listValues, placeOf } from './values.js'

/** How often a scene is read again, if its kernel saves it anew each time. */
const READ_ATTEMPTS = 20

const entityId = z
  .int()
  .min(0)
  .max(2 ** 32 - 1)
const ENTITIES = z.strictObject({
  components: z.array(z.strictObject({ componentId: entityId, name: z.string(), jsonSchema: z.string() })),
  /** By entity id, then by the name of the component: the value's bytes. */
  live: z.record(z.string().regex(/^\d{1,10}$/), z.record(z.string(), z.base64())),
  deleted: z.array(entityId),
})

/** zod's own records would drop the key `__proto__`. */
const object = z.custom<Record<string, unknown>>(
  (it) => typeof it === 'object' && it !== null && !Array.isArray(it),
  'must be an object',
)
const SCENE = z.strictObject({
  values: object.optional(),
  players: z.record(z.string().regex(WALLET), object, 'must have wallets as its keys').optional(),
  entities: ENTITIES.optional(),
  files: z.record(z.string().regex(UPLOAD_PATH), z.string(), 'must have the paths of uploads as its keys').optional(),
})

/** One scene's data: its own values, those of each player by wallet, and its kept entities. */
export interface SceneArchive {
  values?: Record<string, unknown>
  players?: Record<string, Record<string, unknown>>
  entities?: {
    components: { componentId: number; name: string; jsonSchema: string }[]
    live: Record<string, Record<string, string>>
    deleted: number[]
  }
  /** The uploaded files as base64, by their paths. */
  files?: Record<string, string>
}

/** By the name of the data. */
export type Archive = Record<string, SceneArchive>

async function valuesIn(transaction: Transaction, area: string): Promise<Record<string, unknown>> {
  return Object.fromEntries((await listValues(transaction, area)).map(([key, json]) => [key, JSON.parse(json)]))
}

function entitiesOf({ components, values, deleted }: KeptState): SceneArchive['entities'] {
  const names = new Map(components.map(({ componentId, name }) => [componentId, name]))
  const live = [...values].map(([entity, its]) => [
    entity,
    Object.fromEntries([...its].map(([id, bytes]) => [names.get(id), Buffer.from(bytes).toString('base64')])),
  ])
  return { components, live: Object.fromEntries(live), deleted: [...deleted.values()] }
}

export async function playersOf(storage: Storage, name: string): Promise<string[]> {
  return (await storage.engine.areas(name)).filter((area) => WALLET.test(area)).sort()
}

/** Works beside a running kernel. The kept entities are those of one tick, and each value is one that was saved. */
export async function exportScene(storage: Storage, name: string): Promise<SceneArchive> {
  const read = <T>(task: (transaction: Transaction) => Promise<T>): Promise<T> =>
    storage.dataOf(name).run(undefined, task)
  const players: [string, Record<string, unknown>][] = []
  for (const wallet of await playersOf(storage, name)) players.push([wallet, await read((it) => valuesIn(it, wallet))])
  const archive: SceneArchive = {
    values: await read((it) => valuesIn(it, AREA.values)),
    players: Object.fromEntries(players),
  }
  for (const path of await read(listFiles)) {
    const content = await read((it) => readFile(it, path))
    if (content) archive.files = { ...archive.files, [path]: Buffer.from(content).toString('base64') }
  }
  for (let attempt = 1; ; attempt++) {
    try {
      const kept = await read(readKept)
      return kept.components.length > 0 ? { ...archive, entities: entitiesOf(kept) } : archive
    } catch (error) {
      if ((error as StorageError).code !== 'changed' || attempt === READ_ATTEMPTS) throw error
    }
  }
}

export async function exportAll(storage: Storage, names?: string[]): Promise<Archive> {
  const scenes: [string, SceneArchive][] = []
  for (const name of names ?? (await storage.engine.scenes()).sort())
    scenes.push([name, await exportScene(storage, name)])
  return Object.fromEntries(scenes)
}

function keptStateOf({ components, live, deleted }: z.output<typeof ENTITIES>): KeptState {
  const out = new MessageWriter()
  for (const entity of deleted) out.deleteEntity(entity)
  for (const [entity, values] of Object.entries(live)) {
    for (const [name, text] of Object.entries(values)) {
      const component = components.find((it) => it.name === name)
      if (!component) throw new StorageError(`"${name}" is not among the "components".`, 'invalid-request')
      out.write(Number(entity), component.componentId, 0, Buffer.from(text, 'base64'))
    }
  }
  const state = Object.assign(new KeptState(), { components })
  state.apply(out.take())
  return state
}

interface Checked {
  name: string
  records: [Place, Uint8Array][]
  kept: KeptState | undefined
  files: [path: string, content: Uint8Array][]
}

function check(name: string, scene: unknown, limits: Limits): Checked {
  try {
    const { data, error } = SCENE.safeParse(scene)
    const [issue] = error?.issues ?? []
    if (!data) throw new Error(`${issue?.path.length ? `"${toDotPath(issue.path)}": ` : ''}${issue?.message}.`)
    const areas = [['', data.values ?? {}] as const, ...Object.entries(data.players ?? {})]
    const records = areas.flatMap(([player, values]) =>
      Object.entries(values).map(([key, value]): [Place, Uint8Array] => [
        placeOf(player, key),
        bytesOfValue(JSON.stringify(value) ?? '', limits),
      ]),
    )
    const files = Object.entries(data.files ?? {}).map(([path, text]): [string, Uint8Array] => [
      path,
      Buffer.from(text, 'base64'),
    ])
    const [damaged] = files.find(([path, content]) => !isContentOf(path, content)) ?? []
    if (damaged) throw new Error(`The file "${damaged}" does not have the hash in its name.`)
    return { name: checkDataName(name), records, files, kept: data.entities && keptStateOf(data.entities) }
  } catch (error) {
    throw new StorageError(
      `The data of ${JSON.stringify(name)} is not valid. ${(error as Error).message}`,
      'invalid-request',
    )
  }
}

/** Checks all of an archive, and then writes it. With `replaces`, what a scene of the archive had before is deleted. */
export async function importAll(storage: Storage, archive: unknown, replaces: boolean): Promise<string[]> {
  if (!object.safeParse(archive).success)
    throw new StorageError("Data is an object, by the scenes' names.", 'invalid-request')
  const scenes = Object.entries(archive as Archive).map(([name, scene]) => check(name, scene, storage.limits))
  const areasOf = async (name: string): Promise<string[]> =>
    (await storage.engine.areas(name)).filter((it) => it !== AREA.meta)
  for (const { name } of replaces ? [] : scenes) {
    if ((await areasOf(name)).length > 0)
      throw new StorageError(`"${name}" has data already, so nothing was imported. Pass --replace to replace it.`)
  }
  for (const { name, records, kept, files } of scenes) {
    const former = await areasOf(name)
    await storage.dataOf(name).run(undefined, async (transaction) => {
      transaction.takeFromHolder()
      for (const area of former)
        for (const key of await transaction.keys(area)) await transaction.set({ area, key }, undefined)
      for (const [place, value] of records) await transaction.set(place, value)
      for (const [path, content] of files) await writeFile(transaction, path, content)
      if (kept) await appendKept(transaction, kept.toEntities(), true)
    })
  }
  return scenes.map(({ name }) => name)
}
