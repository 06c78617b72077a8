// What crosses a real NATS server, as a client of its own sees it.
// @module-tag external
import { components } from 'scenelink'
import { connectRenderer } from 'scenelink/renderer'
import { beforeEach, expect, test } from 'vitest'
import { actor } from '../sharing/cast.js'
import { needNats } from './nats-server.js'
import { aroundNats } from './real-kernels.js'

const { Transform, TextShape } = components
const count = (messages, text) =>
  messages.reduce((sum, { data }) => sum + data.toString('latin1').split(text).length - 1, 0)

beforeEach((context) => needNats(context))

test('a change crosses once for each kernel and filter, however many mirrors and renderers read it', async () => {
  const { join, run, step, stepped, tap } = await aroundNats()
  await join('east', [actor('sign')])
  const [west] = [await join('west'), await join('idle')]
  await run('sign', 'TextShape.create((my.sign = engine.addEntity())); shareEntities({ components: [TextShape] })')
  const mirrors = []
  // They come at different ticks, and read at different rates.
  for (const maxRate of [undefined, undefined, 5, 10])
    mirrors.push(await stepped(west.requestEntities({ scene: 'sign', maxRate })))
  const carried = await tap()
  const show = async (text) => {
    await run('sign', `TextShape.getMutable(my.sign).text = '${text}'`)
    await step(8)
    return count(await carried(), text)
  }

  expect(await show('for the mirrors')).toBe(1)
  expect(mirrors.map((mirror) => mirror.getComponent(TextShape).get(512).text)).toEqual(
    Array(4).fill('for the mirrors'),
  )

  for (const mirror of mirrors) mirror.close()
  const renderers = [await connectRenderer(west), await connectRenderer(west), await connectRenderer(west)]
  await step(2)
  expect(await show('for the renderers')).toBe(1)
  for (const renderer of renderers) {
    const updates = (await renderer.pull()).map(({ bytes }) => ({ data: Buffer.from(bytes) }))
    expect(count(updates, 'for the renderers')).toBe(1)
  }
})

test("nothing outside a grant leaves the owner's kernel", async () => {
  const { join, run, step, stepped, tap } = await aroundNats()
  const carried = await tap()
  await join('east', [actor('vault')])
  const west = await join('west')
  await run(
    'vault',
    `const Note = engine.defineComponent('demo::Note', { text: Schemas.String })
     const [shown, unmarked, outside] = [engine.addEntity(), engine.addEntity(), engine.addEntity()]
     TextShape.create(shown, { text: 'in the open' }), TextShape.create(unmarked, { text: 'secret 1' })
     TextShape.create(outside, { text: 'secret 2' }), Note.create(shown, { text: 'secret 3' })
     Quest.create(shown), Quest.create(outside)
     shareEntities({ components: [TextShape], having: [Quest], to: 513 })
     shareEntities({ components: [Note], with: ['banker'] })`,
  )
  await stepped(west.requestEntities({ scene: 'vault' }))
  await step(3)
  const messages = await carried()
  expect([count(messages, 'in the open'), count(messages, 'secret')]).toEqual([1, 0])
})

test("a tick far over the server's payload limit is split, and still seen whole", async () => {
  const { join, run, step, stepped, tap } = await aroundNats('max_payload: 1024')
  await join('east', [actor('swarm')])
  const west = await join('west')
  await run(
    'swarm',
    `const all = Array.from({ length: 500 }, () => engine.addEntity())
     let tick = 0
     engine.addSystem(() => { tick++; for (const it of all) Transform.createOrReplace(it, at(tick)) })
     shareEntities({ components: [Transform] })`,
  )
  const mirror = await stepped(west.requestEntities({ scene: 'swarm' }))
  const carried = await tap()
  const seen = []
  mirror.addSystem(() => seen.push([...mirror.getEntitiesWith(Transform)].map(([, { position }]) => position.x)))
  await step(5)
  expect(seen).toEqual([0, 1, 2, 3, 4].map((tick) => Array(500).fill(seen[0][0] + tick)))
  expect((await carried()).length).toBeGreaterThan((5 * 500 * 68) / 1024)
})

test('names of scenes and worlds may hold what a subject may not, and worlds stay apart', async () => {
  const { join, run, stepped, tap } = await aroundNats()
  const carried = await tap()
  const name = 'café *.> 門'
  await join('east', [actor(name)], { world: 'a.b c' })
  await run(name, 'Transform.create(engine.addEntity()); shareEntities({ components: [Transform] })')
  const west = await join('west', [], { world: 'a.b c' })
  expect((await stepped(west.requestEntities({ scene: name }))).scene).toBe(name)

  for (const world of ['*', '>', 'a', 'a_2eb_20c', 'A.b c']) {
    const stranger = await join('stranger', [], { world })
    await expect(stepped(stranger.requestEntities({ scene: name, timeoutMs: 100 }))).rejects.toThrow(
      'There are: avatars.',
    )
  }
  const worlds = new Set((await carried()).map(({ subject }) => subject.split('.')[1]))
  expect([...worlds]).toEqual(['a_2eb_20c', '_2a', '_3e', 'a', 'a_5f2eb_5f20c', 'A_2eb_20c'])
})

test('a kernel knows the world as soon as it is ready, and all give a scene the same id', async () => {
  const { join, run } = await aroundNats()
  await join('east', [actor('first'), actor('second')])
  await expect(join('west', [actor('second')])).rejects.toThrow('already runs on the kernel "east"')
  await join('north', [actor('third')])
  for (const name of ['first', 'third'])
    await run(name, 'await new Promise((done) => watchScenes(({ name, id }) => done((my[name] = id))))')
  const ids = await run('first', 'return my')
  expect(Object.keys(ids).sort()).toEqual(['avatars', 'first', 'second', 'third'])
  expect(await run('third', 'return my')).toEqual(ids)
})
