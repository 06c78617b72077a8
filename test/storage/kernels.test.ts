// A scene's data in JetStream, with several kernels.
import { expect, onTestFinished, test } from 'vitest'
import { needNats, startNats } from '../cluster/nats-server.js'
import { failureOf, onNats, startJetStream, vault } from './vault.js'

const tags = ['external']
const VISIT = `
const kept = await keepEntities({ components: [Transform] })
const { position } = Transform.getOrCreateMutable(kept.entity('counter'))
position.x++
await kept.saved()
return [position.x, await storage.update('visits', (visits = 0) => visits + 1)]`

async function kernelOn(url: string, options = {}) {
  const world = await onNats(url, 'test', options)
  onTestFinished(() => world.close())
  return world
}

test('a scene moves between two kernels with its data, which survives a restart of NATS', { tags }, async (context) => {
  const server = await startJetStream(context)
  const [one, two] = [await kernelOn(server.url), await kernelOn(server.url)]
  expect(await (await one.load(vault())).call('run', VISIT)).toEqual([1, 1])

  await one.kernel.unload('vault')
  const moved = await two.until(() => two.load(vault()).catch(() => undefined))
  expect(await moved.call('run', VISIT)).toEqual([2, 2])

  await server.kill()
  await server.start()
  await moved.reload()
  expect(await moved.call('run', VISIT)).toEqual([3, 3])
})

test('a kernel that has lost a scene can no longer write for it', { tags }, async (context) => {
  const { url } = await startJetStream(context)
  const [one, two] = [await kernelOn(url, { allowErrors: true }), await kernelOn(url)]
  // Under two names both copies run, as they do while the kernels cannot hear each other.
  const former = await one.load(vault('former'), { dataName: 'game' })
  const current = await two.load(vault('current'), { dataName: 'game' })
  await former.call('run', `await storage.set('n', 1)`)

  expect(await current.call('run', `return storage.get('n')`)).toBe(1)

  await expect(former.call('run', `await storage.set('n', 100)`)).rejects.toThrow('another kernel')
  expect(await current.call('run', `return storage.update('n', (n) => n + 1)`)).toBe(2)
})

test('without JetStream a call fails, and says how to start it', { tags }, async (context) => {
  needNats(context)
  const server = await startNats()
  onTestFinished(() => server.close())
  const world = await kernelOn(server.url, { scenes: [vault()] })

  expect(await world.scene('vault').call('run', failureOf(`storage.get('n')`))).toMatch(
    /^storage: .*nats-server with -js/,
  )
})
