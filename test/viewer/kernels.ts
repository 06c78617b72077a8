import { createKernel, type KernelOptions, type SceneSource } from 'scenelink'
import { createIdentity, createPulseServer } from 'scenelink/pulse'
import { onTestFinished } from 'vitest'
import { openInspector } from '../../renderer-stub/inspector-client.js'

type Options = KernelOptions & { port?: number; token?: string }

/** A kernel on a loopback port. It does not tick yet. */
export async function hosting(scenes: SceneSource[], { port = 0, token, ...options }: Options = {}) {
  const kernel = createKernel({ threads: 0, ...options })
  onTestFinished(() => kernel.close())
  const logs: string[] = []
  kernel.on('log', ({ text }) => logs.push(text))
  const endpoint = await kernel.listen({ port, token })
  for (const source of scenes) await kernel.load(source)
  return { kernel, logs, port: endpoint.port, page: `http://127.0.0.1:${endpoint.port}/`, url: endpoint.url }
}

/** The same in real time, with a Pulse server that it reaches over UDP. */
export async function running(scenes: SceneSource[], options: Options = {}) {
  const host = await hosting(scenes, options)
  const identity = createIdentity()
  const pulse = createPulseServer({ listeners: [identity.address], gateways: [identity.address] })
  onTestFinished(() => pulse.close())
  const { udpUrl } = await pulse.listen({ port: 0 })
  await host.kernel.joinPulse({ server: udpUrl, identity, area: 'island', realm: 'island' })
  host.kernel.start()
  return { ...host, pulse }
}

/** A kernel in real time, with no Pulse. `page` is the play page of its players' port. */
export async function playing(scenes: SceneSource[], options: Options = {}) {
  const { kernel, logs, page: viewer } = await hosting(scenes, options)
  const players = await kernel.listenForPlayers({ port: 0 })
  kernel.start()
  return { kernel, logs, viewer, players, page: players.page }
}

/** The inspector's RPC, as the page calls it. */
export async function inspectorOf({ url }: { url: string }, token = '') {
  const { service, transport } = await openInspector(`${url}/inspector${token ? `?token=${token}` : ''}`)
  onTestFinished(() => transport.close())
  return { ...service, look: (request = {}) => service.look({ logAfter: 0, logOf: '', ...request }) }
}
