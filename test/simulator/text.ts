// One seeded run: five writers and two readers edit one text through the kernel's broker, with stalls and reloads.
// They have the real library and no engine, so that a seed takes milliseconds.
import assert from 'node:assert/strict'
import { keepText, sessionOf, sharedText } from 'scenelink/scene/text'
import { Store } from '../../dist/crdt/store/store.js'
import { limitsWith } from '../../dist/kernel/limits.js'
import { KernelTime } from '../../dist/kernel/runtime/budget.js'
import { Broker } from '../../dist/kernel/sharing/broker.js'
import { LocalOwner } from '../../dist/kernel/sharing/owner/local-owner.js'
import { SceneConnection } from '../../dist/kernel/sharing/scene-connection.js'
import { Gate } from '../../dist/kernel/writes.js'
import { SceneInfo } from '../../dist/proto/generated/scenelink/scene_info.js'
import { KernelConnection } from '../../dist/scenes/library/kernel-connection.js'
import { DeclaredShare } from '../../dist/scenes/library/owner/share.js'
import { Requester } from '../../dist/scenes/library/requester/requester.js'
import { createDice } from './dice.js'

const walletOf = (digit) => `0x${String(digit).repeat(40)}`
const OWNER = 'board'
const WRITERS = ['one', 'two', 'three', `@${walletOf(1)}`, `@${walletOf(2)}`]
/** A scene that has asked to read, and a player who lacks the role. Both edit all the same, and forge edits. */
const READERS = ['reader', `@${walletOf(9)}`]
const FORBIDDEN = 'X'
const TICKS = 40
const TICK_SECONDS = 0.1
const MOST_TICKS_TO_SETTLE = 200

