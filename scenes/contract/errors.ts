export type ErrorCode =
  'denied' | 'unknown-scene' | 'invalid-request' | 'schema-mismatch' | 'timeout' | 'limit' | 'unsupported'

/** Why a request, a share, a message or a storage call failed. */
export class ScenelinkError extends Error {
  override readonly name = 'ScenelinkError'

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message)
  }
}

/** Storage itself has failed, as on a full disk. The call was in order, and may succeed later. */
export class StorageFailure extends Error {
  override readonly name = 'StorageFailure'
  readonly code = 'storage'
}

export function invalid(message: string): ScenelinkError {
  return new ScenelinkError('invalid-request', message)
}

export function tooLarge(owner: string, mirrorBytes: number): ScenelinkError {
  const fix = 'Ask for fewer entities or components.'
  return new ScenelinkError(
    'limit',
    `"${owner}" shares too much for one mirror: the limit "mirrorBytes" is ${mirrorBytes}. ${fix}`,
  )
}
