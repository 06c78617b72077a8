import * as sdk from '@dcl/ecs'
import { type Entity, PlayerIdentityData, pointerEventsSystem, UiDropdownResult, UiInputResult } from '@dcl/ecs'
import { Listeners } from '../../../crdt/mirror/listeners.js'
import type { PlayerInput as InputEvent } from '../../../proto/generated/scenelink/scene_communication.js'
import type { ToScene } from '../../contract/link.js'
import type { KernelConnection, Role } from '../kernel-connection.js'
import type { PlayerInput } from './types.js'

/** The engine applies a tick's input in that tick or the next, so whose turn it was is needed no longer than this. */
const TURNS_KEPT = 3

/** What the engine calls on a component when a value arrives. Its typings leave these out. */
interface Receiving {
  readonly componentId: number
  updateFromCrdt(message: { timestamp: number }): unknown
  __onChangeCallbacks(entity: Entity, value: unknown): void
}

const keyOf = (entity: number, timestamp: number, componentId = 0): string => `${entity} ${timestamp} ${componentId}`

/** A scene's side of its players: who is here, their input, and whose input the SDK's callbacks are handling. */
export class PlayersRole implements Role {
  acting: string | null = null
  readonly present = new Set<string>()
  readonly inputListeners: Listeners<[PlayerInput]>
  readonly visitorListeners: Listeners<[player: string, isPresent: boolean]>
  /** The players of the latest inputs that the kernel has handed to the SDK, newest first. */
  private turns: Map<string, string>[] = []

  constructor(private readonly connection: KernelConnection) {
    const { link } = connection
    this.inputListeners = new Listeners(link.reportError)
    this.visitorListeners = new Listeners(link.reportError)
    connection.roles.push(this)
    if (!link.players) return
    link.players.aimActionsAt(() => this.acting)
    connection.send({ $case: 'watchPlayers', watchPlayers: {} })
    this.wrapPointerCallbacks()
    this.wrapTriggerCallbacks()
    for (const component of [UiInputResult, UiDropdownResult])
      this.wrapChangeCallbacks(component as unknown as Receiving)
  }

  begin(events: readonly ToScene[]): void {
    const turns = new Map<string, string>()
    for (const event of events) {
      if (event.$case === 'playerInput') {
        this.actAs(event.playerInput.player, () => this.inputListeners.emit(inputOf(event.playerInput)))
      } else if (event.$case === 'playerTurn') {
        const { player, entity, timestamp, componentId } = event.playerTurn
        const isText = componentId === UiInputResult.componentId || componentId === UiDropdownResult.componentId
        turns.set(keyOf(entity, timestamp, isText ? componentId : 0), player)
      } else if (event.$case === 'visitor') {
        const { player, isPresent } = event.visitor
        if (isPresent) this.present.add(player)
        else this.present.delete(player)
        this.visitorListeners.emit(player, isPresent)
      }
    }
    if (turns.size > 0) this.turns = [turns, ...this.turns.slice(0, TURNS_KEPT - 1)]
  }

  /** What one player's callback throws is logged here, since it would end the update and lose other players' input. */
  private actAs<T>(player: string | undefined, callback: () => T): T | undefined {
    if (player === undefined) return callback()
    this.acting = player
    try {
      return callback()
    } catch (error) {
      this.connection.link.reportError(error)
      return undefined
    } finally {
      this.acting = null
    }
  }

  private playerOf(key: string): string | undefined {
    return this.turns.find((turns) => turns.has(key))?.get(key)
  }

  /** The SDK has no hook around its pointer callbacks, so each is wrapped as it is registered. React registers its own here too. */
  private wrapPointerCallbacks(): void {
    type Register = (target: Entity | { entity: Entity }, callback: (event: never) => void, options?: object) => void
    const system = pointerEventsSystem as unknown as Record<string, Register>
    for (const [name, register] of Object.entries(system)) {
      if (!name.startsWith('on')) continue
      system[name] = (target, callback, options) => {
        const entity = typeof target === 'number' ? target : target.entity
        const wrapped = (event: { timestamp: number }): void =>
          this.actAs(this.playerOf(keyOf(entity, event.timestamp)), () => callback(event as never))
        register(target, wrapped, options)
      }
    }
  }

  /** The SDK makes up a stay in every tick, so its player is the one whose entity it names. */
  private wrapTriggerCallbacks(): void {
    type Register = (entity: Entity, callback: (event: sdk.PBTriggerAreaResult) => void) => void
    // Older SDKs have no trigger areas.
    const system = (sdk.triggerAreaEventsSystem ?? {}) as unknown as Record<string, Register>
    for (const [name, register] of Object.entries(system)) {
      if (!name.startsWith('on')) continue
      const playerOf = (entity: Entity, { trigger, timestamp }: sdk.PBTriggerAreaResult): string | undefined =>
        name === 'onTriggerStay' ? walletOn(trigger?.entity) : this.playerOf(keyOf(entity, timestamp))
      system[name] = (entity, callback) =>
        register(entity, (event) => this.actAs(playerOf(entity, event), () => callback(event)))
    }
  }

  /** The engine calls a component's `onChange` callbacks right after it has applied each message. */
  private wrapChangeCallbacks(component: Receiving): void {
    const { componentId, updateFromCrdt, __onChangeCallbacks: callBack } = component
    let timestamp = 0
    component.updateFromCrdt = (message) => {
      timestamp = message.timestamp
      return updateFromCrdt.call(component, message)
    }
    component.__onChangeCallbacks = (entity, value) => {
      const player = this.playerOf(keyOf(entity, timestamp, componentId))
      timestamp = 0
      this.actAs(player, () => callBack.call(component, entity, value))
    }
  }
}

/** The guest who stands in as `PlayerEntity` has a wallet of zeros, and is no player. */
function walletOn(entity = 0): string | undefined {
  const address = PlayerIdentityData.getOrNull(entity as Entity)?.address
  return Number(address) ? address : undefined
}

function inputOf({ player, entity, button, state, hit, text, index, isSubmit, isTrigger }: InputEvent): PlayerInput {
  const target = entity as Entity
  if (isTrigger) return { player, entity: target, state }
  if (text !== undefined) return { player, entity: target, value: text, isSubmit }
  if (index !== undefined) return { player, entity: target, value: index }
  return { player, entity: target, button, state, hit: hit ? JSON.parse(hit) : undefined }
}
