import { expect, test } from 'vitest'
import { cast, gateAndLever } from './cast.js'

const CHAT = `components: [Door], channels: ['chat']`

test('messages reach the owner in order, once each, and are confirmed', async () => {
  const { gate, lever } = await gateAndLever(CHAT)
  await gate.run(`my.share.onMessage('chat', (value, scene) => seen.push([scene, value]))`)
  const values = [1, 'dös 😀', { deep: [null] }]
  expect(
    await lever.read(`Promise.all(${JSON.stringify(values)}.map((value) => my.mirror.send('chat', value)))`),
  ).toEqual([true, true, true])
  expect(await gate.read('seen')).toEqual(values.map((value) => ['lever', value]))
})

test('an owner sends to every requester, or to one', async () => {
  const { world, gate, lever, map } = await gateAndLever(CHAT, '', ['map'])
  for (const each of [lever, map]) await each.run(`my.mirror.onMessage('chat', (value) => seen.push(value))`)
  await gate.run(`my.share.send('chat', 'all'); my.share.send('chat', 'one', 'map')`)
  await world.settle()
  expect([await lever.read('seen'), await map.read('seen')]).toEqual([['all'], ['all', 'one']])
})

test("a message comes with the state of its sender's tick", async () => {
  const { world, gate, lever } = await gateAndLever(CHAT)
  await lever.run(`my.mirror.onMessage('chat', () => seen.push(my.mirror.getComponent(Door).get(512).open))`)
  await gate.run(`my.share.send('chat'); Door.getMutable(my.door).open = true`)
  await world.settle()
  expect(await lever.read('seen')).toEqual([true])
})

test('a message waits for its listener', async () => {
  const { world, lever } = await gateAndLever(
    `${CHAT}, onRequest: (it) => (my.share.send('chat', 'welcome', it.scene), it)`,
  )
  await world.settle()
  await lever.run(`my.mirror.onMessage('chat', (value) => seen.push(value))`)
  expect(await lever.read('seen')).toEqual(['welcome'])
})

test('a share can be for messages alone', async () => {
  const { gate, lever } = await cast(['gate', 'lever'])
  await gate.run(`shareEntities({ components: [], channels: ['chat'] }).onMessage('chat', (value) => seen.push(value))`)
  await lever.request(`{ scene: 'gate' }`)
  expect(await lever.read(`my.mirror.send('chat', 'hello')`)).toBe(true)
  expect(await gate.read('seen')).toEqual(['hello'])
})

test('a request for no component gets the channels, and no entity', async () => {
  const { world, gate, lever } = await gateAndLever(`components: [Door], channels: ['chat']`, 'components: []')
  await gate.run(`my.share.onMessage('chat', (value) => seen.push(value))`)

  expect(await lever.read(`my.mirror.send('chat', 'hello')`)).toBe(true)
  await world.settle()

  expect(await gate.read('seen')).toEqual(['hello'])
  expect([lever.mirror('gate').grant.componentIds, lever.mirror('gate').entities()]).toEqual([[], []])
})

test('a request for no component is denied by an owner without channels', async () => {
  const { lever } = await gateAndLever('components: [Door]')

  expect(await lever.request(`{ scene: 'gate', components: [], timeoutMs: 200 }`)).toEqual({
    code: 'denied',
    message: expect.stringContaining('"gate" shares no channel'),
  })
})

test('a channel has to be granted, whatever the library says', async () => {
  const { world, gate, lever } = await gateAndLever(CHAT)
  await gate.run(
    `shareEntities({ components: [Door], channels: ['admin'], with: ['boss'] }).onMessage('admin', (it) => seen.push(it))`,
  )
  await expect(lever.run(`my.mirror.send('admin', 1)`)).rejects.toThrow('"gate" has not granted the channel "admin"')
  await lever.run(`
    const forged = [['admin', '1'], ['chat', '{not json']].map(([channel, json]) => ({ pairingId: 1, channel, json }))
    await link.pushEvents({ events: forged.map((message) => ({ event: { $case: 'message', message } })) })`)
  await world.settle()
  expect(await gate.read('seen')).toEqual([])
})

test('two messages that fit the limit as values but not as JSON are refused whole, and two that fit both arrive', async () => {
  const { gate, lever } = await gateAndLever(CHAT, '', [], { limits: { messageBytes: 100 } })
  await gate.run(`my.share.onMessage('chat', (text) => seen.push(text.length))`)
  await expect(lever.run(`my.mirror.send('chat', 'x'.repeat(99))`)).rejects.toThrow(
    'has 101 bytes as JSON, and the limit "messageBytes" is 100',
  )
  expect(await lever.read(`Promise.all([98, 98].map((length) => my.mirror.send('chat', 'x'.repeat(length))))`)).toEqual(
    [true, true],
  )
  expect(await gate.read('seen')).toEqual([98, 98])
})

test('a sender that does not wait is stopped at the limit, and loses nothing that was accepted', async () => {
  const { world, gate, lever } = await gateAndLever(CHAT, '', [], { limits: { pendingMessages: 3 } })
  await gate.run(`my.share.onMessage('chat', (value) => seen.push(value))`)
  await expect(lever.run(`for (let n = 1; ; n++) my.mirror.send('chat', n)`)).rejects.toThrow('pendingMessages')
  await world.settle()
  expect(await gate.read('seen')).toEqual([1, 2, 3])
})

test('a message to an owner that has left is reported as failed', async () => {
  const { world, gate, lever } = await gateAndLever(CHAT)
  await lever.run(`my.mirror.send('chat', 1).then((ok) => seen.push(ok))`)
  await gate.unload()
  await world.settle()
  expect(await lever.read(`[...seen, await my.mirror.send('chat', 2)]`)).toEqual([false, false])
})

test('a mirror that falls too far behind its messages is closed, with the reason', async () => {
  const { world, gate, lever } = await gateAndLever(CHAT, '', [], { limits: { backlogBytes: 1000 } })
  await gate.run(`for (let n = 0; n < 3; n++) my.share.send('chat', 'x'.repeat(400))`)
  await world.settle()
  expect(await lever.read('[my.mirror.status, my.mirror.error.code]')).toEqual(['closed', 'limit'])
})
