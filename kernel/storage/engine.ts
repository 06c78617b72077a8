import type { ErrorCode } from '../../scenes/contract/errors.js'

/** The version of what is stored. docs/storage-format.md describes it. */
export const FORMAT = 1

/** Why stored data cannot be read or written. The message can be shown as it is. */
export class StorageError extends Error {
  override readonly name = 'StorageError'

  constructor(
    message: string,
    readonly code: ErrorCode | 'changed' | 'storage' = 'storage',
  ) {
    super(message)
  }
}

/** A scene's records fall into areas: these four, and one for each player, named by their wallet. */
export const AREA = { meta: 'meta', values: 'values', kept: 'kept', files: 'files' } as const

export interface Place {
  readonly area: string
  readonly key: string
}

export interface Change extends Place {
  /** Absent for a delete. */
  readonly value: Uint8Array | undefined
}

/** Where records are stored: memory, a folder, or JetStream. An engine writes nothing until the first `write`. */
export interface Engine {
  /** What messages call it, such as `the folder .scenelink`. */
  readonly name: string
  /** The folder from which the paths of scenes' folders are recorded, so that a project can move with its data. */
  readonly base: string
  /** Whether a `write` happens whole or not at all. If not, a failure may leave its first changes done. */
  readonly isAtomic: boolean

  /** The names of the scenes that have records. */
  scenes(): Promise<string[]>
  /** A number that changes with each write to the scene. It is 0 before the first. */
  head(scene: string): Promise<number>
  /** About how many bytes the scene's records take. */
  sizeOf(scene: string): Promise<number>
  areas(scene: string): Promise<string[]>
  get(scene: string, place: Place): Promise<Uint8Array | undefined>
  /** In any order. */
  entries(scene: string, area: string): Promise<[key: string, value: Uint8Array][]>
  /** Resolves with the new head once the changes are durable, or with `undefined` if the head is not the given one. */
  write(scene: string, head: number, changes: readonly Change[]): Promise<number | undefined>
  close(): Promise<void>
}

/** A key as bytes that keep any string, even one with half a surrogate pair. */
export function keyToBytes(key: string): Buffer {
  return Buffer.from(key, 'utf16le')
}

export function keyFromBytes(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('utf16le')
}

export function newerFormat(where: string, format: unknown): StorageError {
  return new StorageError(
    `The data in ${where} has the format ${format}, and this scenelink reads ${FORMAT}. Update scenelink.`,
  )
}
