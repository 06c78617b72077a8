// The whole product at once: two kernels as real commands, storage in JetStream, and players on sockets who come and go.
// In each half of the run one kernel is killed again and again, and the other's memory is watched.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import pidusage from 'pidusage'
import { createIdentity } from 'scenelink/pulse'
import { components, connectAsPlayer, createRendererStub } from 'scenelink/renderer'
import { startNats } from '../cluster/nats-server.js'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const PLAYERS = 4
const FRAME_MS = 100
/** Each of these many frames a player presses a key, and one player leaves and comes back. */
const [PRESS_FRAMES, CHURN_FRAMES] = [5, 100]
const KILLS_EACH = 8
const MOST_GROWTH = 1.15
const SETTLE_MS = 90_000

const SCENES = {
  // It counts each player's presses in storage, and tells them each count once it is saved.
  ledger: [
    {},
    `import { actionsFor, onInput, storage } from 'scenelink/scene'
    onInput(async ({ player, state }) => {
      if (state !== 1) return
      const count = await storage.player(player).update('count', (former = 0) => former + 1)
      await actionsFor(player).copyToClipboard({ text: String(count) })
    })`,
  ],
  // Each player's copy calls into the room, and shows how many calls it has heard.
  party: [
    { runs: 'per-player' },
    `import { engine, TextShape } from '@dcl/sdk/ecs'
    import { sendBinary } from '~system/CommunicationsController'
    const sign = engine.addEntity()
    let [heard, ticks] = [0, 0]
    engine.addSystem(async () => {
      const peerData = ++ticks % 10 === 0 ? [{ data: [Uint8Array.of(1)], address: [] }] : []
      heard += (await sendBinary({ data: [], peerData })).data.length
      if (peerData.length > 0) TextShape.createOrReplace(sign, { text: String(heard) })
    })`,
  ],
}

function kernelOf(name, folder, nats) {
  const [scenelink, source] = SCENES[name]
  mkdirSync(join(folder, name))
  writeFileSync(join(folder, name, 'index.ts'), source)
  writeFileSync(
    join(folder, name, 'scene.json'),
    JSON.stringify({ main: 'index.ts', scene: { base: '0,0' }, scenelink }),
  )
  const kernel = {
    name,
    port: 0,
    child: undefined,
    samples: [],
    async start() {
      const flags = [
        '--nats',
        nats.url,
        '--kernel-name',
        name,
        '--port',
        '0',
        '--public-port',
        String(kernel.port),
        '--restart',
        'on-failure',
      ]
      // A kernel that comes back too soon finds its scene's name still taken, so it is started again, as a service is.
      for (let output = ''; !output.includes('players come in'); ) {
        const child = spawn(process.execPath, [MAIN, 'run', name, ...flags], { cwd: folder })
        kernel.child = child
        output = ''
        await new Promise((resolve) => {
          child.on('exit', resolve)
          for (const stream of [child.stdout, child.stderr])
            stream.on('data', (text) => {
              output = (output + text).slice(-4000)
              if (output.includes('players come in')) resolve(undefined)
            })
        })
        kernel.port = Number(/players come in at \S+:(\d+)/.exec(output)?.[1] ?? kernel.port)
        if (child.exitCode !== null) console.log(`${name} did not start: ${output.trim().split('\n').at(-1)}`)
      }
    },
    async stop(signal) {
      if (kernel.child.kill(signal)) await once(kernel.child, 'exit')
    },
  }
  return kernel
}

