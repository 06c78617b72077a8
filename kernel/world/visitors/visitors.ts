import { Patcher } from '../../../crdt/store/patcher.js'
import type { Vector } from '../../../crdt/transform.js'
import type { PlayerAction } from '../../../proto/generated/scenelink/renderer.js'
import type { FromScene, ToScene } from '../../../scenes/contract/link.js'
import { WALLET } from '../../../scenes/contract/players.js'
import type { Limits } from '../../limits.js'
import type { PlayerFeed } from '../inbox/player-feed.js'
import { Audiences } from './audiences.js'
import { Inputs, type InputTarget } from './inputs.js'
import type { Kicks } from './kicks.js'
import { Triggers } from './triggers.js'
import { Turn } from './turn.js'

/** A player of the players' port, as a scene near that player knows them. */
export interface Visitor {
  readonly address: string
  /** What the player calls themselves. */
  readonly name: string | undefined
  /** In world metres. */
  readonly position: Vector
  /** Passes an action on to the player's client. False if too many are waiting. */
  perform(action: PlayerAction): boolean
}

/** The players who have one scene in their clients: who they are, what each is shown, and what each does. */
export class Visitors {
  readonly audiences: Audiences
  readonly patcher: Patcher
  readonly inputs: Inputs
  readonly triggers: Triggers
  readonly present = new Map<string, Visitor>()
  /** The players whose coming or going the scene's library has yet to hear of. Absent until it asks. */
  private unannounced: Map<string, { hasLeft: boolean }> | undefined

  constructor(
    private readonly scene: InputTarget & {
      readonly baseName: string
      readonly inbox: { players?: PlayerFeed } | undefined
    },
    private readonly kicks: Kicks,
    limits: Limits,
  ) {
    this.audiences = new Audiences(scene.store, (text) => scene.warn(text))
    this.patcher = new Patcher(scene.store)
    this.inputs = new Inputs(scene, limits)
    this.triggers = new Triggers(scene, {
      isShown: (player, entity) =>
        !kicks.of(scene.baseName).has(player) && this.audiences.shownTo(player).includes(entity),
      entityOf: (player) => scene.inbox?.players?.entityOf(player),
    })
  }

  get hasWork(): boolean {
    return this.inputs.hasWork || this.triggers.hasWork || !!this.unannounced?.size
  }

  enter(visitor: Visitor): void {
    if (!this.present.has(visitor.address) && !this.unannounced?.has(visitor.address))
      this.unannounced?.set(visitor.address, { hasLeft: false })
    this.present.set(visitor.address, visitor)
  }

  /** Does nothing if a newer connection of the same wallet has taken this one's place. */
  leave(visitor: Visitor): void {
    if (this.present.get(visitor.address) !== visitor) return
    this.present.delete(visitor.address)
    if (this.unannounced?.get(visitor.address)?.hasLeft === false) this.unannounced.delete(visitor.address)
    else this.unannounced?.set(visitor.address, { hasLeft: true })
  }

  /** The events about players for the tick that begins. A scene without the library gets none, and only the one player whose input comes. */
  begin(isEngineReady: boolean): { events: ToScene[]; inputOf?: string } {
    const events: ToScene[] = []
    for (const [player, { hasLeft }] of this.unannounced ?? []) {
      if (hasLeft) events.push({ $case: 'visitor', visitor: { player, isPresent: false } })
      if (this.present.has(player)) events.push({ $case: 'visitor', visitor: { player, isPresent: true } })
    }
    this.unannounced?.clear()
    const turn = new Turn(!this.unannounced)
    // The library asks for these events in the scene's first tick, so input that is there before it waits one tick.
    if (this.triggers.hasWork && this.scene.ticks > 0 && isEngineReady) {
      this.scene.inbox?.players?.refresh()
      this.triggers.begin(events, turn)
    }
    if (this.inputs.hasWork && this.scene.ticks > 0) this.inputs.begin(events, isEngineReady, turn)
    return this.unannounced ? { events } : { events: [], inputOf: turn.player }
  }

  receive(event: FromScene): void {
    if (event.$case === 'watchPlayers')
      this.unannounced ??= new Map([...this.present.keys()].map((player) => [player, { hasLeft: false }]))
    if (event.$case === 'kick' && WALLET.test(event.kick.player))
      this.kicks.add(this.scene.baseName, event.kick.player.toLowerCase(), event.kick.reason)
  }
}
