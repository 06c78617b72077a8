// One seeded run: three scenes share, write, stall and reload at random, and are then held to the design's guarantees.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { createWorld } from '../cluster/trio.js'
import { hostileWriters, SHARE_WITH_HOST, TIGHT_LIMITS } from './hostile-writers.js'
import { grantOf } from './model.js'
import { createScript, NAMES } from './script.js'
import { checkMessages, checkMirrors, checkOwnership, checkRenderer } from './verdict.js'

const PUPPET = readFileSync(new URL('puppet.ts', import.meta.url), 'utf8')
const TICKS = 30
const OPENING = ['stamp', 'create', 'create', 'create', 'create', 'share', 'request', 'request']
const NO_DEADLINES = { startMs: 2 ** 31 - 1, tickMs: 2 ** 31 - 1 }
/** One seed in this many has hostile writers. */
const ATTACKED_SEEDS = 3
const OUT_OF_ROOM = /A write to .* was refused: .*"(writer|foreign|state)Bytes"/
const MOST_SHARES = 5
const MOST_REQUESTS = 6

export async function simulateSharing(seed) {
  const isAttacked = seed % ATTACKED_SEEDS === 2
  const limits = { ...NO_DEADLINES, ...(isAttacked && TIGHT_LIMITS) }
  const world = await createWorld({ seed, trusted: true, allowErrors: true, limits })
  try {
    await new Simulation(world, createScript(seed), isAttacked ? await hostileWriters(world, seed) : undefined).run()
  } finally {
    await world.close()
  }
}

class Simulation {
  /** The model of each loaded scene. */
  scenes = new Map()
  players = []
  mail = { received: [], receipts: {} }

  constructor(world, script, hostile) {
    this.hostile = hostile
    this.world = world
    this.script = script
  }

  async run() {
    const { world, script } = this
    const hasPlayers = script.chance(0.1)
    for (const name of NAMES) if (script.chance(0.85)) await this.load(name)
    for (let tick = 0; tick < TICKS; tick++) {
      if (script.chance(0.05)) await this.disturb(script.oneOf(NAMES))
      if (hasPlayers && script.chance(0.2)) await this.churn()
      await this.act((scene) => Array.from({ length: script.below(5) }, () => script.op(this.idsOf(scene))))
      await this.hostile?.act([...this.scenes.keys()])
      await world.step()
    }

    await this.hostile?.close()
    await this.act(() => [{ type: 'resume' }])
    const reports = await this.drain()
    checkOwnership(this.scenes, reports)
    await checkRenderer(world, reports)

    // A fresh subscriber is held to the same model as an old one, and so equals it.
    await this.act(({ requests }, name) =>
      [...requests]
        .filter(([id]) => reports[name].mirrors[id].status === 'live')
        .map(([id, { mayEnd, ...spec }]) => ({ type: 'request', id: -id, spec })),
    )
    await this.drain()

    await this.act(({ requests }) => [...requests.keys()].map((id) => ({ type: 'close', id })))
    await world.until(() => Object.values(world.kernel.usage).every((count) => count === 0), { maxTicks: 30 })
    await this.act(() => [])
    checkMessages(this.mail)
    assert.deepEqual(
      world.logs.filter(
        (line) =>
          !/thrown on purpose|is undone|so no entity has it/.test(line) && !(this.hostile && OUT_OF_ROOM.test(line)),
      ),
      [],
      'a scene logged a fault',
    )
  }

  idsOf({ shares, requests }) {
    return { shareIds: [...shares.keys()].filter((id) => id !== 'declared'), requestIds: [...requests.keys()] }
  }

  async load(name) {
    const { declared, scenelink } = this.script.settings()
    if (this.hostile) scenelink.share.push(SHARE_WITH_HOST)
    const source = { name, source: PUPPET, scenelink }
    await (this.scenes.has(name) ? this.world.scene(name).reload(source) : this.world.load(source))
    await this.hostile?.starve(name)
    const shares = new Map(declared ? [['declared', { ...declared, revoked: new Set() }]] : [])
    const scene = { shares, requests: new Map(), isPrompt: scenelink.tickRate === 30, pushedStamp: 0, isNew: true }
    this.scenes.set(name, scene)
    this.noteWhatMayEnd()
  }

