import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { createKernel } from 'scenelink'
import { createIdentity } from 'scenelink/pulse'
import { components, connectAsPlayer } from 'scenelink/renderer'
import { WebSocket } from 'ws'
import { encode } from '../../../crdt/codec.js'
import { MessageWriter } from '../../../crdt/framing.js'
import { FromPlayer, ToPlayer } from '../../../proto/generated/scenelink/player.js'
import { explorerLogin, signedHeaders } from '../../explorers/signing.js'
import { type Provocation, type Trial, times } from './trial.js'

const { PointerEventsResult, UiInputResult } = components
const KEY = encode(PointerEventsResult.schema, { button: 1, state: 1, timestamp: 0, tickNumber: 0 })
const frameOf = (request: object): Uint8Array => FromPlayer.encode(FromPlayer.fromPartial({ id: 1, request })).finish()
const PULL = frameOf({ $case: 'pull', pull: {} })

const playerIn = ({ kernel }: Trial, options = {}) =>
  connectAsPlayer(kernel, { identity: createIdentity(), ...options })

/** A socket to the port, whose goodbye is heard. */
async function socketTo({ hear }: Trial, url: string): Promise<WebSocket> {
  const socket = new WebSocket(`${url}/play`).on('error', () => {})
  socket.on('message', (bytes: Buffer) => {
    const { reply } = ToPlayer.decode(bytes)
    if (reply?.$case === 'goodbye') hear(reply.goodbye.reason)
  })
  await once(socket, 'open')
  return socket
}

function silentSockets(count: (amount: number) => number, more: Partial<Provocation> = {}): Provocation {
  return {
    async offer(trial, amount) {
      const { url } = await trial.kernel.listenForPlayers({ port: 0 })
      await Promise.allSettled(times(count(amount), () => socketTo(trial, url)))
    },
    ...more,
  }
}

/** A socket logs in, and then does this. */
function onSocket(act: (socket: WebSocket, amount: number, trial: Trial) => unknown, more = {}): Provocation {
  return {
    async offer(trial, amount) {
      const { url } = await trial.kernel.listenForPlayers({ port: 0 })
      const socket = await socketTo(trial, url)
      const ask = async (request: object) => {
        socket.send(frameOf(request))
        return ToPlayer.decode((await once(socket, 'message'))[0]).reply
      }
      const kernel = new URL(url).host
      const { challenge } = await ask({ $case: 'hello', hello: {} })
      const signed = createIdentity().signHandshake({ serverId: `scenelink/${kernel}/${challenge.nonce}` })
      const state = { pose: { position: { x: 8, y: 0, z: 8 } } }
      await ask({ $case: 'login', login: { kernel, authChain: new TextDecoder().decode(signed), state } })
      await act(socket, amount, trial)
    },
    ...more,
  }
}

/** Logs in as a scene in an explorer does for its mirrors, and returns the way to ask more. */
async function loginForMirrors(socket: WebSocket, url: string) {
  async function ask(request: object) {
    socket.send(frameOf(request))
    return ToPlayer.decode((await once(socket, 'message'))[0]).reply
  }
  const kernel = new URL(url).host
  const { challenge } = await ask({ $case: 'hello', hello: {} })
  const headers = signedHeaders(
    await explorerLogin(),
    `https://${kernel}/scenelink/${kernel}/${challenge.nonce}`,
    'any',
  )
  const script = { $case: 'mirrors', mirrors: true }
  await ask({ $case: 'login', login: { kernel, authChain: JSON.stringify(headers), script } })
  return ask
}

/** Hears how long it takes from `stop` until the player's avatar has gone. */
async function hearLeave({ kernel, until, hear }: Trial, stop: () => void): Promise<void> {
  const avatars = await kernel.requestEntities({ scene: 'avatars' })
  const count = () => [...avatars.getEntitiesWith(components.PlayerIdentityData)].length
  await until(() => count() > 0)
  const startedAt = performance.now()
  stop()
  await until(() => count() === 0)
  hear(`the player left after ${(performance.now() - startedAt).toFixed()} ms`)
}

function keys(count: number): Uint8Array {
  const writer = new MessageWriter()
  times(count, () => writer.append(0, PointerEventsResult.componentId, KEY))
  return writer.take()
}

const pushing = (bytesOf: (amount: number) => Uint8Array, limits = {}): Provocation => ({
  limits,
  offer: async (trial, amount) => (await playerIn(trial)).push('neighbour', bytesOf(amount)),
})

/** A scene runs this code, in which `player` is a wallet that has logged in and `N` the amount. */
const aimed = (code: string, more: Partial<Provocation> = {}): Provocation => ({
  async offer(trial, amount) {
    const { address } = await playerIn(trial)
    await trial.scene(`const [N, player] = [${amount}, '${address}']; ${code}`, 'trusted')
  },
  ...more,
})

const UNHURRIED = { inputsPerSecond: 1_000_000 }

