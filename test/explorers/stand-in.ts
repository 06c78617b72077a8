// An explorer's scene runtime with the quirks of all those that cannot run here: a script that works in it meets the
// narrowest of their WebSockets. It has no timers and no TextDecoder.
import { runInNewContext } from 'node:vm'
import { onTestFinished } from 'vitest'
import { WebSocket } from 'ws'
import { explorerLogin, signedHeaders } from './signing.js'

export { explorerLogin, signedHeaders }

const LARGEST_FRAME = 1024 * 1024

/** It has only `on…` handlers, gives bytes as number arrays, sends a view from its buffer's start, and fails by `onerror` alone. */
function quirkySockets(sockets: Set<WebSocket>, traffic) {
  return class {
    constructor(url: string) {
      const socket = new WebSocket(url, { maxPayload: LARGEST_FRAME - 1 })
      let hasOpened = false
      sockets.add(socket)
      socket.on('open', () => {
        hasOpened = true
        this.onopen?.({})
      })
      socket.on('message', (data: Buffer) => {
        traffic.received.push(data)
        this.onmessage?.({ data: [...data] })
      })
      socket.on('error', () => this.onerror?.({}))
      socket.on('close', () => sockets.delete(socket) && hasOpened && this.onclose?.({}))
      this.send = ({ buffer, length }) => {
        const frame = Buffer.from(new Uint8Array(buffer, 0, length))
        traffic.sent.push(frame)
        socket.send(frame)
      }
      this.close = () => socket.close()
    }
  }
}

/** Starts a bundle. `modules` adds to the `~system` modules, or replaces some, by their short names. */
export async function runInExplorer(code: string, options = {}) {
  const { sceneId = 'bafkreistandin', base = '0,0', modules = {}, forged } = options
  const login = options.login ?? (await explorerLogin())
  const sockets = new Set<WebSocket>()
  const traffic = { sent: [], received: [] }
  const logs = []
  const nothing = async () => ({ data: [] })
  const system = {
    EngineApi: { crdtGetState: nothing, crdtSendToRenderer: nothing, crdtGetMessageFromRenderer: nothing },
    Runtime: { getSceneInformation: async () => ({ metadataJson: JSON.stringify({ scene: { base } }) }) },
    SignedFetch: { getHeaders: async ({ url }) => ({ headers: signedHeaders(login, url, sceneId, forged) }) },
    ...modules,
  }
  function require(name: string) {
    const found = system[name.replace('~system/', '')]
    if (!found) throw new Error(`Unknown module ${name}`)
    return found
  }
  const log = (...parts) => logs.push(parts.join(' '))
  const module = { exports: {} }
  const globals = { module, exports: module.exports, require, console: { log, error: log } }
  runInNewContext(code, { ...globals, WebSocket: quirkySockets(sockets, traffic) })

  /** Loses every socket, as a network does. */
  function cut() {
    for (const socket of sockets) socket.terminate()
  }
  onTestFinished(cut)
  await module.exports.onStart?.()
  return {
    address: login.address,
    exports: module.exports,
    logs,
    traffic,
    sockets,
    cut,
    tick: (dt = 1 / 30) => module.exports.onUpdate(dt),
  }
}
