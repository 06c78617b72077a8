// Two scenes that most sharing tests can make do with: an owner and a requester, both steered by the test.
import { build } from 'esbuild'
import { expect } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const COMPONENTS = `
const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean, speed: Schemas.Int })
const Quest = engine.defineComponent('demo::Quest', {})
const Secret = engine.defineComponent('demo::Secret', { code: Schemas.Int })
const Knock = engine.defineValueSetComponentFromSchema('demo::Knock', Schemas.Map({ n: Schemas.Int }), {
  timestampFunction: ({ n }) => n,
  maxElements: 100,
})
const { MeshRenderer, TextShape } = ecs
const at = (x, y = 0, z = 0) => ({ position: { x, y, z } })
const ids = (rows) => [...rows].map(([entity]) => entity).sort((a, b) => a - b)
const link = require('~system/SceneCommunication')
`
const SCOPE = `{ engine, Schemas, Transform, Door, Quest, Secret, Knock, MeshRenderer, TextShape, at, ids, link, my, seen,
  AvatarMotion, interpolate, mapEntities, requestEntities, shareEntities, watchScenes }`

const STEERED = `${COMPONENTS}
const my = {}
const seen = []
const scope = ${SCOPE}
export const run = (code) => new Function(...Object.keys(scope), 'return (async () => {' + code + '})()')(...Object.values(scope))
`

/** A scene that runs whatever code it is given. `my` keeps things between calls, and `seen` collects what it notices. */
export const actor = (name, more = {}) => scene(name, STEERED, more)

export function steer(world, name) {
  const handle = world.scene(name)
  return Object.assign(handle, {
    run: (code) => handle.call('run', code),
    read: (expression) => handle.call('run', `return ${expression}`),
    /** Asks for a mirror, which becomes `my.mirror`. Gives the grant, or the code and message of the refusal. */
    request: (options) =>
      handle.call(
        'run',
        `try { my.mirror = await requestEntities(${options}); return my.mirror.grant }
         catch ({ code, message }) { return { code, message } }`,
      ),
  })
}

/** A world of steered scenes: names, or objects from `actor`. Gives the world and each scene by name. */
export async function cast(scenes, options = {}) {
  const sources = scenes.map((each) => (typeof each === 'string' ? actor(each) : each))
  const world = await worldOf(sources, options)
  return { world, ...Object.fromEntries(sources.map(({ name }) => [name, steer(world, name)])) }
}

/** A gate with one door, 512, shared as given, and a lever that mirrors it. */
export async function gateAndLever(share, request = '', others = [], options = {}) {
  const all = await cast(['gate', 'lever', ...others], options)
  await all.gate.run(`
    my.door = engine.addEntity()
    Transform.create(my.door, at(1))
    Door.create(my.door, { open: false, speed: 1 })
    Secret.create(my.door, { code: 42 })
    my.share = shareEntities({ ${share} })`)
  for (const name of ['lever', ...others])
    expect(await all[name].request(`{ scene: 'gate', ${request} }`)).toHaveProperty('mode')
  return all
}

/** Checks that a scene's mirror, read from inside, equals one that it asks for now. */
export async function expectFreshMirrorToAgree(world, requester, request) {
  await world.settle()
  const [old, fresh] = await requester.run(`
    const fresh = await requestEntities(${request})
    const read = (mirror) => [Transform, Door, Quest, Secret].map((it) => Object.fromEntries(mirror.getEntitiesWith(it)))
    const both = [read(my.mirror), read(fresh)]
    fresh.close()
    return both`)
  expect(old).toEqual(fresh)
}

/** A finished bundle with a stock engine, and nothing of our library in it. */
export async function stockScene(name, source, more = {}) {
  const contents = `
    import { engine, Schemas, Transform, TextShape } from '@dcl/ecs'
    const api = require('~system/EngineApi')
    const receive = ({ data }) => data.forEach((bytes) => transport.onmessage(bytes))
    const transport = {
      type: 'renderer',
      filter: ({ componentId = 0 }) => componentId <= 2048,
      send: async (data) => receive(await api.crdtSendToRenderer({ data: new Uint8Array(data) })),
    }
    engine.addTransport(transport)
    export const onStart = async () => receive(await api.crdtGetState({ data: new Uint8Array() }))
    export const onUpdate = (dt) => engine.update(dt)
    ${source}`
  const stdin = { contents, resolveDir: import.meta.dirname }
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    write: false,
    format: 'cjs',
    target: 'es2020',
    external: ['~system/*'],
  })
  return { name, bundle: outputFiles[0].text, ...more }
}