function playerOf(kernel, failures) {
  const identity = createIdentity()
  const player = { pressed: 0, saved: 0, answers: 0, logins: 0, link: undefined, frame, leave, heard }

  function onAction({ args }) {
    const count = Number(args.text)
    if (count <= player.saved)
      failures.push(`${identity.address} was told of save ${player.saved}, and later of ${count}.`)
    if (count > player.pressed) failures.push(`${identity.address} has ${count} presses saved of ${player.pressed}.`)
    player.saved = count
    player.answers++
  }

  async function frame(presses) {
    if (!player.link) {
      const connection = await connectAsPlayer(`ws://127.0.0.1:${kernel.port}`, {
        identity,
        position: { x: 8, y: 0, z: 8 },
        stream: true,
      })
      connection.onAction(onAction)
      player.link = { connection, stub: createRendererStub(connection, { drive: false }) }
      player.logins++
    }
    const { connection, stub } = player.link
    if (presses && connection.scenes.some(({ name }) => name === 'ledger')) {
      stub.click('ledger', 0, { button: 'primary' })
      player.pressed++
    }
    await stub.update(FRAME_MS / 1000)
  }

  function leave() {
    player.link?.connection.close()
    player.link = undefined
  }

  function heard() {
    const { connection, stub } = player.link ?? {}
    if (!connection?.scenes.some(({ name }) => name === 'party')) return 0
    return Number([...stub.scene('party').getEntitiesWith(components.TextShape)][0]?.[1].text ?? 0)
  }
  return player
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length

export async function soakWhole(minutes: number): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), 'scenelink-whole-'))
  const nats = await startNats(`jetstream { store_dir: "${join(folder, 'nats')}" }`)
  const kernels = Object.keys(SCENES).map((name) => kernelOf(name, folder, nats))
  const failures = []
  const players = Array.from({ length: PLAYERS }, (_, index) => playerOf(kernels[index % 2], failures))
  let [isPlaying, isChurning] = [true, true]

  async function play(player, index) {
    for (let frame = 1; isPlaying; frame++) {
      if (isChurning && frame % (CHURN_FRAMES * PLAYERS) === index * CHURN_FRAMES) player.leave()
      // It fails while the player's kernel is down, and the connection then tries again by itself.
      await player.frame(frame % PRESS_FRAMES === 0).catch(() => player.link?.connection.error && player.leave())
      await sleep(FRAME_MS)
    }
    player.leave()
  }

  async function half(victim, survivor) {
    const stretchMs = (minutes * 60_000) / 2 / KILLS_EACH
    for (let kill = 0; kill < KILLS_EACH; kill++) {
      const endsAt = Date.now() + stretchMs
      await victim.stop(kill % 2 ? 'SIGTERM' : 'SIGKILL')
      await victim.start()
      do survivor.samples.push((await pidusage(survivor.child.pid)).memory / 2 ** 20)
      while ((await sleep(1000, true)) && Date.now() < endsAt)
      const saves = players.map(({ saved }) => saved).join(', ')
      console.log(
        `${victim.name} was ended ${kill + 1} times; ${survivor.name} has ${survivor.samples.at(-1).toFixed()} MB; saved: ${saves}`,
      )
    }
  }

  try {
    for (const kernel of kernels) await kernel.start()
    const playing = Promise.all(players.map(play))
    await half(kernels[0], kernels[1])
    await half(kernels[1], kernels[0])

    isChurning = false
    const before = players.map((player) => ({ saved: player.saved, heard: player.heard() }))
    const isBack = (player, index) =>
      player.saved > before[index].saved && player.heard() > 0 && player.heard() !== before[index].heard
    for (const endsAt = Date.now() + SETTLE_MS; !players.every(isBack) && Date.now() < endsAt; ) await sleep(500)
    if (!players.every(isBack)) failures.push('At the end a player had no more saves, or their copy heard no other.')
    isPlaying = false
    await playing
  } finally {
    isPlaying = false
    for (const kernel of kernels) await kernel.stop('SIGTERM')
    await nats.close()
    pidusage.clear()
    rmSync(folder, { recursive: true })
  }

  const total = (name) => players.reduce((sum, player) => sum + player[name], 0)
  console.log(
    `${total('logins')} logins, ${total('pressed')} presses, ${total('saved')} saved, ${total('answers')} confirmed`,
  )
  for (const { name, samples } of kernels) {
    // The first quarter is the time in which the heap grows to its working size.
    const [early, late] = [1, 3].map((quarter) =>
      mean(samples.slice((quarter * samples.length) / 4, ((quarter + 1) * samples.length) / 4)),
    )
    console.log(
      `${name}: ${early.toFixed()} MB in the second quarter of its calm half, and ${late.toFixed()} MB in the last`,
    )
    if (late > early * MOST_GROWTH) failures.push(`The memory of ${name} grew.`)
  }
  return failures
}
