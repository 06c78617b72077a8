import { Unavailable } from '../calls.js'

export interface AllowedHost {
  hostname: string
  /** Undefined allows any port. */
  port: number | undefined
}

const ENTRY = /^(\[[\da-f:.]+\]|[^\s:/\\?#@*[\]]+)(?::(\d{1,5}))?$/i
const LAST_PORT = 65_535

export function parseHosts(entries: readonly string[]): AllowedHost[] {
  if (!Array.isArray(entries)) throw new RangeError('"allowedHosts" must be a list, such as ["example.org"].')
  return entries.map((entry) => {
    const [, name, port] = ENTRY.exec(entry) ?? []
    if (!name || !URL.canParse(`http://${name}`) || Number(port) > LAST_PORT) {
      const fix = 'Give a name or an address, with or without a port, such as example.org or 127.0.0.1:8080.'
      throw new RangeError(`${JSON.stringify(entry)} is not a host. ${fix}`)
    }
    // Through the same parser as a scene's addresses, so that both are spelt alike.
    return { hostname: new URL(`http://${name}`).hostname, port: port === undefined ? undefined : Number(port) }
  })
}

function allows(hosts: AllowedHost[], { hostname, port }: AllowedHost): boolean {
  return hosts.some((host) => host.hostname === hostname && (host.port ?? port) === port)
}

/** The entries that allow just what both lists allow. */
export function commonHosts(a: readonly string[], b: readonly string[]): string[] {
  const isInBoth = (host: AllowedHost): boolean => allows(parseHosts(a), host) && allows(parseHosts(b), host)
  return [...new Set([...a, ...b])].filter((entry) => parseHosts([entry]).every(isInBoth))
}

/** Parses an address, and throws unless it has this scheme or its secure form. */
export function parseUrl(scheme: 'http' | 'ws', address: string, base?: URL): URL {
  const url = URL.canParse(address, base?.href) ? new URL(address, base) : undefined
  if (url?.protocol === `${scheme}:` || url?.protocol === `${scheme}s:`) return url
  throw new Error(`${JSON.stringify(address.slice(0, 200))} is not a full ${scheme}:// or ${scheme}s:// address.`)
}

/** The same, and throws unless the scene may reach the address. */
export function allowedUrl(hosts: AllowedHost[], scheme: 'http' | 'ws', address: string, base?: URL): URL {
  const url = parseUrl(scheme, address, base)
  const port = Number(url.port || (url.protocol === `${scheme}s:` ? 443 : 80))
  if (allows(hosts, { hostname: url.hostname, port })) return url
  const fix = `The operator can allow it with --allow-host ${url.host}, or "allowedHosts".`
  throw new Unavailable(`This scene may not reach ${url.host}${base ? `, where ${base.host} redirects` : ''}. ${fix}`)
}