  async disturb(name) {
    if (this.scenes.has(name)) await this.act(() => [])
    if (!this.scenes.has(name) || this.script.chance(0.7)) return this.load(name)
    await this.world.scene(name).unload()
    this.scenes.delete(name)
    this.noteWhatMayEnd()
  }

  async churn() {
    if (this.players.length > 0 && this.script.chance(0.5))
      this.players.splice(this.script.below(this.players.length), 1)[0].leave()
    if (this.script.chance(0.7)) this.players.push(await this.world.join())
  }

  /** Gives each scene its orders, and checks what it saw in its last tick against what was pushed in the one before. */
  async act(opsFor) {
    const pushed = new Map([...this.scenes].map(([name, { pushedStamp }]) => [name, pushedStamp]))
    for (const [name, scene] of this.scenes) {
      const opening = scene.isNew ? OPENING.map((type) => this.script.op(this.idsOf(scene), type)) : []
      if (scene.isNew && this.hostile) opening.push({ type: 'shareWithHost' })
      scene.isNew = false
      const ops = [...opening, ...opsFor(scene, name)].filter((op) => op && this.record(name, op))
      const { pushedStamp, seenStamps, violations, received, receipts } = await this.world.scene(name).call('act', ops)
      assert.deepEqual(violations, [], `"${name}" saw a guarantee broken`)
      this.mail.received.push(...received)
      Object.assign(this.mail.receipts, receipts)

      for (const [id, seen] of Object.entries(scene.isPrompt ? seenStamps : {})) {
        const { scene: owner, maxRate } = scene.requests.get(Number(id))
        if (!maxRate) assert.ok(seen >= (pushed.get(owner) ?? 0), `mirror ${id} did not see tick N by N+1`)
      }
      scene.pushedStamp = scene.isPrompt ? pushedStamp : 0
    }
  }

  /** Applies an order to the model. False if it is not to be given. */
  record(name, { type, id, spec, scene }) {
    const { shares, requests } = this.scenes.get(name)
    if (type === 'share' && shares.size >= MOST_SHARES) return false
    if (type === 'request' && id > 0 && requests.size >= MOST_REQUESTS) return false
    if (['revoke', 'reclaim', 'broadcast'].includes(type) && !shares.has(id)) return false

    if (type === 'share') shares.set(id, { ...spec, revoked: new Set(), madeAfter: this.ticksOf(name) })
    if (type === 'request') requests.set(id, { ...spec, mayEnd: false })
    if (type === 'close') requests.get(id).mayEnd = true
    if (type === 'revoke' && scene) shares.get(id).revoked.add(scene)
    if (type === 'revoke' && !scene) shares.delete(id)
    this.noteWhatMayEnd()
    return true
  }

  /** A request may be refused, and a mirror closed, only if there was a moment without a grant. */
  noteWhatMayEnd() {
    for (const [name, { requests }] of this.scenes) {
      for (const request of requests.values())
        request.mayEnd ||= grantOf(this.asFoundBy(name, request.scene), name, request).length === 0
    }
  }

  /** An explicit refusal is final at once, so it does not wait for a share that its owner has yet to push. */
  asFoundBy(requester, name) {
    const owner = this.scenes.get(name)
    const shares = [...(owner?.shares ?? [])]
    if (!shares.some(([, { deny, revoked }]) => deny === requester || revoked.has(requester))) return owner
    return { shares: new Map(shares.filter(([, { madeAfter }]) => madeAfter !== this.ticksOf(name))) }
  }

  ticksOf(name) {
    return this.world.scene(name).status.ticks
  }

  async drain() {
    const { world } = this
    const reports = {}
    const isAnswered = ({ mirrors }) => Object.values(mirrors).every(({ status }) => status !== 'pending')
    for (let round = 0; round === 0 || (round < 6 && !Object.values(reports).every(isAnswered)); round++) {
      await world.settle({ quietTicks: 4 })
      for (const name of this.scenes.keys()) reports[name] = await world.scene(name).call('report')
    }
    await this.act(() => [])
    checkMirrors(
      this.scenes,
      reports,
      this.players.map(({ address }) => address),
    )
    return reports
  }
}