export async function simulateText(seed) {
  const { chance, below, oneOf } = createDice(seed)
  // Small messages cut updates into pieces, and a short queue or a low rate loses some.
  const tight = { messageBytes: 160, pendingMessages: oneOf([64, 1024]), textEditsPerSecond: oneOf([3, 60]) }
  const limits = limitsWith(chance(0.5) ? tight : {})
  const broker = new Broker(
    limits,
    new KernelTime({ frameAt: undefined }),
    () => {},
    () => {},
  )
  const rules = { can: (player) => player !== walletOf(9), kickOf() {}, shownTo() {} }
  const stored = chance(0.5) ? new Map() : undefined
  const ends = new Map()
  /** Each character is written once. It is here, with its writer, for as long as the final text must have it. */
  const due = new Map()
  const faults = []
  let [now, serial] = [0, 0x4e00]

  function load(name) {
    const former = ends.get(name)
    if (former) broker.leave(former.kernelEnd)
    for (const [character, writer] of due) if (writer === former) due.delete(character)
    const scene = SceneInfo.fromPartial({ id: 1 + [OWNER, ...WRITERS, ...READERS].indexOf(name), name, loaded: true })
    const store = name === OWNER ? new Store(limits) : undefined
    const owner = store && new LocalOwner(broker, scene, store, new Gate(store, limits), [], rules, () => {})
    const kernelEnd = new SceneConnection(broker, name, owner)
    const library = new KernelConnection({
      scene,
      limits,
      requestEntitiesUpdates: (request) => kernelEnd.requestEntitiesUpdates(request),
      pullEvents: () => kernelEnd.pullEvents(),
      pushEvents: (request) => kernelEnd.pushEvents(request),
      joinTick: () => broker.join(kernelEnd),
      reportError: (error) => faults.push(error),
      warn() {},
    })
    const end = { name, kernelEnd, library, stall: 0 }
    ends.set(name, end)
    void (owner ? own(end) : mirror(end)).catch((error) => faults.push(error))
  }

  /** Yjs orders concurrent edits by their writers' ids, which it draws at random. */
  function open(source) {
    const text = sharedText(source, 'notes')
    const drawId = () => Object.assign(text.doc, { clientID: below(2 ** 31) })
    drawId()
    sessionOf(text).onReset(drawId)
    return text
  }

  async function own(end) {
    const options = {
      components: [],
      texts: ['notes'],
      with: [...WRITERS.slice(0, 3), 'reader', '@players'],
      needs: { write: 'edit' },
    }
    const share = new DeclaredShare(end.library, 1, options)
    end.library.roles.push({
      begin(events) {
        share.sent = 0
        for (const { question, shareMessage: it } of events) {
          if (question) end.library.send({ $case: 'answer', answer: share.answer(question) })
          if (it) share.channels.deliver(it.channel, it.json, it.scene)
        }
      },
    })
    end.text = open(share)
    if (stored)
      await keepText(end.text, {
        get: async (key) => stored.get(key),
        set: async (key, value) => void stored.set(key, value),
      })
  }

  async function mirror(end) {
    const mode = end.name === 'reader' ? 'read' : 'write'
    end.mirror = await new Requester(end.library).request({ scene: OWNER, components: [], mode, timeoutMs: 1e9 })
    end.text = open(end.mirror)
  }

  function edit(end) {
    const { text, name, mirror, library } = end
    const hasRight = !READERS.includes(name)
    const at = below(text.length + 1)
    const length = Math.min(1 + below(3), text.length - at)
    const kind = oneOf(['delete', 'format', 'insert', 'insert', 'insert'])
    if (kind === 'delete') {
      if (hasRight) for (const character of text.toString().slice(at, at + length)) due.delete(character)
      text.delete(at, length)
    } else if (kind === 'format') {
      text.format(at, length, { [hasRight ? oneOf(['bold', 'italic']) : FORBIDDEN]: oneOf([true, null]) })
    } else if (hasRight) {
      const written = Array.from({ length: chance(0.05) ? 40 : 1 + below(3) }, () => String.fromCharCode(serial++))
      for (const character of written) due.set(character, end)
      text.insert(at, written.join(''))
    } else {
      text.doc.once('update', (update) => {
        const json = JSON.stringify([0, 1, Buffer.from(update).toString('base64'), 0])
        const message = { pairingId: mirror.pairingId, ticket: 0, channel: 'scenelink.edit:notes', json }
        library.send({ $case: 'message', message })
      })
      text.insert(at, FORBIDDEN)
    }
  }

  async function tick(isCalm) {
    now += TICK_SECONDS * 1000
    const running = [...ends.values()].filter((end) => isCalm || --end.stall < 0)
    for (const { kernelEnd, library } of running) await library.begin({ dt: TICK_SECONDS, ...kernelEnd.begin(now) })
    for (const end of running) if (!isCalm && end.text && chance(0.3)) edit(end)
    await new Promise(setImmediate)
    for (const { kernelEnd, library } of running) {
      await library.end()
      kernelEnd.commit(now, false)
    }
    assert.ok(!contentOf(ends.get(OWNER).text).includes(FORBIDDEN), "the owner has a reader's edit")
  }

  const contentOf = (text) =>
    JSON.stringify(
      text?.toDelta().map(({ insert, attributes = {} }) => [insert, Object.keys(attributes).sort()]) ?? null,
    )
  const isSettled = () =>
    [...ends.values()].every(
      ({ text }) => text && sessionOf(text).isSynced && contentOf(text) === contentOf(ends.get(OWNER).text),
    )

  for (const name of [OWNER, ...WRITERS, ...READERS]) load(name)
  for (let count = 0; count < TICKS; count++) {
    if (chance(0.1)) load(chance(0.4) ? OWNER : oneOf([...ends.keys()]))
    if (chance(0.3)) oneOf([...ends.values()]).stall = below(15)
    await tick(false)
  }
  let calmTicks = 0
  for (let count = 0; count < MOST_TICKS_TO_SETTLE && calmTicks < 4; count++) {
    await tick(true)
    calmTicks = isSettled() ? calmTicks + 1 : 0
  }

  assert.deepEqual(faults, [])
  const final = ends.get(OWNER).text
  for (const { name, text } of ends.values()) assert.equal(contentOf(text), contentOf(final), `"${name}" differs`)
  assert.ok(isSettled(), 'a text is not in sync')
  assert.deepEqual(
    [...due.keys()].filter((character) => !final.toString().includes(character)),
    [],
    'an edit was lost',
  )
  assert.equal(new Set(final.toString()).size, final.length, 'an edit came twice')
}
