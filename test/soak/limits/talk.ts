import { setTimeout as sleep } from 'node:timers/promises'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { sessionOf, sharedText } from 'scenelink/scene/text'
import { picture } from '../../talk/picture.js'
import { type Provocation, type Trial, times } from './trial.js'

const ROOM = `import { onUpload, shareEntities } from 'scenelink/scene'; import { sharedText } from 'scenelink/scene/text'
  onUpload(() => {})
  sharedText(shareEntities({ components: [], texts: ['notes'], with: ['@players', '@host'] }), 'notes')`
const VOICE = { voice: true, screen: false }

async function joinAt(trial: Trial, x = 8) {
  const player = await connectAsPlayer(trial.kernel, { identity: createIdentity(), position: { x, y: 0, z: 8 } })
  const talk = player.joinTalk('room')
  const pullOn = (): Promise<void> => player.pull().then(() => sleep(30).then(pullOn))
  pullOn().catch(trial.refused)
  await trial.until(() => talk.offer.can.includes('upload'))
  return talk
}

/** A scene in which everybody may talk is loaded, and then a player who has joined its talk does this. */
function inRoom(act: (talk, amount: number, trial: Trial) => unknown, more: Partial<Provocation> = {}): Provocation {
  return {
    async offer(trial, amount) {
      const scenelink = { roles: { everyone: { can: ['chat', 'voice', 'upload'] } } }
      await trial.kernel.load({ name: 'room', source: ROOM, scenelink })
      const talk = await joinAt(trial)
      trial.offeredAt = performance.now()
      await Promise.resolve(act(talk, amount, trial)).catch(trial.refused)
    },
    ...more,
  }
}

const fileOf = (bytes: number, shade = 0): Uint8Array => Buffer.concat([picture([shade, 0, 0]), Buffer.alloc(bytes)])
const all = (count: number, request: (index: number) => Promise<unknown>) => Promise.all(times(count, request))
const signalOf = (length: number) => ({ description: { type: 'offer', sdp: `v=0${'x'.repeat(length)}` } })

async function inTurn(count: number, request: (index: number) => Promise<unknown>): Promise<void> {
  for (let index = 0; index < count; index++) await request(index)
}

/** The host sends the owner's text these messages, past the library's own pace. */
const editing = (messagesOf: (amount: number) => unknown[], more = {}): Provocation =>
  inRoom(async (_, amount, { kernel }) => {
    const mirror = await kernel.requestEntities({ scene: 'room', components: [], mode: 'write' })
    await sessionOf(sharedText(mirror, 'notes')).synced
    await Promise.all(messagesOf(amount).map((message) => mirror.send('scenelink.edit:notes', message)))
  }, more)

export const TALK = {
  talkPerSecond: inRoom((talk, amount) => all(amount, () => talk.say('hello'))),
  chatLength: inRoom((talk, amount) => talk.say('x'.repeat(amount))),
  signalsPerSecond: inRoom((talk, amount) => all(amount, () => talk.signal(1, signalOf(0)).catch(() => {}))),
  signalBytes: inRoom((talk, amount) => talk.signal(1, signalOf(amount))),
  uploadBytes: inRoom((talk, amount) => talk.upload(fileOf(amount))),
  uploadsPerMinute: inRoom((talk, amount) => inTurn(amount, (index) => talk.upload(fileOf(0, index)))),
  pendingUploads: inRoom(
    async (_, amount, trial) => {
      const talks = await all(amount, () => joinAt(trial))
      await Promise.all(talks.map((talk) => talk.upload(fileOf(1e6))))
    },
    { value: 2 },
  ),
  uploadedBytes: inRoom((talk, amount) => inTurn(20, (index) => talk.upload(fileOf(amount / 20, index))), {
    value: 2 ** 20,
  }),
  chatHistory: inRoom(
    async (talk, amount, trial) => {
      await inTurn(amount, () => talk.say('hello'))
      trial.hear(`a joiner has ${(await joinAt(trial)).lines.length} lines`)
    },
    { limits: { talkPerSecond: 1000 }, expect: /^a joiner has 50 lines$/ },
  ),
  callPeers: inRoom(
    async (_, amount, trial) => {
      const talks = await all(amount, () => joinAt(trial))
      await Promise.all(talks.map((talk) => talk.setCall(VOICE)))
      await sleep(1500)
      trial.hear(`at most ${Math.max(...talks.map(({ links }) => links.length))} links`)
    },
    { value: 2, expect: /^at most 2 links$/ },
  ),
  callRangeMetres: inRoom(
    async (talk, amount, trial) => {
      const [near, far] = [await joinAt(trial), await joinAt(trial, amount)]
      await Promise.all([talk, near, far].map((it) => it.setCall(VOICE)))
      await trial.until(() => talk.links.length > 0)
      trial.hear(`the far player has ${far.links.length} links`)
    },
    { expect: /has 0 links/ },
  ),
  textBytes: editing((amount) => times(Math.ceil(amount / 45_000), (index) => [index, 1e6, 'A'.repeat(60_000)])),
  textEditsPerSecond: editing((amount) => times(amount, () => [0, 1, 'AAA='])),
} satisfies Record<string, Provocation>
