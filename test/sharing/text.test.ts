import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const IMPORTS = `import { keepText, sessionOf, sharedText, Y } from 'scenelink/scene/text'; import { storage } from 'scenelink/scene';`
const CALLS = `
  export const read = () => text.toString()
  export const delta = () => text.toDelta()
  export const insert = (...args) => text.insert(...args)
  export const format = (...args) => text.format(...args)
  export const point = (at) => sessionOf(text).setCursor({ anchor: at, head: at })
  export const cursors = () => Object.fromEntries(sessionOf(text).cursors())`

const board = (more = '') =>
  scene(
    'board',
    `${IMPORTS} const text = sharedText(shareEntities({ components: [], texts: ['notes'] }), 'notes'); ${CALLS}; ${more}`,
  )

const editor = (name, mode = 'write') =>
  scene(
    name,
    `${IMPORTS} let text, mirror; ${CALLS}
    export async function main() {
      mirror = await requestEntities({ scene: 'board', components: [], mode: '${mode}' })
      text = sharedText(mirror, 'notes')
    }
    export const forge = (value) => mirror.send('scenelink.edit:notes', value)
    export const listen = () => void mirror.onMessage('scenelink.text:notes', (value) => console.log(JSON.stringify(value).length))`,
  )

const needStorage = ({ skip }) =>
  skip(!!process.env.SCENELINK_TEST_NATS, 'The server of the three kernels has no JetStream.')

async function open(scenes, options = {}) {
  const world = await worldOf(scenes, options)
  await world.settle()
  const each = (call) => Promise.all(scenes.map(({ name }) => world.scene(name).call(call)))
  const refusals = []
  world.kernel.on('refusedWrite', ({ reason }) => refusals.push(reason))
  return { world, each, refusals, ...Object.fromEntries(scenes.map(({ name }) => [name, world.scene(name)])) }
}

test('edits and formats of one tick converge, and cursors follow the text', async () => {
  const { world, each, ada, bob, board: owner } = await open([board(), editor('ada'), editor('bob')])
  await owner.call('insert', 0, 'a day')
  await world.settle()
  await ada.call('insert', 2, 'fine ')
  await bob.call('insert', 5, '! 😀')
  await bob.call('format', 2, 3, { bold: true })
  await bob.call('point', 3)
  await world.settle()

  expect(await each('read')).toEqual(Array(3).fill('a fine day! 😀'))
  const [delta, ...others] = await each('delta')
  expect(others).toEqual([delta, delta])
  expect(delta.find(({ attributes }) => attributes?.bold).insert).toMatch(/day$/)
  expect(await ada.call('cursors')).toEqual({ bob: { anchor: 8, head: 8 } })
  expect(world.logs).toEqual([])
})

test("a reader's edit is undone, with a warning, and nobody else sees it", async () => {
  const { world, each, ada, board: owner } = await open([board(), editor('ada', 'read')])
  await owner.call('insert', 0, 'rules')
  await world.settle()
  await ada.call('insert', 0, 'no ')
  await world.step(40)

  expect(await each('read')).toEqual(['rules', 'rules'])
  expect(world.logs).toEqual([expect.stringMatching(/^\[ada\].*was undone: the mirror has no right/)])
  await expect(ada.call('forge', [0, 1, 'AAA='])).rejects.toThrow('has not granted the channel')
})

test('an edit in a text of 100 KB sends a reader under 200 bytes', async () => {
  const { world, each, ada, bob, board: owner } = await open([board(), editor('ada'), editor('bob', 'read')])
  await owner.call('insert', 0, '0123456789'.repeat(10_240))
  await world.settle()
  await bob.call('listen')
  await ada.call('insert', 50_000, 'hello')
  await world.settle()

  expect(new Set(await each('read')).size).toBe(1)
  expect(bob.logs).toHaveLength(1)
  expect(Number(bob.logs[0])).toBeLessThan(100)
})

test('a reloaded owner gets the text back from its writers, and a reloaded reader from it', async () => {
  const { world, each, ada, bob, board: owner } = await open([board(), editor('ada'), editor('bob', 'read')])
  await ada.call('insert', 0, 'kept')
  await world.settle()
  await owner.reload()
  await bob.reload()
  await world.step(80)
  expect(await each('read')).toEqual(['kept', 'kept', 'kept'])
})

test('a kept text is there after a reload, without what was deleted', async (context) => {
  needStorage(context)
  const keeping = `let kept
    export const main = async () => { kept = await keepText(text, storage) }
    export async function shorten() {
      text.delete(4, text.length - 4)
      await kept.saved()
      return (await storage.get('scenelink/text/notes')).length
    }`
  const { world, board: owner } = await open([board(keeping)])
  await owner.call('insert', 0, `word${'.'.repeat(50_000)}`)
  expect(await owner.call('shorten')).toBeLessThan(100)
  await owner.reload()
  await world.settle()
  expect(await owner.call('read')).toBe('word')
})

test('a world with the seed and the data of another goes on with its text', async (context) => {
  needStorage(context)
  const scenes = [board('export const main = () => keepText(text, storage)'), editor('ada')]
  let data = {}
  for (const expected of ['ab', 'abab']) {
    const { world, each, ada, board: owner } = await open(scenes, { data })
    await ada.call('insert', 0, 'b')
    await world.settle()
    await owner.call('insert', 0, 'a')
    await world.step(40)
    expect([await each('read'), world.logs]).toEqual([[expected, expected], []])
    data = await world.storage.export()
  }
})

test.each([
  ['bytes that are no update', [0, 1, '/////w=='], 'no valid Yjs update'],
  ['no base64', [0, 1, '!?'], 'malformed'],
  ['no piece', { at: 1 }, 'malformed'],
  // One client, one item: the value 1 under the key "k" of a map "m".
  [
    'an update of something else than the text',
    [0, 1, Buffer.from([1, 1, 7, 0, 40, 1, 1, 109, 1, 107, 1, 125, 1, 0]).toString('base64')],
    'no valid Yjs update',
  ],
])('%s is refused and counted, and changes nothing', async (_, value, reason) => {
  const { world, each, ada, refusals } = await open([board(), editor('ada')])
  await ada.call('insert', 0, 'whole')
  await world.settle()
  await ada.call('forge', value)
  await world.step(40)
  await ada.call('insert', 5, '!')
  await world.settle()

  expect(refusals).toEqual([expect.stringContaining(reason)])
  expect(await each('read')).toEqual(['whole!', 'whole!'])
})

test('an edit that would make the text too large is undone', async () => {
  const { world, each, ada, refusals } = await open([board(), editor('ada')], { limits: { textBytes: 1000 } })
  await ada.call('insert', 0, 'a'.repeat(600))
  await world.settle()
  await ada.call('insert', 0, 'b'.repeat(600))
  await world.step(40)

  expect(refusals).toEqual([expect.stringContaining('"textBytes" is 1000')])
  expect(await each('read')).toEqual(Array(2).fill('a'.repeat(600)))
})
