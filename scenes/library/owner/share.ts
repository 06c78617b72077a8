import type { Entity } from '@dcl/ecs'
import { Listeners } from '../../../crdt/mirror/listeners.js'
import { GROW_ONLY, type Unsubscribe } from '../../../crdt/mirror/types.js'
import type { Answer, Clause, Needs, Question } from '../../../proto/generated/scenelink/scene_communication.js'
import { invalid, ScenelinkError } from '../../contract/errors.js'
import { checkKeys, idsOf, namesOf, rangeOf } from '../../contract/options.js'
import { PLAYERS, playerBehind, requesterNameOf, WALLET } from '../../contract/players.js'
import { allowsWriting, editChannelOf, readChannelOf, readOnly } from '../../contract/texts.js'
import { Channels } from '../channels.js'
import type { KernelConnection } from '../kernel-connection.js'
import type { EntitiesRequest, Share, ShareOptions } from './types.js'

const CALL = 'shareEntities()'
const OPTIONS = [
  'components',
  'from',
  'to',
  'having',
  'writable',
  'with',
  'channels',
  'texts',
  'needs',
  'onRequest',
  'guard',
]

function offerOf(options: ShareOptions): Clause {
  checkKeys(CALL, options, OPTIONS)
  const componentIds = idsOf(CALL, 'components', options.components)
  const writableIds = idsOf(CALL, 'writable', options.writable)
  const ofTexts = namesOf(CALL, 'texts', options.texts).flatMap((name) => [readChannelOf(name), editChannelOf(name)])
  const channels = [...namesOf(CALL, 'channels', options.channels), ...ofTexts]
  if (componentIds.length === 0 && channels.length === 0) {
    throw invalid(`${CALL}: "components" must list what to share, such as [Transform].`)
  }
  for (const { componentId, componentName, componentType } of options.writable ?? []) {
    if (!componentIds.includes(componentId))
      throw invalid(`${CALL}: ${componentName} is writable, so add it to "components".`)
    if (componentType === GROW_ONLY)
      throw invalid(`${CALL}: ${componentName} is grow-only and cannot be writable. Use a channel.`)
  }
  const havingIds = idsOf(CALL, 'having', options.having)
  return { ...rangeOf(CALL, options), componentIds, havingIds, writableIds, channels }
}

function needsOf({ needs, with: scenes }: ShareOptions, offer: Clause): Needs | undefined {
  if (needs === undefined) return undefined
  checkKeys(`"needs" of ${CALL}`, needs, ['write', 'channels'])
  // A misspelt channel would leave the real one open to every player.
  checkKeys(`"needs.channels" of ${CALL}`, needs.channels ?? {}, offer.channels)
  if (!scenes?.includes(PLAYERS)) throw invalid(`${CALL}: "needs" is about players, so add '${PLAYERS}' to "with".`)
  const channels = Object.entries(needs.channels ?? {}).map(([channel, permission]) => ({ channel, permission }))
  const permissions = [...channels.map(({ permission }) => permission), ...('write' in needs ? [needs.write] : [])]
  if (!permissions.every((permission) => typeof permission === 'string' && permission !== ''))
    throw invalid(`${CALL}: "needs" takes names of permissions, as in { write: 'edit' }.`)
  return { write: needs.write, channels }
}

/** How a callback learns of its requester. A scene's has no `player` at all. */
export function originOf(scene: string): { scene: string; player?: string } {
  const player = playerBehind(scene)
  return player ? { scene, player } : { scene }
}

/** Lets an author name a player by their wallet alone. */
function requesterOf(name: string | undefined): string | undefined {
  return name !== undefined && WALLET.test(name) ? requesterNameOf(name) : name
}

export class DeclaredShare implements Share {
  readonly channels: Channels
  isWithdrawn = false
  sent = 0
  private readonly offer: Clause
  private readonly holders = new Map<number, string>()
  private readonly ownershipListeners: Listeners<[Entity, string | null]>

  constructor(
    readonly connection: KernelConnection,
    private readonly shareId: number,
    readonly options: ShareOptions,
  ) {
    this.offer = offerOf(options)
    this.channels = new Channels(connection.link)
    this.ownershipListeners = new Listeners(connection.link.reportError)
    const scenes = namesOf(CALL, 'with', options.with)
    const needs = needsOf(options, this.offer)
    connection.send({
      $case: 'share',
      share: { shareId, offer: this.offer, restricted: !!options.with, scenes, needs },
    })
  }

