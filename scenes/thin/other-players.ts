import { APPEND, DELETE_ENTITY, MessageReader, PUT } from '../../crdt/framing.js'
import { positionIn, reframed, TRANSFORM_ID } from '../../crdt/transform.js'
import { PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import type { ThinConfig } from '../contract/thin-config.js'
import { encodeFields, FIELD, readMessage } from '../explorer/frames.js'
import { EMOTE_STARTED, readEmoteCommand } from './appearance.js'
import { AVATAR_EMOTE_COMMAND, AVATAR_SHAPE, PLAYER_IDENTITY_DATA } from './component-ids.js'
import type { ExplorerEntities } from './explorer-entities.js'
import { report } from './report.js'

const WORLD_ORIGIN = { x: 0, y: 0, z: 0 }

interface Player {
  address?: string
  /** In world metres. */
  transform?: Uint8Array
  shape?: Uint8Array
  /** The emote that is playing, and a number that is higher for each start. */
  emote?: { urn: string; count: number }
  isShapeNew?: boolean
  /** The explorer's entity, while the player is drawn. */
  drawnAs?: number
}

/** Draws the players of the scene `avatars` who stand in this scene's parcels. A neighbouring scene draws its own. */
export class OtherPlayers {
  private readonly players = new Map<number, Player>()
  private readonly parcels: Set<string>
  private emotes = 0

  constructor(
    private readonly entities: ExplorerEntities,
    private readonly config: ThinConfig,
  ) {
    this.parcels = new Set(config.parcels.map(({ x, z }) => `${x},${z}`))
  }

  /** `own` is the wallet of the explorer's player, whom the explorer draws itself. */
  apply(data: Uint8Array, own: string): void {
    const changed = new Set<Player>()
    for (const message = new MessageReader(data, report); message.next(); ) {
      const player = this.players.get(message.entity) ?? {}
      this.players.set(message.entity, player)
      if (message.type === DELETE_ENTITY) {
        this.players.delete(message.entity)
        player.shape = undefined
      } else if (!this.take(message, player)) continue
      changed.add(player)
    }
    for (const player of changed) this.draw(player, own)
  }

  clear(): void {
    for (const player of this.players.values()) this.hide(player)
    this.players.clear()
  }

  /** Returns whether the message changes how the player is drawn. */
  private take(message: MessageReader, player: Player): boolean {
    const { componentId, type } = message
    if (type !== PUT && type !== APPEND) return false
    if (componentId === TRANSFORM_ID) {
      player.transform = message.value()
    } else if (componentId === PLAYER_IDENTITY_DATA) {
      player.address = readMessage(message.value(), { address: [1, FIELD.string, ''] }).address
    } else if (componentId === AVATAR_SHAPE) {
      player.shape = message.value()
      player.isShapeNew = true
    } else if (componentId === AVATAR_EMOTE_COMMAND) {
      const { urn, state } = readEmoteCommand(message.value())
      player.emote = state === EMOTE_STARTED ? { urn, count: ++this.emotes } : undefined
      player.isShapeNew = true
    } else return false
    return true
  }

  private draw(player: Player, own: string): void {
    const { entities } = this
    const { address, transform, shape, emote, drawnAs } = player
    if (!shape || !transform || address === own || !this.isInside(transform)) {
      this.hide(player)
      return
    }
    const entity = drawnAs ?? entities.add()
    entities.set(entity, TRANSFORM_ID, reframed(transform, 0, { from: WORLD_ORIGIN, to: this.config.origin }))
    if (!drawnAs || player.isShapeNew) entities.set(entity, AVATAR_SHAPE, withEmote(shape, emote))
    player.drawnAs = entity
    player.isShapeNew = false
  }

  private hide(player: Player): void {
    if (player.drawnAs) this.entities.remove(player.drawnAs)
    player.drawnAs = undefined
  }

  private isInside(transform: Uint8Array): boolean {
    const { x, z } = positionIn(transform)
    return (
      this.parcels.size === 0 || this.parcels.has(`${Math.floor(x / PARCEL_METRES)},${Math.floor(z / PARCEL_METRES)}`)
    )
  }
}

/** Adds `expressionTriggerId` and `expressionTriggerTimestamp` to an `AvatarShape`. */
function withEmote(shape: Uint8Array, emote: Player['emote']): Uint8Array {
  if (!emote) return shape
  const trigger = encodeFields((pbf) => {
    pbf.writeStringField(7, emote.urn)
    pbf.writeVarintField(8, emote.count)
  })
  return new Uint8Array([...shape, ...trigger])
}
