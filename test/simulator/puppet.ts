// The scene that the simulator steers. It does what it is told, and watches its own mirrors for broken guarantees.
import { Billboard, engine, PlayerIdentityData, Schemas, Transform } from '@dcl/sdk/ecs'
import { mapEntities, requestEntities, shareEntities } from 'scenelink/scene'

const Score = engine.defineComponent('sim::Score', { value: Schemas.Int })
const Stamp = engine.defineComponent('sim::Stamp', { value: Schemas.Int })
const Flag = engine.defineComponent('sim::Flag', {})
const Secret = engine.defineComponent('sim::Secret', { value: Schemas.Int })
const Note = engine.defineComponent('sim::Note', { text: Schemas.String })
const Ping = engine.defineValueSetComponentFromSchema('sim::Ping', Schemas.Map({ serial: Schemas.Int }), {
  timestampFunction: ({ serial }) => serial,
  maxElements: 100,
})

const LWW = { Transform, Billboard, Score, Stamp, Flag, Secret, PlayerIdentityData }
const COMPONENTS = { ...LWW, Ping }
const HIGHEST_SCORE = 100
const link = require('~system/SceneCommunication')

const entities = []
const shares = new Map()
const requests = new Map()
const violations = []
const received = []
const receipts = {}
const deferred = []
let stamp = 0
let pushedStamp = 0
let block = null
let shouldThrow = false

const named = (names) => names?.map((name) => COMPONENTS[name])
const choose = (list, pick) => list[pick % list.length]
const valueFor = (name, value) => (name === 'Transform' ? { position: { x: value, y: 0, z: 0 } } : { value })

/** Each component's values by entity, in an engine or a mirror. */
function contents(source, keep = () => true) {
  const found = {}
  for (const [name, component] of Object.entries(LWW)) {
    for (const [entity, value] of source.getEntitiesWith(component)) {
      if (keep(entity)) found[entity] = { ...found[entity], [name]: value }
    }
  }
  return found
}

/** Stamp is custom and Billboard is core, and every entity gets both at once: no whole tick has two values. */
function applyStamp(entity) {
  Stamp.createOrReplace(entity, { value: stamp })
  Billboard.createOrReplace(entity, { billboardMode: stamp })
}

function watch(id, request) {
  const { mirror, spec, present, held } = request
  const violate = (text) => violations.push(`mirror ${id}: ${text}`)
  const pings = new Set()
  const hasAny = (entity) => Object.values(COMPONENTS).some((it) => mirror.getComponent(it).has(entity))

  mirror.onEnter((entity) => {
    const number = entity & 0xffff
    if ([...present].some((other) => (other & 0xffff) === number)) violate(`number ${number} has two lives at once`)
    if (number < Math.max(512, spec.from ?? 0) || number > (spec.to ?? 0xffff)) violate(`${entity} is out of range`)
    present.add(entity)
  })
  mirror.onLeave((entity) => {
    if (!present.delete(entity)) violate(`${entity} left without entering`)
    if (!hasAny(entity)) violate(`${entity} cannot be read as it leaves`)
  })
  mirror.getComponent(Ping).onChange((_entity, ping) => {
    if (ping && pings.has(ping.serial)) violate(`the event ${ping.serial} came twice`)
    pings.add(ping?.serial)
  })
  mirror.onOwnership((entity, isHeld) => (isHeld ? held.add(entity) : held.delete(entity)))
  mirror.onMessage('talk', (serial) => received.push({ line: `mirror ${id}`, serial }))
  mirror.addSystem(() => {
    const stamps = new Set([
      ...[...mirror.getEntitiesWith(Stamp)].map(([, { value }]) => value),
      ...[...mirror.getEntitiesWith(Billboard)].map(([, { billboardMode }]) => billboardMode),
    ])
    if (stamps.size > 1) violate(`it shows parts of the ticks ${[...stamps]}`)
    if ([...mirror.getEntitiesWith(Secret)].length > 0) violate('it holds a component that is never shared')
    request.seenStamp = mirror.status === 'live' ? [...stamps][0] : undefined
  })
}