export const PLAYERS = {
  players: {
    value: 20,
    async offer(trial, amount) {
      for (let count = 0; count < amount; count++)
        await sleep(1)
          .then(() => playerIn(trial))
          .catch(trial.refused)
    },
  },
  playersPerAddress: silentSockets((amount) => amount, { value: 50 }),
  unprovenPlayers: silentSockets((amount) => amount, { value: 50 }),
  loginMs: silentSockets(() => 1),
  // A frame of more than twice the limit is cut off unread, with WebSocket's own close code.
  playerFrameBytes: onSocket(
    (socket, amount, { hear }) =>
      socket.on('close', (code) => hear(`closed with ${code}`)).send(new Uint8Array(amount)),
    { expect: /closed with 1009/ },
  ),
  pendingPlayerFrames: onSocket((socket, amount) => times(amount, () => socket.send(PULL))),
  presenceBytes: onSocket((socket, amount) =>
    socket.send(frameOf({ $case: 'update', update: { presence: JSON.stringify({ name: 'x'.repeat(amount) }) } })),
  ),
  playerPushBytes: onSocket(async (socket, amount) => {
    for (let sent = 0; sent < amount && socket.readyState === socket.OPEN; sent += 60_000)
      await sleep(100).then(() => socket.send(frameOf({ $case: 'piece', piece: new Uint8Array(60_000) })))
  }),
  playerMirrors: {
    async offer({ kernel, hear }, amount) {
      const { url } = await kernel.listenForPlayers({ port: 0 })
      const ask = await loginForMirrors(await socketTo({ hear }, url), url)
      const requests = times(amount / 2, (index) => ({ pairingId: index + 1, request: { sceneName: 'neighbour' } }))
      await ask({ $case: 'mirrorPush', mirrorPush: { requests } })
      for (const { event } of (await ask({ $case: 'wait', wait: true })).mirrorNews.events)
        hear(event.response.refusal.message)
    },
  },
  playerFramesPerSecond: onSocket(
    async (socket, amount, { hear }) => {
      const startedAt = performance.now()
      for (let count = 0; count < amount; count++) {
        socket.send(PULL)
        await once(socket, 'message')
      }
      hear(`answered in ${((performance.now() - startedAt) / 1000).toFixed()} s`)
    },
    { expect: /answered in (9|1\d) s/ },
  ),
  silenceMs: onSocket((socket, _, trial) => hearLeave(trial, () => socket.pause()), {
    limits: { reconnectMs: 1 },
    expect: /left after [12]\d{4} ms|left after 30\d{3} ms/,
  }),
  reconnectMs: onSocket((socket, _, trial) => hearLeave(trial, () => socket.terminate()), {
    expect: /left after (9|10)\d{3} ms/,
  }),
  sceneRangeMetres: {
    expect: /^the player has avatars,neighbour$/,
    async offer(trial, amount) {
      await trial.kernel.load({ name: 'far', bundle: 'exports.onUpdate = () => {}', base: '0,0' })
      const { scenes } = await playerIn(trial, { position: { x: amount, y: 0, z: 0 } })
      trial.hear(`the player has ${scenes.map(({ name }) => name)}`)
    },
  },
  sleepMs: {
    value: 1000,
    expect: /^asleep after 1\d\d\d ms$/,
    async offer({ hear }) {
      const kernel = createKernel({ sleep: true, limits: { sleepMs: 1000 } })
      await kernel.load({ name: 'lonely', bundle: 'exports.onUpdate = () => {}', base: '0,0' })
      await kernel.reload('lonely')
      const wokeAt = Date.now()
      kernel.on('scene', ({ isAsleep }) => isAsleep && hear(`asleep after ${Date.now() - wokeAt} ms`))
      kernel.start()
    },
  },
  inputsPerSecond: pushing(keys),
  inputBytes: pushing((amount) => {
    const text = encode(UiInputResult.schema, { value: 'x'.repeat(amount) })
    return new MessageWriter().write(512, UiInputResult.componentId, 1, text).take()
  }),
  pendingInputs: pushing(keys, UNHURRIED),
  inputsPerTick: {
    limits: UNHURRIED,
    expect: /all came, and 1024 in a tick at most/,
    async offer(trial, amount) {
      const count = `let [all, now, most] = [0, 0, 0]
        onInput(() => { most = Math.max(most, ++now); if (++all === ${amount}) console.log('all came, and', most, 'in a tick at most') })
        engine.addSystem(() => { now = 0 })`
      await trial.scene(count, 'trusted')
      const players = []
      while (players.length < amount / 160) players.push(await sleep(10).then(() => playerIn(trial)))
      await Promise.all(players.map((player) => player.push('trusted', keys(160))))
    },
  },
  actionBytes: aimed(`await actionsFor(player).copyToClipboard({ text: 'x'.repeat(N) })`),
  pendingActions: aimed('times(N, () => actionsFor(player).stopEmote())'),
  kickMs: {
    value: 2000,
    expect: /back after (1[89]|2\d)\d\d ms/,
    async offer(trial) {
      const player = await playerIn(trial)
      await trial.scene(`kick('${player.address}')`, 'trusted')
      const isIn = () => player.pull().then(() => player.scenes.some(({ name }) => name === 'trusted'))
      while (await isIn()) await sleep(20)
      const startedAt = performance.now()
      while (!(await isIn())) await sleep(20)
      trial.hear(`back after ${(performance.now() - startedAt).toFixed()} ms`)
    },
  },
  kicks: {
    expect: /the first is back/,
    async offer(trial, amount) {
      const player = await playerIn(trial)
      const others = `for (let n = 0; n < ${amount}; n += 4096) times(4096, (i) => kick('0x' + String(n + i).padStart(40, '0'))), await tick()`
      let wasKicked = false
      player.onAction(() => (wasKicked = true))
      await trial.scene(`kick('${player.address}'); await tick(); ${others}`, 'trusted')
      while (!wasKicked || !player.scenes.some(({ name }) => name === 'trusted')) await sleep(20).then(player.pull)
      trial.hear('the first is back')
    },
  },
} satisfies Record<string, Provocation>
