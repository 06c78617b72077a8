import { type Clause, ComponentSchema, Share } from '../../../proto/generated/scenelink/scene_communication.js'
import { builtInComponent } from '../../../scenes/components.js'
import { LAST_CORE_COMPONENT } from '../../../scenes/contract/link.js'
import { PLAYERS, playerBehind, requesterNameOf } from '../../../scenes/contract/players.js'
import { readOnly, textOfChannel } from '../../../scenes/contract/texts.js'
import type { Declaration } from '../../loading/manifest.js'
import { type Bounds, intersect } from '../clause.js'

export interface OpenShare extends Declaration {
  /** Absent for a share from `scene.json`, which the kernel grants without asking the scene. */
  readonly id: number | undefined
  readonly revoked: Set<string>
  /** The size of its declaration, which for a share from `scene.json` does not count. */
  readonly bytes: number
}

function isOpenTo({ scenes }: OpenShare, requester: string): boolean {
  return playerBehind(requester) ? !!scenes?.includes(PLAYERS) : (scenes?.includes(requester) ?? true)
}

/** One scene's shares, from its `scene.json` and its calls of `shareEntities()`, and its custom schemas. */
export class Shares {
  readonly schemas = new Map<number, ComponentSchema>()
  open: OpenShare[]
  private schemaBytes = 0

  constructor(
    declared: readonly Declaration[],
    private readonly can: (player: string, permission: string) => boolean,
  ) {
    this.open = declared.map((declaration) => ({ ...declaration, id: undefined, revoked: new Set(), bytes: 0 }))
  }

  find(id: number): OpenShare | undefined {
    return this.open.find((share) => share.id === id)
  }

  /** Returns false if the shares and schemas would then take more than `mostBytes`. */
  add(share: Share, mostBytes: number): boolean {
    const { shareId: id, offer, restricted, scenes, needs } = share
    if (!offer || this.find(id)) return true
    const bytes = Share.encode(share).len
    if (this.bytes + bytes > mostBytes) return false
    const names = scenes.map((name) => name.normalize())
    this.open.push({ id, offer, scenes: restricted ? names : undefined, needs, revoked: new Set(), bytes })
    return true
  }

  /** The same for the schema of a custom component. An engine defines a component once, so its first schema stays. */
  addSchema(schema: ComponentSchema, mostBytes: number): boolean {
    if (this.schemas.has(schema.componentId)) return true
    const bytes = ComponentSchema.encode(schema).len
    if (this.bytes + bytes > mostBytes) return false
    this.schemas.set(schema.componentId, schema)
    this.schemaBytes += bytes
    return true
  }

  private get bytes(): number {
    return this.open.reduce((sum, { bytes }) => sum + bytes, this.schemaBytes)
  }

  /** What a share could give a requester, before the owner is asked. */
  match(share: OpenShare, requester: string, bounds: Bounds): Clause | undefined {
    if (!isOpenTo(share, requester)) return undefined
    const offer = this.offerTo(share, requester)
    if (bounds.componentIds?.length === 0) return intersect({ ...offer, componentIds: [] }, bounds)
    const componentIds = offer.componentIds.filter(
      (id) => this.isAvailable(id) && (bounds.componentIds?.includes(id) ?? true),
    )
    return intersect(offer, { ...bounds, componentIds })
  }

  /** The names of the texts that a player may ask for. */
  textsFor(player: string): string[] {
    const requester = requesterNameOf(player)
    const open = this.open.filter((share) => isOpenTo(share, requester) && !share.revoked.has(requester))
    return [...new Set(open.flatMap(({ offer }) => offer.channels.flatMap((channel) => textOfChannel(channel) ?? [])))]
  }

  nameOf(componentId: number, others: readonly ComponentSchema[] = []): string {
    const described = this.schemas.get(componentId) ?? others.find((schema) => schema.componentId === componentId)
    return described?.name ?? builtInComponent(componentId)?.componentName ?? `component ${componentId}`
  }

  /** The error message for a request that no share matches: the reason, and what to change. */
  explain(owner: string, requester: string, bounds: Bounds, schemas: readonly ComponentSchema[]): string {
    const forRequester = this.open.filter((share) => isOpenTo(share, requester))
    if (forRequester.length === 0 && playerBehind(requester))
      return `"${owner}" shares nothing with players. Add "${PLAYERS}" to "with" there.`
    if (this.open.length === 0) {
      return `"${owner}" shares nothing. Call shareEntities() there, or add "scenelink.share" to its scene.json.`
    }
    if (forRequester.length === 0)
      return `"${owner}" does not share with "${requester}". Add that name to "with" there.`

    const inRange = forRequester.filter(({ offer }) => intersect(offer, { ...bounds, componentIds: undefined }))
    if (inRange.length === 0) {
      const ranges = forRequester.map(({ offer }) => `${offer.entityFrom} to ${offer.entityTo}`).join(' and ')
      return `"${owner}" shares the entities ${ranges}, but the request is for ${bounds.entityFrom} to ${bounds.entityTo}.`
    }

    if (bounds.componentIds?.length === 0) {
      if (inRange.some(({ offer }) => offer.channels.length > 0))
        return `This player has none of the permissions that the channels of "${owner}" need.`
      return `The request names no component, so it is for messages, but "${owner}" shares no channel. Name a component here, or add "channels" there.`
    }
    const offered = inRange.flatMap(({ offer }) => offer.componentIds)
    const wanted = bounds.componentIds ?? offered
    const names = wanted.map((id) => this.nameOf(id, schemas)).join(' or ')
    if (wanted.some((id) => offered.includes(id))) {
      return `"${owner}" declares ${names}, but a custom component leaves only a scene that defines it and imports scenelink/scene.`
    }
    return `"${owner}" does not share ${names}. Add what you need to "components" there.`
  }

  /** A share's offer, less what needs a permission that this requester lacks. Only players have permissions. */
  private offerTo({ offer, needs }: OpenShare, requester: string): Clause {
    const player = playerBehind(requester)
    if (!player || !needs) return offer
    const barred = needs.channels.filter(({ permission }) => !this.can(player, permission))
    const open = {
      ...offer,
      channels: offer.channels.filter((name) => !barred.some(({ channel }) => channel === name)),
    }
    return needs.write === undefined || this.can(player, needs.write) ? open : readOnly(open)
  }

  /** Only scenelink's library sends a scene's custom components, so one is available once its schema has come. */
  private isAvailable(componentId: number): boolean {
    return componentId <= LAST_CORE_COMPONENT || this.schemas.has(componentId)
  }
}
