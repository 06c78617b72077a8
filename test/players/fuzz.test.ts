// Mutates valid input for each parser of ours that the players' port reaches. SCENELINK_FUZZ_RUNS makes the run longer.
import { createKernel } from 'scenelink'
import { createIdentity } from 'scenelink/pulse'
import { components, connectAsPlayer } from 'scenelink/renderer'
import { Y } from 'scenelink/scene/text'
import { expect, onTestFinished, test } from 'vitest'
import { encode } from '../../dist/crdt/codec.js'
import { MessageWriter } from '../../dist/crdt/framing.js'
import { limitsWith } from '../../dist/kernel/limits.js'
import { extensionOf } from '../../dist/kernel/world/talk/file-check.js'
import { Refused } from '../../dist/kernel/world/talk/requests.js'
import { FromPlayer, ToPlayer } from '../../dist/proto/generated/scenelink/player.js'
import { Refusal, verifyAuthChain } from '../../dist/pulse/protocol/verify-auth-chain.js'
import { Checker } from '../../dist/scenes/library/text/checker.js'
import { createDice } from '../simulator/dice.js'
import { picture } from '../talk/picture.js'
import { room } from '../talk/room.js'

const RUNS = Number(process.env.SCENELINK_FUZZ_RUNS ?? 1500)
const LONG = { timeout: 120_000 + 20 * RUNS }
const EDGES = [0, 1, 0x7f, 0x80, 0xff, 0x22, 0x5b, 0x7b, 0x2d, 0x39]

function* mutantsOf(samples, runs = RUNS) {
  const { below, oneOf, chance } = createDice(runs)
  for (let run = 0; run < runs; run++) {
    const bytes = [...oneOf(samples)]
    for (let edits = 1 + below(3); edits > 0; edits--) {
      const at = below(bytes.length)
      if (chance(0.6)) bytes[at] = chance(0.5) ? oneOf(EDGES) : below(256)
      else if (chance(0.5)) bytes.splice(at, 1 + below(8))
      else bytes.splice(at, 0, ...oneOf(samples).slice(below(32)).slice(0, below(16)))
    }
    yield Uint8Array.from(bytes)
  }
}

const frameOf = (kind, body) =>
  FromPlayer.encode(FromPlayer.fromPartial({ id: 1, request: { $case: kind, [kind]: body } })).finish()
const talk = (request, data = new Uint8Array()) =>
  frameOf('push', { scene: 'room', talk: JSON.stringify(request), data })

function framesOfAPlayer() {
  const { PointerEventsResult, UiInputResult, UiCanvasInformation, Transform } = components
  const bytesOf = (component, value = {}) => encode(component.schema, { ...component.schema.create(), ...value })
  const input = new MessageWriter()
  input.append(
    512,
    PointerEventsResult.componentId,
    bytesOf(PointerEventsResult, { state: 1, hit: { length: 1, entityId: 512 } }),
  )
  input.write(512, UiInputResult.componentId, 1, bytesOf(UiInputResult, { value: 'text' }))
  input.write(0, UiCanvasInformation.componentId, 1, bytesOf(UiCanvasInformation, { width: 800 }))
  input.write(2, Transform.componentId, 1, bytesOf(Transform))
  const data = input.take().slice()
  const events = [
    { $case: 'proposal', proposal: { pairingId: 1, sequence: 1, data } },
    { $case: 'message', message: { pairingId: 1, ticket: 1, channel: 'scenelink.edit:notes', json: '[0,1,"AAA="]' } },
    { $case: 'ownership', ownership: { pairingId: 1, ticket: 2, entity: 512 } },
  ]
  const mirror = frameOf('mirrorPush', {
    requests: [{ pairingId: 1, request: { sceneName: 'room', entityTo: 600, mode: 1 } }],
  })
  return {
    opening: [frameOf('pull', {}), talk({ type: 'join', call: null }), mirror],
    others: [
      frameOf('push', { scene: 'room', data }),
      frameOf('mirrorPush', { seen: 1, events: events.map((event) => ({ event })) }),
      frameOf('update', {
        pose: { position: { x: 8, y: 0, z: 9 }, yaw: 90 },
        presence: '{"name":"Ada"}',
        emote: { urn: 'wave' },
      }),
      frameOf('readFile', { scene: 'room', path: 'models/../a.glb', offset: 1 }),
      frameOf('findFiles', { scene: 'room', paths: ['a.png'] }),
      frameOf('lastPiece', frameOf('pull', {})),
      talk({ type: 'say', text: 'hello' }),
      talk({ type: 'signal', link: 1, signal: { description: { type: 'offer', sdp: 'v=0' } } }),
      talk({ type: 'upload', offset: 0, size: 99 }, picture()),
    ],
  }
}

