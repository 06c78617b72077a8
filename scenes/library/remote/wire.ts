// `MirrorPush` and `MirrorNews` of player.proto, with the field numbers of that file and of scene_communication.proto.
import type Pbf from 'pbf'
import { NO_BYTES } from '../../../crdt/bytes.js'
import type {
  Clause,
  RequestEntitiesUpdatesRequest,
  RequestEntitiesUpdatesResponse,
} from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { Feed, FromScene, ToScene } from '../../contract/link.js'
import { FIELD, type Layout, readFields, readMessage, writeMessage } from '../../explorer/frames.js'

const { bool, bytes, double, int, string, uint, uints } = FIELD

export interface MirrorPush {
  seen: number
  requests: [pairingId: number, request: RequestEntitiesUpdatesRequest][]
  events: FromScene[]
}

export interface MirrorNews {
  events: ToScene[]
  feeds: Feed[]
}

export function writePush(pbf: Pbf, { seen, requests, events }: MirrorPush): void {
  pbf.writeVarintField(1, seen)
  for (const [pairingId, request] of requests) {
    writeMessage(pbf, 2, () => {
      pbf.writeVarintField(1, pairingId)
      pbf.writeMessage(2, writeRequest, request)
    })
  }
  for (const event of events) pbf.writeMessage(3, writeEvent, event)
}

function writeRequest(request: RequestEntitiesUpdatesRequest, pbf: Pbf): void {
  pbf.writeVarintField(1, request.sceneId)
  pbf.writeVarintField(2, request.entityFrom)
  pbf.writeVarintField(3, request.entityTo)
  pbf.writePackedVarint(4, request.componentIds)
  pbf.writeVarintField(5, request.mode)
  pbf.writeStringField(6, request.sceneName)
  for (const schema of request.schemas) {
    writeMessage(pbf, 7, () => {
      pbf.writeVarintField(1, schema.componentId)
      pbf.writeStringField(2, schema.name)
      pbf.writeBooleanField(3, schema.growOnly)
      pbf.writeStringField(4, schema.jsonSchema)
    })
  }
  const amounts = [request.timeoutMs, request.maxRate, request.positionThreshold, request.rotationThreshold]
  for (const [index, amount] of amounts.entries()) if (amount !== undefined) pbf.writeDoubleField(8 + index, amount)
  pbf.writeBooleanField(12, request.messagesOnly)
}

function writeEvent(event: FromScene, pbf: Pbf): void {
  if (event.$case === 'close') {
    writeMessage(pbf, 3, () => pbf.writeVarintField(1, event.close.pairingId))
  } else if (event.$case === 'proposal') {
    writeMessage(pbf, 4, () => {
      pbf.writeVarintField(1, event.proposal.pairingId)
      pbf.writeVarintField(2, event.proposal.sequence)
      pbf.writeBytesField(3, event.proposal.data)
    })
  } else if (event.$case === 'ownership') {
    writeMessage(pbf, 5, () => {
      pbf.writeVarintField(1, event.ownership.pairingId)
      pbf.writeVarintField(2, event.ownership.entity)
      pbf.writeBooleanField(3, event.ownership.held)
      pbf.writeVarintField(4, event.ownership.ticket)
    })
  } else if (event.$case === 'message') {
    writeMessage(pbf, 6, () => {
      pbf.writeVarintField(1, event.message.pairingId)
      pbf.writeStringField(2, event.message.channel)
      pbf.writeStringField(3, event.message.json)
      pbf.writeVarintField(4, event.message.ticket)
    })
  }
}

export function readNews(message: Uint8Array): MirrorNews {
  const news: MirrorNews = { events: [], feeds: [] }
  readFields(message, {
    1: (pbf) => readEvent(bytes(pbf), (event) => news.events.push(event)),
    2: (pbf) => news.feeds.push(readFeed(pbf)),
  })
  return news
}

/** The reader of a field that holds a message of this layout. */
function nested<T>(layout: Layout<T>): (pbf: Pbf) => T {
  return (pbf) => readMessage(bytes(pbf), layout)
}

const pairingId: Layout<{ id: number }>['id'] = [1, uint, 0]

const readFeed = /* @__PURE__ */ nested<Feed>({
  pairingId,
  reset: [2, bool, false],
  bytes: [3, bytes, NO_BYTES],
  missedEvents: [4, bool, false],
  settled: [5, uint, 0],
})

function readEvent(message: Uint8Array, add: (event: ToScene) => void): void {
  const stale = nested({ pairingId })
  const receipt = nested({ pairingId, ticket: [2, uint, 0], ok: [3, bool, false] })
  const ownership = nested({ pairingId, entity: [2, uint, 0], held: [3, bool, false], ticket: [4, uint, 0] })
  const channelMessage = nested({ pairingId, channel: [2, string, ''], json: [3, string, ''], ticket: [4, uint, 0] })
  const refusedWrite = nested({
    scene: [1, string, ''],
    entity: [2, uint, 0],
    componentId: [3, uint, 0],
    reason: [4, string, ''],
  })
  readFields(message, {
    2: (pbf) => add({ $case: 'response', response: readResponse(bytes(pbf)) }),
    3: (pbf) => add({ $case: 'stale', stale: stale(pbf) }),
    4: (pbf) => add({ $case: 'receipt', receipt: receipt(pbf) }),
    5: (pbf) => add({ $case: 'ownership', ownership: ownership(pbf) }),
    6: (pbf) => add({ $case: 'message', message: channelMessage(pbf) }),
    11: (pbf) => add({ $case: 'refusedWrite', refusedWrite: refusedWrite(pbf) }),
  })
}

export function readResponse(message: Uint8Array): RequestEntitiesUpdatesResponse {
  const clauses: Clause[] = []
  const point = nested({ x: [1, double, 0], y: [2, double, 0], z: [3, double, 0] })
  const scene = nested<Omit<SceneInfo, 'parcels'>>({
    id: [1, int, 0],
    name: [2, string, ''],
    origin: [3, point, undefined],
    loaded: [5, bool, false],
  })
  const response = readMessage<Omit<RequestEntitiesUpdatesResponse, 'clauses'>>(
    message,
    {
      sceneId: [1, int, 0],
      entityFrom: [2, int, 0],
      entityTo: [3, int, 0],
      componentIds: [4, (pbf) => pbf.readPackedVarint([], true), []],
      mode: [5, int, 0],
      pairingId: [6, uint, 0],
      pending: [7, bool, false],
      refusal: [8, nested({ code: [1, string, ''], message: [2, string, ''] }), undefined],
      owner: [9, (pbf) => ({ ...scene(pbf), parcels: [] }), undefined],
    },
    { 10: (pbf) => clauses.push(readClause(bytes(pbf))) },
  )
  return { ...response, clauses }
}

function readClause(message: Uint8Array): Clause {
  const channels: string[] = []
  const clause = readMessage<Omit<Clause, 'channels'>>(
    message,
    {
      entityFrom: [1, uint, 0],
      entityTo: [2, uint, 0],
      componentIds: [3, uints, []],
      havingIds: [4, uints, []],
      writableIds: [5, uints, []],
    },
    { 6: (pbf) => channels.push(string(pbf)) },
  )
  return { ...clause, channels }
}