function forgery(entity, componentId) {
  return new Uint8Array(new Uint32Array([28, 1, entity, componentId, 0xffffffff, 4, 0x7f08]).buffer)
}

function withMirror(action) {
  return (op) => {
    const request = requests.get(op.id)
    if (request?.mirror && request.mirror.status !== 'closed') {
      action(request.mirror, choose([...request.present], op.pick ?? 0), op, request)
    }
  }
}

function withEntity(action) {
  return (op) => entities.length > 0 && action(choose(entities, op.pick), op)
}

/** A write without a grant throws, and that is as it should be. */
function unlessDenied(action) {
  try {
    action()
  } catch (error) {
    if (error.code !== 'denied') throw error
  }
}

const OPS = {
  create({ value }) {
    const entity = engine.addEntity()
    entities.push(entity)
    applyStamp(entity)
    Transform.create(entity, valueFor('Transform', value))
    Secret.create(entity, { value })
    if (value % 2) Flag.create(entity)
  },
  remove: withEntity((entity) => engine.removeEntity(entities.splice(entities.indexOf(entity), 1)[0])),
  set: withEntity((entity, { name, value }) =>
    LWW[name].createOrReplace(entity, valueFor(name, value % HIGHEST_SCORE)),
  ),
  unset: withEntity((entity, { name }) => LWW[name].deleteFrom(entity)),
  nudge: withEntity((entity) => {
    if (Transform.has(entity)) Transform.getMutable(entity).position.y += 0.25
  }),
  adopt: withEntity((entity, { value }) => {
    const parent = choose(entities, value)
    if (Transform.has(entity) && entities.indexOf(parent) < entities.indexOf(entity))
      Transform.getMutable(entity).parent = parent
  }),
  ping: withEntity((entity, { serial }) => Ping.addValue(entity, { serial })),
  stamp({ serial }) {
    stamp = serial
    entities.forEach(applyStamp)
  },

  share({ id, spec }) {
    const share = shareEntities({
      from: spec.from,
      to: spec.to,
      with: spec.with,
      components: named(spec.components),
      having: named(spec.having),
      writable: named(spec.writable),
      channels: ['talk'],
      onRequest: (request) =>
        request.scene === spec.deny ? { deny: 'not you' } : { ...request, to: spec.narrowTo ?? request.to },
      guard({ component, value }) {
        if (component !== Score || !value) return value
        return value.value % 7 === 0 ? null : { value: Math.min(value.value, HIGHEST_SCORE) }
      },
    })
    share.onMessage('talk', ({ serial, from }) => received.push({ line: `share ${id} from ${from}`, serial }))
    shares.set(id, share)
  },
  shareWithHost() {
    shareEntities({ components: [Billboard, Note], writable: [Note], with: ['@host'] })
  },
  revoke: ({ id, scene }) => shares.get(id).revoke(scene),
  reclaim: withEntity((entity, { id }) => shares.get(id).reclaim(entity)),
  broadcast: ({ id, serial }) => shares.get(id).send('talk', serial),

  request({ id, spec }) {
    const request = { spec, present: new Set(), held: new Set() }
    requests.set(id, request)
    requestEntities({ ...spec, components: named(spec.components) }).then(
      (mirror) => watch(id, Object.assign(request, { mirror })),
      ({ code }) => Object.assign(request, { refused: code }),
    )
  },
  close: withMirror((mirror) => mirror.close()),
  map: withMirror((mirror, _entity, _op, request) => {
    request.mapping?.close()
    request.mapping = request.mapping ? undefined : mapEntities(mirror)
  }),
  write: withMirror((mirror, entity, { name, value }) => {
    if (entity === undefined) return
    const component = mirror.getComponent(LWW[name])
    unlessDenied(() =>
      value % 9 === 0 ? component.deleteFrom(entity) : component.createOrReplace(entity, valueFor(name, value)),
    )
  }),
  writeMapped: withMirror((_mirror, entity, { value }, { mapping }) => {
    const local = mapping?.toLocal(entity)
    if (local !== undefined && Transform.has(local)) Transform.getMutable(local).position.z = value
  }),
  take: withMirror((mirror, entity) => entity !== undefined && void mirror.takeOwnership(entity)),
  release: withMirror((mirror, _entity, _op, { held }) => {
    for (const entity of held) mirror.releaseOwnership(entity)
  }),
  send: withMirror((mirror, _entity, { id, serial }) =>
    unlessDenied(() =>
      mirror
        .send('talk', { serial, from: id })
        .then((isDelivered) => Object.assign(receipts, { [serial]: isDelivered })),
    ),
  ),
  forge({ pick, value }) {
    const data = forgery(512 + (value % 8), choose([Stamp, Secret, Flag, Billboard, Transform], pick).componentId)
    const events = [1, 2, 3, 4].map((pairingId) => ({
      event: { $case: 'proposal', proposal: { pairingId, sequence: 0, data } },
    }))
    void link.pushEvents({ events })
  },

  block() {
    block ??= {}
  },
  resume() {
    block?.resume?.()
    block = null
  },
  throw() {
    shouldThrow = true
  },
}

