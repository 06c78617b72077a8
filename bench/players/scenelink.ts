import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { createIdentity } from 'scenelink/pulse'
import { components, connectAsPlayer, createRendererStub, type PlayerConnection } from 'scenelink/renderer'
import { WebSocket } from 'ws'
import { openKernel } from '../../dist/kernel/kernel.js'
import { every, systemClock } from '../../platform/clock.js'
import { FromPlayer, ToPlayer } from '../../proto/generated/scenelink/player.js'
import { proofPath } from '../../pulse/protocol/auth-chain.js'
import { WINDOW } from '../../renderer-stub/player-line.js'
import { digestOf } from '../replication/workload.js'
import { readingAt } from './meter.js'
import { type Crowd, type Server, type Sight, TICK_RATE, WITNESSES } from './workload.js'

const SCENE = JSON.stringify(fileURLToPath(new URL('scene.ts', import.meta.url)))

export async function server(players: number): Promise<Server> {
  const { kernel, world } = openKernel({ limits: { playersPerAddress: players } })
  kernel.on('log', ({ text }) => console.error(text))
  await kernel.load({ name: 'game', source: `export * from ${SCENE}`, scenelink: { players: false } })
  const { url } = await kernel.listenForPlayers({ port: 0 })
  const game = world.sceneNamed('game')
  let hasHuds = false
  kernel.start()
  return {
    url: () => url,
    read() {
      if (!hasHuds) void game.call('addPlayers', [[...game.visitors.present.keys()]])
      hasHuds = true
      return readingAt(game.ticks)
    },
  }
}

/** Logs in as the client does, and from then on only asks for more frames. */
async function joinIdly(url: string): Promise<void> {
  const socket = new WebSocket(`${url}/play`)
  const send = (request: object, id = 0): void =>
    socket.send(FromPlayer.encode(FromPlayer.fromPartial({ id, request: request as never })).finish())
  async function call(request: object): Promise<ToPlayer['reply']> {
    send(request, 1)
    return ToPlayer.decode((await once(socket, 'message'))[0]).reply
  }
  await once(socket, 'open')
  const reply = await call({ $case: 'hello', hello: {} })
  const kernel = new URL(url).host
  const serverId = proofPath(kernel, reply?.$case === 'challenge' ? reply.challenge.nonce : '')
  const authChain = new TextDecoder().decode(createIdentity().signHandshake({ serverId }))
  const state = { pose: { position: { x: 8, y: 0, z: 8 } } }
  const answer = await call({ $case: 'login', login: { kernel, authChain, state, takesPatches: true } })
  if (answer?.$case !== 'welcome') throw new Error(`A login got ${JSON.stringify(answer)}.`)
  let frames = 0
  socket.on('message', () => ++frames % (WINDOW / 2) === 0 && send({ $case: 'waits', waits: WINDOW / 2 }))
  send({ $case: 'waits', waits: WINDOW })
}

export async function crowd(url: string, players: number): Promise<Crowd> {
  const connections: PlayerConnection[] = []
  for (let joined = WITNESSES; joined < players; joined++) await joinIdly(url)
  while (connections.length < WITNESSES)
    connections.push(await connectAsPlayer(url, { identity: createIdentity(), stream: true }))
  const stubs = connections.map((connection) => createRendererStub(connection))
  every(systemClock, 1000 / TICK_RATE, () => {
    for (const stub of stubs) void stub.update(0)
  })

  function sightOf(index: number): Sight {
    const game = stubs[index]?.scene('game')
    const poses = game?.getEntitiesWith(components.Transform).map(([, transform]) => transform) ?? []
    const huds = game?.getEntitiesWith(components.UiText).map(([, { value }]) => value) ?? []
    return {
      sum: poses.reduce((sum, pose) => sum + digestOf(pose), 0),
      tick: Math.floor(poses[0]?.position.y ?? 0),
      huds,
    }
  }
  return { sights: () => new Map(stubs.map((_, index) => [connections[index]?.address ?? '', sightOf(index)])) }
}
