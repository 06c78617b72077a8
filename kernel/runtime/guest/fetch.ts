// The part of the Fetch API that ADR-133 lists.
import { NETWORK } from '../bridge.js'
import type { HttpRequest, HttpResponse } from '../system/http.js'
import { request } from './host.js'

interface RequestOptions extends Partial<Omit<HttpRequest, 'url' | 'headers'>> {
  headers?: Record<string, string> | Iterable<[string, string]>
}

class ResponseHeaders extends Map<string, string> {
  override get(name: string): string {
    return (super.get(name.toLowerCase()) ?? null) as string
  }

  override has(name: string): boolean {
    return super.has(name.toLowerCase())
  }
}

export async function fetch(url: string, options?: RequestOptions): Promise<object> {
  const { method, headers: given, body, redirect, timeout } = options ?? {}
  const sent = given && Symbol.iterator in given ? Object.fromEntries(given as Iterable<[string, string]>) : given
  const args = { url: String(url), method, headers: sent ?? undefined, body, redirect, timeout }
  const { body: text, headers, ...response } = await request<HttpResponse>(NETWORK, 'fetch', args)
  return {
    ...response,
    ok: response.status >= 200 && response.status < 300,
    type: 'basic',
    headers: new ResponseHeaders(headers),
    text: async () => text,
    json: async () => JSON.parse(text),
  }
}
