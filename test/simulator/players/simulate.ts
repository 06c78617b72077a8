// One seeded run with players: they join, click, stall and leave, while a scene hides, reparents and removes entities.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { deckOf } from '../dice.js'
import { openKernels, TICK_MS } from './kernels.js'
import { ROOT, SceneModel } from './model.js'
import { OwedInputs } from './owed-inputs.js'
import { Player } from './player.js'
import { createScript } from './script.js'
import { WALLETS } from './wallets.js'
import { SCENE } from './wire.js'

const TABLE = {
  name: SCENE,
  base: '0,0',
  parcels: ['0,0'],
  source: readFileSync(new URL('table.ts', import.meta.url), 'utf8'),
}
/** Most runs are short, which lets 10,000 seeds end in minutes. */
const SHORT_TICKS = 9
const LONG_TICKS = 40
const OPENING_ORDERS = 6
const KICK_TICKS = 3
/** Kicks and lost connections end between two ticks, and soon enough for a run to see them end. */
const LIMITS = {
  startMs: 2 ** 31 - 1,
  tickMs: 2 ** 31 - 1,
  kickMs: Math.round((KICK_TICKS - 0.5) * TICK_MS),
  reconnectMs: Math.round(2.5 * TICK_MS),
}
/** One seed in this many has its players on one kernel and its scene on another. */
const SPREAD_SEEDS = 4
/** How often a player who is logged in does each thing in a tick, against the others. */
const DEEDS = deckOf({ play: 100, watch: 30, pushOnly: 20, stall: 12, walk: 10, lose: 3, logInAgain: 2, leave: 2 })
/** For each wallet and tick. A login costs as much as five ticks, so the last wallet comes late or never. */
const JOIN_CHANCES = [0.7, 0.7, 0.1]
const EXPECTED_LOGS = /was refused|whose parent has been removed/

export async function simulatePlayers(seed) {
  const kernels = await openKernels(seed % SPREAD_SEEDS === 0 ? 2 : 1, { seed, limits: LIMITS })
  const game = new Game(kernels, createScript(seed))
  try {
    await game.run()
  } finally {
    for (const { connection } of game.players) connection?.close()
    await kernels.close()
  }
}

class Game {
  players = WALLETS.map((wallet) => new Player(wallet, this))
  scene = new SceneModel()
  owed = new OwedInputs()
  private tick = 0
  /** Whether the scene's `onUpdate` is waiting, so that its engine takes no input. */
  private isBlocked = false
  /** By player, the tick from which they act again, and that from which they may come back after a kick. */
  private readonly stalledUntil = new Map()
  private readonly kickedUntil = new Map()

  constructor(
    readonly kernels,
    private readonly script,
  ) {}

  async run() {
    const { kernels, script } = this
    const logs = []
    kernels.host.on('log', ({ text }) => logs.push(text))
    await kernels.finish(kernels.host.load(TABLE))
    const ticks = script.chance(0.06) ? LONG_TICKS : SHORT_TICKS
    while (this.tick < ticks) {
      for (const player of this.players) await this.play(player)
      if (script.chance(0.015)) await this.reload()
      else await this.step(this.nextOrders())
    }

    if (this.isBlocked) await this.step([{ type: 'resume' }])
    while (!this.owed.isPaid(this.isAlive)) await this.step([])
    // An input that came twice would arrive in this tick.
    await this.step([])
    for (const player of this.players) if (player.connection) await player.pull()
    assert.deepEqual(
      logs.filter((line) => !EXPECTED_LOGS.test(line)),
      [],
      'the scene logged a fault',
    )
  }

  private readonly isAlive = (id) => id === ROOT || this.scene.withId(id).isAlive

  private async play(player) {
    const { script } = this
    const inputs = () => script.inputs(this.scene, player.known)
    const stall = () => this.stalledUntil.set(player, this.tick + 1 + script.below(4))
    if (this.tick < this.stalledUntil.get(player)) return
    if (!player.connection) {
      if (script.chance(JOIN_CHANCES[WALLETS.indexOf(player.wallet)])) await player.logIn(script.place())
      return
    }
    const deed = script.oneOf(DEEDS)
    if (deed === 'play' || deed === 'watch') await player.pull()
    if (deed === 'play' || deed === 'pushOnly') await player.push(inputs())
    if (deed === 'walk' || (player.place === 'away' && script.chance(0.3))) await player.walk(script.place())
    if (deed === 'lose' || (deed === 'logInAgain' && script.chance(0.3))) player.loseConnection()
    if (deed === 'stall' || deed === 'lose') stall()
    if (deed === 'logInAgain') await player.logIn(script.place(), inputs())
    if (deed === 'leave') await player.leave()
  }

  /** A tick that blocks or resumes changes nothing else, so that the model need not know when it is committed. */
  private nextOrders() {
    const { script, scene } = this
    if (this.isBlocked) return script.chance(0.4) ? [{ type: 'resume' }] : []
    if (scene.entities.size === 0) return script.orders(scene, OPENING_ORDERS)
    if (script.chance(0.04)) return [{ type: 'block' }]
    const kicks = script.chance(0.06) ? [{ type: 'kick', player: script.oneOf(WALLETS) }] : []
    return [...script.orders(scene, script.below(7)), ...kicks]
  }

  private async reload() {
    await this.kernels.finish(this.kernels.host.reload(SCENE))
    this.scene = new SceneModel()
    this.owed = new OwedInputs()
    this.isBlocked = false
    for (const player of this.players) player.noteNewSnapshot()
  }

  private async step(orders) {
    const { kernels, scene } = this
    const ids = orders.length > 0 ? await kernels.call(SCENE, 'act', orders) : []
    await kernels.step()
    this.tick++

    for (const [index, order] of orders.entries()) {
      scene.apply(order, ids[index])
      if (order.type === 'kick') this.kickedUntil.set(order.player, this.tick + KICK_TICKS)
      if (order.type === 'block' || order.type === 'resume') this.isBlocked = order.type === 'block'
    }
    for (const player of this.players) {
      player.isKicked = this.tick < this.kickedUntil.get(player.wallet)
      player.noteWhatIsShown()
    }
    this.owed.check(await kernels.call(SCENE, 'report'), this.isBlocked, this.isAlive)
  }
}
