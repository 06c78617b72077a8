import utf8 from '@protobufjs/utf8'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import { checkKeys } from '../../contract/options.js'
import { CHANGED, LONGEST_KEY, LONGEST_LIST } from '../../contract/storage.js'
import { walletOf } from '../players/wallets.js'
import { storageCalls } from './calls.js'
import type { ListOptions, SceneStorage, Values } from './types.js'

const USUAL_LIST = 100

/** A call about one key. `undefined` stands for no value. */
interface Step {
  /** Gives the JSON after this step, from the JSON before it. */
  apply(json: string | undefined): string | undefined
  resolve(json: string | undefined): void
  reject(error: unknown): void
}

/** By player and key, the steps that wait for an `update` of that key which is under way. */
const queues = new Map<string, Step[]>()

const parse = <T>(json: string | undefined): T => (json === undefined ? (undefined as T) : JSON.parse(json))

function keyText(key: string): string {
  if (typeof key === 'string' && key.length <= LONGEST_KEY) return JSON.stringify(key)
  throw invalid(`A storage key is text of ${LONGEST_KEY} characters at most.`)
}

function jsonOf(value: unknown): string {
  // JSON would turn these into `null` or `{}`, and the value would be lost in silence.
  const json = JSON.stringify(value, (_key, part: unknown) => {
    const isLost = part instanceof Map || part instanceof Set || part instanceof Promise
    if (isLost || (typeof part === 'number' && !Number.isFinite(part)))
      throw invalid(
        `A stored value must be JSON, which cannot hold ${part}.${part instanceof Promise ? ' Await it first.' : ''}`,
      )
    return part
  })
  if (json === undefined) throw invalid('A stored value must be JSON. To remove a value, use delete().')
  const size = utf8.length(json)
  const { valueBytes } = storageCalls()
  if (size <= valueBytes) return json
  throw new ScenelinkError(
    'limit',
    `The value has ${size} bytes as JSON, and the limit "storedValueBytes" is ${valueBytes}.`,
  )
}

/** Runs steps together, with one read and one write. If another writer comes between those, it runs them again. */
async function runTogether(player: string, key: string, steps: Step[]): Promise<void> {
  const calls = storageCalls()
  for (;;) {
    const { value: before, tag } = await calls.call({ $case: 'get', get: key }, player)
    let value = before
    const outcomes = steps.map(({ apply, resolve, reject }) => {
      try {
        const result = apply(value)
        value = result
        return () => resolve(result)
      } catch (error) {
        return () => reject(error)
      }
    })
    try {
      if (value !== before) await calls.call({ $case: 'write', write: { key, value, ifTag: tag } }, player)
    } catch (error) {
      if ((error as { code: string }).code === CHANGED) continue
      throw error
    }
    for (const outcome of outcomes) outcome()
    return
  }
}

async function drain(player: string, key: string, queue: Step[]): Promise<void> {
  // The updates that are made in one go share their round trips.
  await undefined
  while (queue.length > 0) {
    const steps = queue.splice(0)
    await runTogether(player, key, steps).catch((error) => {
      for (const { reject } of steps) reject(error)
    })
  }
  queues.delete(player + key)
}

function enqueue(player: string, key: string, apply: Step['apply']): Promise<string | undefined> {
  const isIdle = !queues.has(player + key)
  const queue = queues.get(player + key) ?? []
  queues.set(player + key, queue)
  if (isIdle) void drain(player, key, queue)
  return new Promise((resolve, reject) => queue.push({ apply, resolve, reject }))
}

/** The calls about one key take effect in the order in which they are made. */
function valuesOf(player: string): Values {
  async function write(name: string, value: string | undefined): Promise<void> {
    const key = keyText(name)
    if (queues.has(player + key)) await enqueue(player, key, () => value)
    else await storageCalls().call({ $case: 'write', write: { key, value } }, player)
  }

  return {
    async get(name) {
      const key = keyText(name)
      if (queues.has(player + key)) return parse(await enqueue(player, key, (json) => json))
      return parse((await storageCalls().call({ $case: 'get', get: key }, player)).value)
    },
    set: async (name, value) => write(name, jsonOf(value)),
    delete: (name) => write(name, undefined),
    async update(name, change) {
      if (typeof change !== 'function') throw invalid('update() takes a function, such as (count = 0) => count + 1.')
      const apply: Step['apply'] = (json) => {
        const value = change(parse(json))
        if (value === undefined) throw invalid('The function of update() must return the new value.')
        return jsonOf(value)
      }
      return parse(await enqueue(player, keyText(name), apply))
    },
    async list(options: ListOptions = {}) {
      checkKeys('list()', options, ['prefix', 'offset', 'limit'])
      const { prefix = '', offset = 0, limit = USUAL_LIST } = options
      if (![offset, limit].every((count) => count >>> 0 === count) || limit > LONGEST_LIST)
        throw invalid(`list() takes whole numbers from 0, and a "limit" of ${LONGEST_LIST} at most.`)
      const { entries } = await storageCalls().call(
        { $case: 'list', list: { prefix: keyText(prefix), offset, limit } },
        player,
      )
      return entries.map(({ key, value }) => ({ key: parse<string>(key), value: parse(value) }))
    },
  }
}

function sceneStorage(): SceneStorage {
  return { ...valuesOf(''), player: (wallet) => valuesOf(walletOf('storage.player()', wallet)) }
}

/** This scene's stored values, which outlive a reload and a restart. */
export const storage: SceneStorage = /* @__PURE__ */ sceneStorage()
