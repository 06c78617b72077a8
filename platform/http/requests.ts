// Asking a service that may be down, slow or wrong: a lobby, or a source of profiles.
import { PlainError } from '../errors.js'

export const HTTP_URL_FORM = 'an http:// or https:// address without a user name or password'

export function isHttpUrl(text: string): boolean {
  if (!URL.canParse(text)) return false
  const { protocol, username, password } = new URL(text)
  return (protocol === 'http:' || protocol === 'https:') && !username && !password
}

/** Rejects after `limits[name]` ms of real time, or when `cancel` aborts, even if `work` ignores its signal. */
export async function withDeadline<T, Name extends string>(
  limits: Record<NoInfer<Name>, number>,
  name: Name,
  cancel: AbortSignal,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  const timeout = AbortSignal.timeout(limits[name])
  const ended = AbortSignal.any([cancel, timeout])
  // `work` gets a signal of its own, because the timeout cannot be cancelled and would abort it after a success.
  const attempt = new AbortController()
  return new Promise<T>((resolve, reject) => {
    // This must refer to `timeout`: Node 20 collects one that only `any` holds, and then it never fires.
    ended.onabort = () => {
      const late = `it did not answer within ${limits[name]} ms ("${name}")`
      attempt.abort(new PlainError(timeout.aborted ? late : 'the answer is no longer needed'))
      reject(attempt.signal.reason)
    }
    Promise.resolve(work(attempt.signal)).then(resolve, reject)
  }).finally(() => {
    ended.onabort = null
  })
}

/** A response's text, or undefined past `maxBytes`. Bytes count once decompressed, whatever length was announced. */
export async function readBody({ body }: Response, maxBytes: number): Promise<string | undefined> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of body ?? []) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}

/** `body` is undefined if the answer is not JSON. No redirect is followed, since it would take the request elsewhere. */
export async function requestJson(
  url: string | URL,
  init: RequestInit,
  maxBytes: number,
): Promise<{ status: number; body: unknown }> {
  function unreachable({ cause }: { cause?: NodeJS.ErrnoException }): never {
    throw new PlainError(`it could not be reached${cause?.code ? ` (${cause.code})` : ''}`)
  }
  const response = await fetch(url, { ...init, redirect: 'manual' }).catch(unreachable)
  const { status } = response
  const text = await readBody(response, maxBytes).catch(unreachable)
  if (text === undefined) throw new PlainError(`its answer is larger than ${maxBytes} bytes`)
  try {
    return { status, body: JSON.parse(text) }
  } catch {
    return { status, body: undefined }
  }
}
