// The events that SDKs before 7.4.19 ask for with `subscribe` and fetch with `sendBatch`. Later ones read components.
import { EventData } from '../../proto/generated/decentraland/kernel/apis/engine_api.js'

export interface PlayerStatus {
  readonly userId: string
  readonly isLocal: boolean
  readonly isInside: boolean
  readonly profileVersion: number
  /** The emote that is running. Each start is a new object. */
  readonly emote: { readonly id: string } | undefined
}

type Players = ReadonlyMap<string, PlayerStatus>

const joined = (before: Players, now: Players, counts: (player: PlayerStatus) => boolean): object[] =>
  [...now.values()].flatMap((player) => {
    const former = before.get(player.userId)
    return counts(player) && !(former && counts(former)) ? { userId: player.userId } : []
  })

/** The local player, if this field has changed since `before`. */
function localChange(before: Players, now: Players, field: keyof PlayerStatus): PlayerStatus[] {
  return [...now.values()].filter((it) => it.isLocal && (before.get(it.userId) ?? it)[field] !== it[field])
}

/** For each event's id, its payloads between two looks at the players. */
const EVENTS = new Map<string, (before: Players, now: Players) => object[]>([
  ['onLeaveScene', (before, now) => joined(now, before, ({ isInside }) => isInside)],
  ['playerDisconnected', (before, now) => joined(now, before, ({ isLocal }) => !isLocal)],
  ['playerConnected', (before, now) => joined(before, now, ({ isLocal }) => !isLocal)],
  ['onEnterScene', (before, now) => joined(before, now, ({ isInside }) => isInside)],
  ['sceneStart', (before) => (before.size === 0 ? [{}] : [])],
  [
    'playerExpression',
    (before, now) =>
      localChange(before, now, 'emote').flatMap(({ emote }) => (emote ? { expressionId: emote.id } : [])),
  ],
  [
    'profileChanged',
    (before, now) =>
      localChange(before, now, 'profileVersion').map((it) => ({ ethAddress: it.userId, version: it.profileVersion })),
  ],
])
/** The runtime in the sandbox gives out `comms` itself, and the realm never changes. */
const QUIET = ['comms', 'onRealmChanged']

/** One scene's subscriptions. Events are worked out when the scene asks, so one that never does costs nothing. */
export class SdkEvents {
  private readonly subscribed = new Set<string>()
  private before: Players = new Map()

  constructor(
    private readonly players: () => PlayerStatus[],
    private readonly warn: (text: string) => void,
  ) {}

  subscribe(eventId: string): void {
    if (EVENTS.has(eventId)) this.subscribed.add(eventId)
    else if (!QUIET.includes(eventId))
      this.warn(`The event ${JSON.stringify(eventId.slice(0, 64))} is never sent. Use its component instead.`)
  }

  unsubscribe(eventId: string): void {
    this.subscribed.delete(eventId)
  }

  /** What has happened since the last call. At first, everybody who is there has just come. */
  take(): EventData[] {
    const { before } = this
    const now = new Map(this.players().map((player) => [player.userId, player]))
    this.before = now
    return [...EVENTS].flatMap(([eventId, between]) =>
      (this.subscribed.has(eventId) ? between(before, now) : []).map((data) =>
        EventData.create({ generic: { eventId, eventData: JSON.stringify(data) } }),
      ),
    )
  }
}
