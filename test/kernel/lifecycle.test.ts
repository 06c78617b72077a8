import { createKernel } from 'scenelink'
import { connectPlayer, createIdentity, createPulseServer, createVirtualClock, dialUrl } from 'scenelink/pulse'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { eventually } from '../pulse/stage.js'
import { scriptedPulse, wallet } from '../runtime/scripted-pulse.js'
import { scene, worldOf } from '../worlds.js'

const POSITION = { x: 8, y: 0, z: 8 }

function kernelWith(options = {}) {
  const kernel = createKernel({ threads: 0, ...options })
  onTestFinished(() => kernel.close())
  return kernel
}

/** A Pulse server, and what a kernel needs to listen to it. */
function pulseWith(settings = {}) {
  const identity = createIdentity()
  const server = createPulseServer({ listeners: [identity.address], ...settings })
  onTestFinished(() => server.close())
  return { server: server.dial, identity }
}

test.each([
  ['load', scene('late', '')],
  ['step', 1],
  ['start', undefined],
  ['requestEntities', { scene: 'avatars' }],
  ['listen', { port: 0 }],
  ['joinPulse', pulseWith],
])('a closed kernel refuses %s()', async (method, given) => {
  const kernel = kernelWith()
  await kernel.close()

  const calling = async () => kernel[method](typeof given === 'function' ? given() : given)

  await expect(calling()).rejects.toThrow('The kernel is closed.')
})

test('a port that is still opening closes with its kernel', async () => {
  const servers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPServerWrap').length
  const before = servers()
  const kernel = kernelWith()

  const listening = kernel.listen({ port: 0 })
  const [{ reason }] = await Promise.allSettled([listening, kernel.close()])

  expect(reason?.message).toBe('The kernel is closed.')
  await eventually(servers).toBeLessThanOrEqual(before)
})

test("what the host has sent resolves to false when its kernel closes before the owner's tick", async () => {
  const world = await worldOf([scene('board', "shareEntities({ components: [], channels: ['score'] })")])
  const board = await world.requestEntities({ scene: 'board' })

  const sending = [board.send('score', 1), board.takeOwnership(512)]
  await world.close()

  expect(await Promise.all(sending.map((it) => Promise.race([it, 'pending'])))).toEqual([false, false])
})

test('a second close() waits for the first', async () => {
  const kernel = kernelWith({ threads: 1 })
  await kernel.load(scene('idle', ''))
  const order = []

  await Promise.all(['first', 'second'].map((name) => kernel.close().then(() => order.push(name))))

  expect(order).toEqual(['first', 'second'])
})

test('start() ends a step() that has ticks left, so the two never tick a scene together', async () => {
  const kernel = kernelWith({ clock: createVirtualClock() })
  await kernel.load(scene('idle', ''))

  const stepping = kernel.step(100)
  kernel.start()

  await expect(stepping).rejects.toThrow('Call stop() before step().')
})

test('a Pulse server that could not be joined is forgotten, and guests go to the next', async () => {
  const kernel = kernelWith()
  const refusing = pulseWith({ serverId: 'another' })
  await expect(kernel.joinPulse(refusing)).rejects.toThrow('refused the handshake')
  await kernel.joinPulse(pulseWith())
  const { url } = await kernel.listen({ port: 0 })

  const guest = connectPlayer({ dial: dialUrl(`${url}/pulse`), position: POSITION })
  onTestFinished(() => guest.close())

  await expect(guest.ready).resolves.toBeUndefined()
})

test('a scene that lies off the grid of Pulse does not keep players from the others', async () => {
  const world = await worldOf([scene('far', '', { base: '500,500' }), scene('near', '', { base: '2,2' })])

  const { entity } = await world.join()

  const { x, z } = world.scene('avatars').get(entity, 'core::Transform').position
  expect([x, z]).toEqual([expect.closeTo(40, 0), expect.closeTo(40, 0)])
})

test('permissions find their scene however its accents are spelt', async () => {
  const source = `import { getPlayerEntitlement } from 'scenelink/scene'
    export const ask = async () => (await getPlayerEntitlement('0x${'1'.repeat(40)}')) ?? 'none'`
  const permissions = { ['café'.normalize('NFD')]: { entitlements: true } }

  const world = await worldOf([scene('café'.normalize('NFD'), source)], { permissions })

  expect(await world.scene('café').call('ask')).toBe('none')
})

test('requests, shares, messages and revocations find their scene however its accents are spelt', async () => {
  const [cafe, creche] = ['café', 'crèche'].map((name) => name.normalize('NFD'))
  const owner = `const share = shareEntities({ components: [], channels: ['news'], with: ['${creche}'] })
    export const tell = () => share.send('news', 'open', '${creche}')
    export const revoke = () => share.revoke('${creche}')`
  const requester = `export async function main() {
      const mirror = await requestEntities({ scene: '${cafe}' })
      mirror.onMessage('news', console.log)
      mirror.onStatus(console.log)
    }`
  const world = await worldOf([scene(cafe, owner), scene(creche, requester)])
  await world.settle()

  await world.scene(cafe).call('tell')
  await world.settle()
  await world.scene(cafe).call('revoke')
  await world.settle()

  expect(world.scene(creche).logs).toEqual(['open', 'closed'])
})

test('players who come and go while the kernel stands still go into its store, not into a queue', async () => {
  const kernel = kernelWith({ limits: { appendLogBytes: 4096 } })
  const pulse = await scriptedPulse({ kernel })
  const renderer = createRendererStub(await connectRenderer(kernel))
  const seen = async () => {
    await renderer.update(0)
    return renderer.scene('avatars').getEntitiesWith('core::PlayerIdentityData', 'core::Transform')
  }

  for (let player = 1; player <= 200; player++) {
    if (player > 1) pulse.leave(player - 1)
    pulse.join(wallet(player), player)
  }

  expect(await seen()).toHaveLength(1)
  await kernel.step()
  expect((await seen()).map(([, { address }]) => address)).toEqual([wallet(200)])
})
