// Copies as explorers, the inspector and the command show them.
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { deploymentOf, hosted, hosting } from '../explorers/thin.js'
import { inspectorOf, playing } from '../viewer/kernels.js'
import { SERVER, served, TALLY } from './scenes.js'

test("a thin scene shows its player's own copy, and its click goes there", async () => {
  const source = `ecs.MeshCollider.setBox(first)
    ecs.pointerEventsSystem.onPointerDown({ entity: first, opts: { button: 0 } }, () => write(first, ecs.PlayerIdentityData.get(1).address))`
  const hall = { ...hosted('hall', source), scenelink: { deployments: [deploymentOf('hall')], runs: 'per-player' } }
  const { enter, until, frames } = await hosting([hall])
  const [ada, bob] = [await enter('hall'), await enter('hall')]

  ada.press(ada.find('hello'))
  await until(ada.texts).toEqual([ada.address])
  await frames(5)
  expect(bob.texts()).toEqual(['hello'])
})

test('in real time, the inspector has each copy with its traffic, and marks what differs', async () => {
  const { kernel, viewer } = await playing([served(TALLY)])
  const inspector = await inspectorOf({ url: viewer.replace(/^http/, 'ws').replace(/\/$/, '') })
  const player = await connectAsPlayer(kernel, { identity: createIdentity(), position: { x: 8, y: 0, z: 8 } })
  onTestFinished(() => player.close())

  await expect
    .poll(() => inspector.inspectCopies({ scene: 'game' }), { timeout: 20_000 })
    .toMatchObject({
      copies: [
        { name: SERVER, received: 1, receivedBytes: 2 },
        { name: player.address, sent: 1, sentBytes: 2 },
      ],
      rows: [
        { entity: 'sync id 1', component: 'demo::Tally', values: ['{"count":1}', '{"count":0}'], differs: true },
        { component: 'core::TextShape', differs: false },
      ],
      differenceCount: 1,
    })
  expect((await inspector.look({ logOf: 'game' })).log.map(({ text }) => text)).toEqual([`[${player.address}] joined`])
  expect(await inspector.inspectCopies({ scene: 'avatars' })).toMatchObject({ isPerPlayer: false })
})

test('run --per-player gives a server the variables of --variables, and says how players get in', async () => {
  const source = `${served().source}; route('GET', '/env/MODE').then(([, { value }]) => console.log(value))`
  const cwd = folderWith({
    'game/scene.json': { main: 'index.ts', authoritativeMultiplayer: true },
    'game/index.ts': source,
    'game/.env': 'MODE=easy',
    'live.env': 'MODE=hard',
  })
  const run = (...flags) => scenelink(['run', 'game', '--per-player', '--ticks', '5', ...flags], { cwd }).ended()
  const [good, stray] = await Promise.all([run('--variables', 'game=live.env'), run('--variables', 'gaem=live.env')])

  expect(good).toMatchObject({ code: 0, stdout: expect.stringMatching(/--public-port\n\[game\] hard\n$/) })
  expect(stray).toMatchObject({ code: 2, stderr: expect.stringContaining('not a folder of this run') })
})