  revoke(scene?: string): void {
    if (scene === undefined) this.isWithdrawn = true
    this.connection.send({ $case: 'revoke', revoke: { shareId: this.shareId, scene: requesterOf(scene) } })
  }

  holderOf(entity: Entity): string | null {
    return this.holders.get(entity) ?? null
  }

  reclaim(entity: Entity): void {
    if (!this.holders.has(entity)) return
    this.connection.send({ $case: 'reclaim', reclaim: { entity, shareIds: [this.shareId] } })
    this.setHolder(entity, undefined)
  }

  onOwnership(callback: (entity: Entity, holder: string | null) => void): Unsubscribe {
    return this.ownershipListeners.add(callback)
  }

  send(channel: string, value?: unknown, scene?: string): void {
    this.checkChannel(channel)
    const json = this.channels.serialize(channel, value)
    const limit = this.connection.link.limits.pendingMessages
    if (++this.sent > limit) {
      throw new ScenelinkError('limit', `A share can send ${limit} messages in one tick (limit "pendingMessages").`)
    }
    this.connection.send({
      $case: 'shareMessage',
      shareMessage: { shareId: this.shareId, channel, json, scene: requesterOf(scene) },
    })
  }

  onMessage<T>(channel: string, callback: (value: T, scene: string, player?: string) => void): Unsubscribe {
    this.checkChannel(channel)
    return this.channels.listen(channel, (value, scene) => {
      const player = playerBehind(scene)
      // A callback such as `console.log` shows every argument that it gets.
      if (player) callback(value as T, scene, player)
      else callback(value as T, scene)
    })
  }

  setHolder(entity: number, scene: string | undefined): void {
    if (this.holders.get(entity) === scene) return
    if (scene === undefined) this.holders.delete(entity)
    else this.holders.set(entity, scene)
    this.ownershipListeners.emit(entity as Entity, scene ?? null)
  }

  /** Reports every held entity as released. A withdrawn share gets no more events, so it would never be told so. */
  dropHolders(): void {
    for (const entity of this.holders.keys()) this.setHolder(entity, undefined)
  }

  /** Answers a request through `onRequest`. If that throws, the request is denied, so a bug never shares too much. */
  answer({ questionId, scene, clause }: Question): Answer {
    const { onRequest } = this.options
    if (!onRequest || !clause) return { questionId, clause, denial: '' }
    const mode = allowsWriting(clause) ? 'write' : 'read'
    const componentIds = [...clause.componentIds]
    try {
      const decision = onRequest({
        ...originOf(scene),
        from: clause.entityFrom,
        to: clause.entityTo,
        componentIds,
        mode,
      })
      if (typeof decision !== 'object' || decision === null || decision instanceof Promise) {
        throw invalid('onRequest() must return the request or { deny: reason }, and cannot be async.')
      }
      if ('deny' in decision) return { questionId, clause: undefined, denial: String(decision.deny) }
      return { questionId, clause: narrowed(clause, decision), denial: '' }
    } catch (error) {
      this.connection.link.reportError(error)
      return { questionId, clause: undefined, denial: 'its onRequest() failed' }
    }
  }

  private checkChannel(channel: string): void {
    if (this.offer.channels.includes(channel)) return
    throw invalid(`This share has no channel "${channel}". Add it to "channels" in ${CALL}.`)
  }
}

function narrowed(clause: Clause, decision: Partial<EntitiesRequest>): Clause {
  checkKeys('The result of onRequest()', decision, ['scene', 'player', 'from', 'to', 'componentIds', 'mode'])
  const { from = clause.entityFrom, to = clause.entityTo, componentIds = clause.componentIds, mode } = decision
  if (Number.isNaN(Number(from) + Number(to))) throw invalid('onRequest() must return numbers for "from" and "to".')
  return {
    ...(mode === 'read' ? readOnly(clause) : clause),
    entityFrom: Math.max(clause.entityFrom, Math.min(from, clause.entityTo + 1)),
    entityTo: Math.min(clause.entityTo, Math.max(to, 0)),
    componentIds: clause.componentIds.filter((id) => componentIds.includes(id)),
  }
}
