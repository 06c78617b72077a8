// Asking a service that may be down, slow or wrong: a lobby, or a source of profiles.
import { PlainError } from '../errors.js'

export const HTTP_URL_FORM = 'an http:// or https:// address without a user name or password'

export function isHttpUrl(text: string): boolean {
  if (!URL.canParse(text)) return false
  const { protocol, username, password } = new URL(text)
  return (protocol === 'http:' || protocol === 'https:') && !username && !password
}

/** Settles by the deadline, or when `cancel` aborts, even if `work` ignores its signal. The time is real, as networks are. */
export async function withDeadline<T, Name extends string>(
  limits: Record<NoInfer<Name>, number>,
  name: Name,
  cancel: AbortSignal,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  const attempt = new AbortController()
  const ended = new Promise<never>((_, reject) => {
    attempt.signal.addEventListener('abort', () => reject(attempt.signal.reason))
  })
  const ms = limits[name]
  const timer = setTimeout(() => attempt.abort(new PlainError(`it did not answer within ${ms} ms ("${name}")`)), ms)
  const giveUp = (): void => attempt.abort(new PlainError('the answer is no longer needed'))
  cancel.addEventListener('abort', giveUp)
  try {
    return await Promise.race([ended, (async () => work(attempt.signal))()])
  } finally {
    clearTimeout(timer)
    cancel.removeEventListener('abort', giveUp)
  }
}

/** `body` is undefined if the answer is not JSON. No redirect is followed, since it would take the request elsewhere. */
export async function requestJson(
  url: string | URL,
  init: RequestInit,
  maxBytes: number,
): Promise<{ status: number; body: unknown }> {
  const chunks: Uint8Array[] = []
  let size = 0
  let status: number
  try {
    const response = await fetch(url, { ...init, redirect: 'manual' })
    status = response.status
    for await (const chunk of response.body ?? []) {
      size += chunk.length
      if (size > maxBytes) break
      chunks.push(chunk)
    }
  } catch (error) {
    const code = (error as { cause?: NodeJS.ErrnoException }).cause?.code
    throw new PlainError(`it could not be reached${code ? ` (${code})` : ''}`)
  }
  if (size > maxBytes) throw new PlainError(`its answer is larger than ${maxBytes} bytes`)
  try {
    return { status, body: JSON.parse(new TextDecoder().decode(Buffer.concat(chunks))) }
  } catch {
    return { status, body: undefined }
  }
}
