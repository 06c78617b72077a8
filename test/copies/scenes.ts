import { scene } from '../worlds.js'

const HOST_CALLS = `
const { send, sendBinary } = require('~system/CommunicationsController')
const api = require('~system/EngineApi')
const heard = []
let user, isServer
require('~system/UserIdentity').getUserData({}).then(({ data }) => (user = data.userId))
api.isServer({}).then((answer) => (isServer = answer.isServer))
api.subscribe({ eventId: 'comms' })
const handlers = []
function take({ data }) {
  for (const frame of data) {
    const message = [String.fromCharCode(...frame.subarray(1, 1 + frame[0])), ...frame.subarray(1 + frame[0])]
    heard.push(message)
    for (const handler of handlers) handler(...message)
  }
}
export const emit = (bytes, ...address) =>
  sendBinary({ data: [], peerData: [{ data: [Uint8Array.from(bytes)], address }] }).then(take)
export async function onUpdate() {
  take(await sendBinary({ data: [], peerData: [] }))
  for (const { generic } of (await api.sendBatch({})).events) heard.push(JSON.parse(generic.eventData))
}
export const say = (message) => send({ message })
export const hear = () => heard.splice(0)
export const who = () => ({ user, isServer })
export const run = (code) => eval(code)
export const route = (method, url, value) =>
  require('~system/SignedFetch')
    .signedFetch({ url, init: { method, body: value === undefined ? undefined : JSON.stringify({ value }) } })
    .then(({ status, body }) => (status < 300 ? [status, body && JSON.parse(body)] : [status]))
`

const PLACE = { base: '0,0', scenelink: { runs: 'per-player' } }

/** A scene that runs for each player, and makes the SDK's calls to its host by hand. */
export const game = (source = '', more = {}) => scene('game', HOST_CALLS + source, { ...PLACE, ...more })

export const served = (source = '', more = {}) => game(source, { authoritativeMultiplayer: true, ...more })

/** The bundle of a scene that does nothing, and so costs no compilation. */
export const IDLE = 'exports.onUpdate = () => {}'

export const SERVER = 'authoritative-server'
export const FAR = { x: 500, y: 0, z: 500 }

/** Its copies never come to agree on the tally, and a player's sends one message. */
export const TALLY = `
const Tally = engine.defineComponent('demo::Tally', { count: Schemas.Int })
export function main() {
  const entity = engine.addEntity()
  ecs.NetworkEntity.create(entity, { networkId: 0, entityId: 1 })
  ecs.SyncComponents.create(entity, { componentIds: [ecs.TextShape.componentId, Tally.componentId] })
  ecs.TextShape.create(entity, { text: '<b>same</b>' })
  Tally.create(entity, { count: Number(isServer) })
  if (!isServer) (emit([1, 2]), console.log('joined'))
}`
