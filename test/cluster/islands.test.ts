import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { components, createKernel } from 'scenelink'
import { connectPlayer, createIdentity, createPulseServer, createVirtualClock } from 'scenelink/pulse'
import { expect, onTestFinished, test } from 'vitest'
import { folderOf, scenelink } from '../command.js'
import { needNats } from './nats-server.js'
import { aroundNats } from './real-kernels.js'

const { PlayerIdentityData, Transform, AvatarMotion } = components
const at = (x, z = 0) => ({ x, y: 0, z })
const xsIn = (mirror) =>
  [...mirror.getEntitiesWith(Transform)].map(([entity, { position }]) => [entity, Math.round(position.x)])

test('a wallet on two islands is one player, who is where it joined last', async () => {
  const clock = createVirtualClock()
  const kernel = createKernel({ clock, threads: 0 })
  const [listener, wallet] = [createIdentity({ clock }), createIdentity({ clock })]
  const [east, west] = [0, 1].map(() => createPulseServer({ clock, listeners: [listener.address] }))
  onTestFinished(() => Promise.all([kernel.close(), east.close(), west.close()]))
  for (const { dial } of [east, west]) void kernel.joinPulse({ server: dial, identity: listener })
  const requested = kernel.requestEntities({ scene: 'avatars' })
  await kernel.step(10)
  const avatars = await requested
  const players = async () => {
    await kernel.step(20)
    return xsIn(avatars)
  }

  const inTheEast = connectPlayer({ dial: east.dial, identity: wallet, clock, position: at(10) })
  await kernel.step(20)
  connectPlayer({ dial: west.dial, clock, position: at(50) })
  expect(await players()).toEqual([
    [1000, 10],
    [1001, 50],
  ])

  const inTheWest = connectPlayer({ dial: west.dial, identity: wallet, clock, position: at(20) })
  await kernel.step(20)
  inTheEast.move({ position: at(11) })
  expect(await players()).toEqual([
    [1000, 20],
    [1001, 50],
  ])
  expect(avatars.getComponent(AvatarMotion).get(1000).teleports).toBeGreaterThan(0)

  inTheWest.close()
  expect(await players()).toEqual([
    [1000, 11],
    [1001, 50],
  ])
  inTheEast.close()
  expect(await players()).toEqual([[1001, 50]])
})

test("a kernel sees the players around other kernels' scenes, however many those are", {
  tags: 'external',
}, async (context) => {
  needNats(context)
  const { join: joinWorld, step, stepped } = await aroundNats()
  const identity = createIdentity()
  const pulse = createPulseServer({ listeners: [identity.address] })
  onTestFinished(() => pulse.close())
  const plot = (x, z) => ({ name: `plot ${x},${z}`, bundle: 'exports.onUpdate = () => {}', base: `${x},${z}` })
  const east = await joinWorld('east', [plot(0, 0)])
  await east.joinPulse({ server: pulse.dial, identity })
  const avatars = await stepped(east.requestEntities({ scene: 'avatars' }))
  const standAt = (x, z) => connectPlayer({ dial: pulse.dial, position: at(x * 16, z * 16) }).ready
  await Promise.all([standAt(100, 100), standAt(-100, -100), standAt(-100, 100)])

  const west = await joinWorld('west', [plot(100, 100)])
  while (xsIn(avatars).length < 1) await step()
  for (let index = 0; index < 130; index++) await west.load(plot(-100 + (index % 13), -100 + Math.floor(index / 13)))
  while (xsIn(avatars).length < 2) await step()
  expect(xsIn(avatars).map(([, x]) => x)).toEqual([1600, -1600])
})

test('--pulse can be given once for each island', async () => {
  const privateKey = '1'.repeat(64)
  const wallet = createIdentity()
  const urls = []
  for (const x of [1, 2]) {
    const pulse = createPulseServer({ listeners: [createIdentity({ privateKey }).address] })
    onTestFinished(() => pulse.close())
    urls.push((await pulse.listen({ port: 0 })).url)
    await Promise.all(
      [wallet, createIdentity()].map(
        (identity) => connectPlayer({ dial: pulse.dial, identity, position: at(x) }).ready,
      ),
    )
  }
  const source = `
    import { engine, PlayerIdentityData } from '@dcl/sdk/ecs'
    import { requestEntities } from 'scenelink/scene'
    export async function main() {
      const players = await requestEntities({ scene: 'avatars' })
      engine.addSystem(() => console.log('wallets', new Set([...players.getEntitiesWith(PlayerIdentityData)].map(([, it]) => it.address)).size))
    }`
  const scene = folderOf('count', {
    'scene.json': { main: 'index.ts', scene: { base: '0,0', parcels: ['0,0'] } },
    'index.ts': source,
  })
  const dump = join(scene, 'dump.json')
  const flags = `--port 0 --threads 0 --bots 3 --listener-key ${privateKey} --pulse ${urls[0]} --pulse ${urls[1]}`
  const run = scenelink(['run', scene, '--dump', dump, ...flags.split(' ')])
  await run.printed(/wallets 6/)
  run.child.kill('SIGINT')
  expect(await run.exitCode).toBe(0)
  const avatars = Object.values(JSON.parse(readFileSync(dump, 'utf8')).avatars)
  expect(avatars.filter((it) => it[PlayerIdentityData.componentName])).toHaveLength(6)
})