test("no frame of a player's harms the kernel, the scene or another player", LONG, async () => {
  const limits = { inputsPerSecond: 1e6, talkPerSecond: 1e6, signalsPerSecond: 1e6, uploadsPerMinute: 1e6 }
  const kernel = createKernel({ threads: 0, trusted: true, limits })
  onTestFinished(() => kernel.close())
  const faults = []
  kernel.on('log', ({ level, text }) => level === 'exception' && faults.push(text))
  await kernel.load(
    room(`import { sharedText } from 'scenelink/scene/text'
      const box = engine.addEntity()
      Transform.create(box, { position: { x: 8, y: 0, z: 8 } })
      ecs.MeshCollider.setBox(box)
      ecs.UiInput.create(box)
      ecs.pointerEventsSystem.onPointerDown({ entity: box }, () => {})
      onUpload(() => {})
      sharedText(shareEntities({ components: [Transform], writable: [Transform], texts: ['notes'], with: ['@players'] }), 'notes')`),
  )
  const bystander = await connectAsPlayer(kernel, { identity: createIdentity() })
  const { opening, others } = framesOfAPlayer()
  const identity = createIdentity()
  const answers = new Set()

  async function logIn() {
    const transport = kernel.openPlayerTransport()
    let answer = (_reply) => {}
    const ask = (frame) =>
      new Promise((resolve) => {
        answer = resolve
        transport.sendMessage(frame)
      })
    transport.on('message', (bytes) => {
      const { reply } = ToPlayer.decode(bytes)
      answers.add(reply?.$case)
      answer(reply)
      // These are the words of JavaScript's own errors, which a refusal that was meant never has.
      if (/undefined|null|is not a function|out of (range|bounds)|Invalid/.test(reply?.error ?? ''))
        faults.push(reply.error)
    })
    const { challenge } = await ask(frameOf('hello', {}))
    const authChain = Buffer.from(identity.signHandshake({ serverId: `scenelink/local/${challenge.nonce}` })).toString()
    await ask(frameOf('login', { kernel: 'local', authChain, state: { pose: { position: { x: 8, y: 0, z: 8 } } } }))
    for (const frame of opening) transport.sendMessage(frame)
    await kernel.step(3)
    return transport
  }

  let transport = await logIn()
  let count = 0
  const isFrame = (bytes) => new Promise((resolve) => resolve(FromPlayer.decode(bytes).request)).catch(() => false)
  for (const mutant of mutantsOf([...opening, ...others])) {
    // Most bytes that are no frame are left out, since each ends the connection, and a login takes long.
    if (++count % 50 !== 0 && !(await isFrame(mutant))) continue
    transport.sendMessage(mutant)
    await (count % 10 === 0 ? kernel.step() : new Promise(setImmediate))
    if (!transport.isConnected) transport = await logIn()
  }
  await kernel.step(3)

  expect(faults).toEqual([])
  expect([...answers]).toEqual(expect.arrayContaining(['push', 'pull', 'error', 'goodbye']))
  expect(kernel.scenes.map(({ status }) => status)).toEqual(['running', 'running'])
  expect((await bystander.pull()).map(({ scene }) => scene)).toContain('room')
})

test('a mutated proof is refused, or still proves its own wallet', LONG, () => {
  const identity = createIdentity()
  for (const mutant of mutantsOf([identity.signHandshake({ serverId: 'id' })], RUNS / 5)) {
    try {
      const { wallet } = verifyAuthChain(
        Buffer.from(mutant).toString(),
        { serverId: 'id', timestampWindowMs: 1e9 },
        Date.now(),
      )
      expect(wallet).toBe(identity.address)
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal)
    }
  }
})

test('a mutated edit is refused, or leaves a text that a joiner can read', LONG, () => {
  const writer = Object.assign(new Y.Doc(), { clientID: 7 })
  const updates = []
  writer.on('update', (update) => updates.push(update))
  writer.getText('text').insert(0, 'a fine day')
  writer.getText('text').format(2, 4, { bold: true })
  writer.getText('text').delete(1, 3)
  writer.getText('text').insert(3, '😀')
  const samples = [...updates, Y.mergeUpdates(updates.slice(1))]
  const outcomes = new Set()
  for (const mutant of mutantsOf(samples)) {
    const [owner, joiner] = [new Y.Doc(), new Y.Doc()]
    const checker = new Checker(owner, 10_000)
    Y.applyUpdate(owner, updates[0])
    const objection = checker.objectionTo(mutant)
    outcomes.add(!objection)
    if (!objection) Y.applyUpdate(owner, mutant)
    Y.applyUpdate(joiner, Y.encodeStateAsUpdate(owner))
    expect(joiner.getText('text').toString()).toBe(owner.getText('text').toString().toWellFormed())
  }
  expect(outcomes.size).toBe(2)
})

test('a mutated picture is refused with a reason, or taken as a picture', LONG, async () => {
  const gif = Buffer.from('47494638396101000100800000000000ffffff2c00000000010001000002024401003b', 'hex')
  for (const mutant of mutantsOf([picture(), gif], RUNS / 5)) {
    const outcome = await extensionOf(mutant, limitsWith()).catch((error) =>
      error instanceof Refused ? 'refused' : error,
    )
    expect(['png', 'gif', 'refused']).toContain(outcome)
  }
})
