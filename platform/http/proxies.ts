import type { IncomingMessage } from 'node:http'
import { isIP } from 'node:net'
import proxyAddress from 'proxy-addr'

const clients = new WeakMap<IncomingMessage, string>()

/** The address of a request's client: the socket's, unless that is a named proxy, which has said whose it is. */
export function clientOf(request: IncomingMessage): string {
  return clients.get(request) ?? request.socket.remoteAddress ?? ''
}

/**
 * Returns what a server calls with each request before it is routed. `X-Forwarded-For` is read from its end, for as
 * long as it names one of `proxies`, which are addresses or CIDR ranges. `onStranger` gets any other sender of that header.
 */
export function forwardedForReader(
  proxies: readonly string[],
  onStranger: (address: string) => void,
): (request: IncomingMessage) => void {
  const isProxy = compileProxies(proxies)
  return (request) => {
    const { remoteAddress = '' } = request.socket
    if (!request.headers['x-forwarded-for']) return
    if (!isProxy(remoteAddress, 0)) return onStranger(remoteAddress)
    const client = proxyAddress(request, isProxy)
    if (isIP(client)) clients.set(request, client)
  }
}

export function compileProxies(proxies: readonly string[]): (address: string, hop: number) => boolean {
  try {
    return proxyAddress.compile([...proxies])
  } catch (error) {
    throw new RangeError(
      `A proxy is an address or a range, such as 127.0.0.1 or 10.0.0.0/8 (${(error as Error).message}).`,
    )
  }
}
