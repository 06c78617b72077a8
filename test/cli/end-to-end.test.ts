import { connectPlayer, createIdentity, dialUrl } from 'scenelink/pulse'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'

/** It reports where each player is, and stands a marker there in its own frame. */
const FOLLOWER = `
  import { engine, PlayerIdentityData, Transform } from '@dcl/sdk/ecs'
  import { requestEntities } from 'scenelink/scene'
  export async function main() {
    const marker = engine.addEntity()
    const players = await requestEntities({ scene: 'avatars', components: [PlayerIdentityData, Transform] })
    players.addSystem(() => {
      for (const [, { address }, { position }] of players.getEntitiesWith(PlayerIdentityData, Transform)) {
        const place = { x: Math.round(position.x) - 160, y: 0, z: Math.round(position.z) + 80 }
        if (Transform.getOrNull(marker)?.position.x === place.x) continue
        Transform.createOrReplace(marker, { position: place })
        console.log(address, 'is at', place.x + 160, place.z - 80)
      }
    })
  }`

test.each(['udp', 'ws'])(
  "a bot's step over %s reaches an author's mirror and the renderer's CRDT, with each part in its own process",
  async (scheme) => {
    const listenerKey = '42'.repeat(32)
    const { address } = createIdentity({ privateKey: listenerKey })
    const pulse = scenelink(['pulse', '--port', '0', '--listeners', address, '--server-id', 'east'])
    const [pulseUrl] = await pulse.printed(new RegExp(`${scheme}://[\\d.]+:\\d+`))
    const manifest = { main: 'index.ts', scene: { base: '10,-5', parcels: ['10,-5'] } }
    const cwd = folderWith({ 'follower/scene.json': manifest, 'follower/index.ts': FOLLOWER })
    const joining = ['--pulse', pulseUrl, '--listener-key', listenerKey, '--server-id', 'east']
    const kernel = scenelink(['run', 'follower', '--port', '0', ...joining], { cwd })
    const [, port] = await kernel.printed(/hosting follower.*127\.0\.0\.1:(\d+)/)

    const bot = connectPlayer({ dial: dialUrl(pulseUrl), serverId: 'east', position: { x: 168, y: 0, z: -72 } })
    onTestFinished(() => bot.close())
    await kernel.printed(new RegExp(`\\[follower\\] ${bot.address} is at 168 -72`))
    bot.move({ position: { x: 169, y: 0, z: -71 } })
    await kernel.printed(new RegExp(`\\[follower\\] ${bot.address} is at 169 -71`))

    const connection = await connectRenderer(`ws://127.0.0.1:${port}`)
    onTestFinished(() => connection.close())
    const renderer = createRendererStub(connection)
    await renderer.update(0)
    expect(renderer.scene('avatars').get(1000, 'core::Transform').position).toEqual({
      x: expect.closeTo(169, 1),
      y: expect.closeTo(0, 1),
      z: expect.closeTo(-71, 1),
    })
    expect(renderer.scene('follower').get(512, 'core::Transform').position).toEqual({ x: 9, y: 0, z: 9 })
  },
)
