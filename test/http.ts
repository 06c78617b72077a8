import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/** A server on loopback that goes with its test. It answers what `handle` returns as `[status, body, headers?]`, if anything. */
export async function serveHttp(handle) {
  const requests = []
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    const request = { method, url, headers, body: await text(incoming), closed: once(response, 'close') }
    requests.push(request)
    const [status, body, more] = (await handle(request, response)) ?? []
    if (status) response.writeHead(status, more).end(typeof body === 'string' ? body : JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const close = () => server.close().closeAllConnections()
  onTestFinished(close)
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close }
}
