import { randomUUID } from 'node:crypto'
import { existsSync, realpathSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import type { Limits } from '../limits.js'
import type { Definition } from '../loading/definition.js'
import { type Engine, StorageError } from './engine.js'
import { type Holder, SceneData } from './scene-data.js'
import type { Transaction } from './transaction.js'

const LONGEST_NAME = 100
const FIX =
  'Give this scene data of its own, or that very data, with --data-name FOLDER=NAME or the load option "dataName".'

export function checkDataName(name: unknown): string {
  if (typeof name === 'string' && name !== '' && name.length <= LONGEST_NAME && !/\p{Cc}/u.test(name))
    return name.normalize()
  throw new StorageError(
    `A name of data has 1 to ${LONGEST_NAME} characters, and no control characters.`,
    'invalid-request',
  )
}

/** One run of a scene's way to its data. */
export interface DataAccess {
  readonly name: string
  run<T>(task: (transaction: Transaction) => Promise<T>): Promise<T>
  /** Lets another scene have the name. Tasks that were given before still run. */
  close(): void
}

/** Makes storage slow or failing, for tests. */
export interface Faults {
  /** In kernel time, from a call to its answer. */
  delayMs: number
  failure: string | undefined
}

/** The data of all scenes of one kernel, by names that the operator controls and a scene does not. */
export class Storage {
  readonly faults: Faults = { delayMs: 0, failure: undefined }
  /** By a scene's name, the name that the operator has given its data. */
  readonly givenNames = new Map<string, string | undefined>()
  private readonly all = new Map<string, SceneData>()
  /** By the name of data, the name of the running scene that uses it. */
  private readonly users = new Map<string, string>()

  constructor(
    readonly engine: Engine,
    readonly limits: Limits,
  ) {}

  /** A scene chooses its own name in scene.json, so its data goes by the name of its folder. */
  nameOf({ name, folder }: Definition): string {
    return this.givenNames.get(name) ?? (folder ? basename(folder).normalize() : name)
  }

  dataOf(name: string): SceneData {
    const data = this.all.get(name) ?? new SceneData(this.engine, checkDataName(name))
    this.all.set(name, data)
    return data
  }

  accessFor(definition: Definition, onLost: () => void): DataAccess {
    const name = this.nameOf(definition)
    const isGiven = this.givenNames.get(definition.name) !== undefined
    const bind = (recorded: string | undefined): string | undefined =>
      this.bind(definition, name, isGiven ? undefined : recorded)
    const holder: Holder = { id: randomUUID(), limits: this.limits, bind, onLost }
    return {
      name,
      run: async (task) => {
        const user = this.users.get(name) ?? definition.name
        if (user !== definition.name)
          throw new StorageError(`The data "${name}" is in use by the scene "${user}". ${FIX}`)
        if (this.faults.failure !== undefined) throw new StorageError(this.faults.failure)
        this.users.set(name, user)
        return this.dataOf(name).run(holder, task)
      },
      close: () => this.users.get(name) === definition.name && this.users.delete(name),
    }
  }

  /** Resolves when all that has been asked so far is done. */
  async idle(): Promise<void> {
    for (const data of this.all.values()) await data.idle
  }

  async close(): Promise<void> {
    await this.idle()
    await this.engine.close()
  }

  /** Data follows a folder that has moved, and is refused to a namesake while its own folder is still there. */
  private bind({ folder }: Definition, name: string, recorded: string | undefined): string | undefined {
    if (!folder) return recorded
    const former = recorded === undefined ? undefined : resolve(this.engine.base, recorded)
    if (former && existsSync(join(former, 'scene.json')) && realpathSync(former) !== realpathSync(folder))
      throw new StorageError(`The data "${name}" belongs to the scene in ${former}. ${FIX}`)
    return relative(this.engine.base, folder)
  }
}
