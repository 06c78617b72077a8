// A thin scene in a stand-in explorer whose renderer is the stock @dcl/ecs.
import { setImmediate } from 'node:timers/promises'
import * as ecs from '@dcl/ecs/dist-cjs'
import { ReadWriteByteBuffer } from '@dcl/ecs/dist-cjs/serialization/ByteBuffer'
import { readMessage } from '@dcl/ecs/dist-cjs/serialization/crdt/message'
import { expect } from 'vitest'
import { thinScript } from '../../dist/kernel/realm/thin-script.js'
import { FromPlayer } from '../../proto/generated/scenelink/player.js'
import { scene, worldOf } from '../worlds.js'
import { runInExplorer } from './stand-in.js'

const { PUT_COMPONENT, DELETE_ENTITY } = ecs.CrdtMessageType
const LARGEST_CALL = 8 * 1024 * 1024

/** Every hosted scene has the sign 512, by which a test sees that it is shown, and calls that change it. */
const SIGNS = `
  export function sign(text, transform = {}) {
    const entity = engine.addEntity()
    Transform.create(entity, { position: { x: 8, y: 1, z: 8 }, ...transform })
    ecs.TextShape.create(entity, { text })
    return entity
  }
  export const write = (entity, text) => void ecs.TextShape.createOrReplace(entity, { text })
  export const remove = (entity) => void engine.removeEntity(entity)
  export const put = (entity, name, value) => void ecs[name].createOrReplace(entity, value)
  export const act = (player, name, args) => void actionsFor(player)[name](args)
  export { kick, showTo }
  const first = sign('hello');
`

export const deploymentOf = (name: string) => `bafkrei${name}`

/** A hosted scene whose thin scene has the id `deploymentOf(name)`. */
export function hosted(name: string, source = '', base = '0,0') {
  return scene(name, SIGNS + source, { base, scenelink: { deployments: [deploymentOf(name)] } })
}

/** The renderer's side of one scene. It fails the test for what a real explorer would not survive, or would draw wrongly. */
function renderer() {
  const engine = ecs.Engine()
  const component = (name: string) => ecs.components[name](engine)
  for (const [name, define] of Object.entries(ecs.components))
    if (/^[A-Z]/.test(name) && typeof define === 'function') define(engine)
  const written = []
  const transport = { type: 'scene', filter: () => true, send: async (bytes) => void written.push(...[bytes].flat()) }
  engine.addTransport(transport)
  const calls = []
  const held = new Map()
  const tombstones = new Map()

  function check(data) {
    expect(data.length).toBeLessThan(LARGEST_CALL)
    const buffer = new ReadWriteByteBuffer(data)
    const messages = []
    for (let message = readMessage(buffer); message; message = readMessage(buffer)) {
      const { type, entityId, componentId } = message
      const [number, version] = ecs.EntityUtils.fromEntityId(entityId)
      const components = held.get(entityId) ?? held.set(entityId, new Set()).get(entityId)
      if (version <= (tombstones.get(number) ?? -1)) throw new Error(`The deleted entity ${entityId} is used again.`)
      if (type === DELETE_ENTITY && components.size > 0) throw new Error(`${entityId} is deleted with its components.`)
      if (type === DELETE_ENTITY) tombstones.set(number, version)
      else if (type === PUT_COMPONENT) components.add(componentId)
      else components.delete(componentId)
      messages.push(message)
    }
    expect(buffer.remainingBytes()).toBe(0)
    calls.push({ bytes: data.length, messages })
  }

  async function exchange({ data }) {
    check(new Uint8Array(data))
    transport.onmessage(new Uint8Array(data))
    await engine.update(0)
    return { data: written.splice(0) }
  }
  return { engine, component, calls, EngineApi: { crdtGetState: exchange, crdtSendToRenderer: exchange } }
}

/** A world behind a players' port. `frame` runs one frame of the kernel, and of every explorer that has entered. */
export async function hosting(scenes, options = {}, listening = { port: 0 }) {
  const world = await worldOf(scenes, options)
  const port = await world.kernel.listenForPlayers(listening)
  const players = () => world.scene('avatars').getEntitiesWith('core::PlayerIdentityData')
  return { world, port, players, ...exploring(port.url, (ticks) => world.step(ticks)) }
}

export function exploring(url: string, step: (ticks?: number) => Promise<unknown>) {
  const running = new Set()
  async function frame() {
    for (const explorer of running) await explorer.tick()
    await step()
  }
  /** Lets time pass quickly: explorers have one long frame for each second. */
  async function seconds(count: number) {
    for (let done = 0; done < count; done++) {
      for (const explorer of running) await explorer.tick(1)
      await step(30)
      await setImmediate()
    }
  }
  async function frames(count: number) {
    for (let done = 0; done < count; done++) await frame().then(() => setImmediate())
  }
  const until = (read: () => unknown) => expect.poll(() => frame().then(read), { interval: 1, timeout: 20_000 })

  /** Starts a thin scene. `at` is in the scene's frame, and `null` for an explorer that does not say. */
  async function start(name: string, { base = '0,0', at = { x: 8, y: 0, z: 8 }, drawsPlayers = true, ...more } = {}) {
    const { engine, component, calls, EngineApi } = renderer()
    const [x, z] = base.split(',').map(Number)
    const config = { url, scene: name, origin: { x: 16 * x, y: 0, z: 16 * z }, parcels: [{ x, z }], drawsPlayers }
    const actions = []
    const act = (name) => async (args) => void actions.push([name, JSON.parse(JSON.stringify(args))])
    const RestrictedActions = Object.fromEntries(['movePlayerTo', 'triggerEmote'].map((name) => [name, act(name)]))
    const moveTo = (position, rotation?) =>
      component('Transform').createOrReplace(engine.PlayerEntity, { position, ...(rotation && { rotation }) })
    if (at) moveTo(at)
    const modules = { EngineApi, RestrictedActions }
    const explorer = await runInExplorer(more.script ?? thinScript(config), {
      sceneId: deploymentOf(name),
      modules,
      ...more,
    })
    const all = (name: string) => [...engine.getEntitiesWith(component(name))]
    let clicks = 0
    const thin = {
      ...explorer,
      engine,
      component,
      calls,
      actions,
      moveTo,
      all,
      texts: () =>
        all('TextShape')
          .map(([, { text }]) => text)
          .sort(),
      /** The requests that it has sent, from the frame `from` on. */
      requests: (from = 0) => explorer.traffic.sent.slice(from).map((frame) => FromPlayer.decode(frame).request),
      /** The entity that shows this text. */
      find: (text: string) => all('TextShape').find(([, shape]) => shape.text === text)?.[0],
      notice: () => all('UiText').find(([entity]) => component('UiBackground').has(entity))?.[1].value,
      press(entity, button = 0) {
        const hit = entity ? { entityId: entity, length: 1 } : undefined
        component('PointerEventsResult').addValue(entity, { button, state: 1, hit, timestamp: ++clicks, tickNumber: 0 })
      },
      async tick(dt?: number) {
        const before = calls.length
        await explorer.tick(dt)
        expect(calls.length - before).toBe(1)
      },
      quit() {
        running.delete(thin)
        explorer.cut()
      },
    }
    running.add(thin)
    return thin
  }

  /** Starts a thin scene, and waits until it shows something. */
  async function enter(name: string, options = {}) {
    const thin = await start(name, options)
    await until(() => !thin.notice() && thin.texts().length > 0).toBe(true)
    return thin
  }
  return { frame, frames, seconds, until, start, enter }
}