engine.addSystem(() => {
  for (const op of deferred.splice(0)) OPS[op.type](op)
  for (const entity of entities) {
    const isIntact = Stamp.get(entity).value === stamp && Billboard.get(entity).billboardMode === stamp
    if (!isIntact || Secret.get(entity).value > 1000) violations.push(`${entity} was written outside any grant`)
    if (Score.getOrNull(entity)?.value > HIGHEST_SCORE) violations.push(`${entity} has a score that its guard forbids`)
  }
  lastUpdatedStamp = stamp
  if (!shouldThrow) return
  shouldThrow = false
  throw 'thrown on purpose'
})
let lastUpdatedStamp = 0

export async function onUpdate() {
  const updated = lastUpdatedStamp
  if (block) await new Promise((resume) => Object.assign(block, { resume }))
  pushedStamp = updated
}

/** Does these now, or inside the next system. Returns what the last tick pushed and saw. */
export function act(ops) {
  const seenStamps = Object.fromEntries([...requests].map(([id, { seenStamp }]) => [id, seenStamp]))
  const progress = { pushedStamp, seenStamps, violations: violations.splice(0), received: received.splice(0), receipts }
  for (const request of requests.values()) request.seenStamp = undefined
  for (const op of ops) {
    if (op.isDeferred) deferred.push(op)
    else OPS[op.type](op)
  }
  return progress
}

function mappedContents(mapping) {
  const found = {}
  for (const [local, values] of Object.entries(contents(engine, (entity) => mapping.toForeign(entity) !== undefined))) {
    if (values.Transform)
      values.Transform = { ...values.Transform, parent: mapping.toForeign(values.Transform.parent) ?? 0 }
    found[mapping.toForeign(Number(local))] = values
  }
  return found
}

export function report() {
  const mirrors = {}
  for (const [id, { mirror, refused, present, held, mapping }] of requests) {
    mirrors[id] = mirror
      ? {
          status: mirror.status,
          contents: contents(mirror),
          present: [...present],
          held: [...held],
          mapped: mapping && mappedContents(mapping),
        }
      : { status: refused ? 'refused' : 'pending' }
  }
  const holders = entities.flatMap((entity) =>
    [...shares.values()].flatMap((share) => (share.holderOf(entity) ? [[entity, share.holderOf(entity)]] : [])),
  )
  const all = contents(engine, (entity) => (entity & 0xffff) >= 512)
  return { own: contents(engine, (entity) => entities.includes(entity)), all, mirrors, holders }
}
