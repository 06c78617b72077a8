// Writers that try to hurt an owner: by filling its store, freezing its values, or using up its kinds of component.
import assert from 'node:assert/strict'
import { components } from 'scenelink'
import { seededRandom } from 'scenelink/pulse'
import { connectRenderer } from 'scenelink/renderer'
import { MessageWriter } from '../../crdt/framing.js'
import { ecs } from '../../scenes/components.js'
import { moveTo, put } from '../renderer/messages.js'

const KB = 1024
/** Low enough for four writes to pass them, and above all that a scene of the simulation holds by itself. */
export const TIGHT_LIMITS = { stateBytes: 256 * KB, writerBytes: 150 * KB, foreignBytes: 200 * KB }
const TEXT = 'x'.repeat(70 * KB)
const TIMESTAMPS = [2 ** 32 - 1, 2 ** 32 - 2, 2 ** 31 + 1000, 2 ** 31]
const FIRST_UNKNOWN_KIND = 1500

const { TextShape } = components
const engine = ecs.Engine()
const Note = engine.defineComponent('sim::Note', { text: ecs.Schemas.String })
/** Only a scene's own entities have it, and none that it has mapped. */
const Secret = engine.defineComponent('sim::Secret', { value: ecs.Schemas.Int })

/** The share in `scene.json` through which the host fills a scene. The puppet shares `Note` from its code. */
export const SHARE_WITH_HOST = { components: ['core::TextShape'], writable: ['core::TextShape'], with: ['@host'] }

/** The host as a requester with a write grant, and a renderer. Their choices leave the script's own as they are. */
export async function hostileWriters(world, seed) {
  const random = seededRandom(~seed)
  const oneOf = (list) => list[Math.floor(random() * list.length)]
  const renderer = await connectRenderer(world.kernel)
  const mirrors = new Map()
  const ownEntities = (name) =>
    world
      .scene(name)
      .entities()
      .filter((it) => world.scene(name).has(it, Secret))
  const push = (name, messages) => renderer.pull().then(() => renderer.push(name, Buffer.concat(messages)))

  const attacks = [
    function fillAsRequester(name) {
      const mirror = mirrors.get(name)?.mirror
      if (mirror?.status !== 'live') return
      const component = mirror.getComponent(oneOf([TextShape, Note]))
      for (const [entity] of mirror.getEntitiesWith(components.Billboard))
        component.createOrReplace(entity, { text: TEXT })
    },
    function fillAsRenderer(name) {
      return push(
        name,
        ownEntities(name).map((entity) => put(entity, TextShape, 1000, { text: TEXT })),
      )
    },
    function freeze(name) {
      return push(
        name,
        ownEntities(name).map((entity) => moveTo(entity, oneOf(TIMESTAMPS), -1)),
      )
    },
  ]

  return {
    /** Call it before a scene's first tick, when the scene has yet to use its own kinds. */
    async starve(name) {
      const kinds = new MessageWriter()
      for (let index = 0; index < 512; index++) kinds.write(0, FIRST_UNKNOWN_KIND + index, 1, new Uint8Array(1))
      const refusals = await push(name, [kinds.take()])
      assert.match(refusals.join(), /"unknownKinds"/, 'a renderer brought in any number of unknown kinds')
    },
    async act(names) {
      for (const scene of names) {
        if (!mirrors.has(scene)) {
          const request = {}
          world.kernel.requestEntities({ scene, mode: 'write', timeoutMs: 500 }).then(
            (mirror) => Object.assign(request, { mirror }),
            () => mirrors.delete(scene),
          )
          mirrors.set(scene, request)
        }
        if (random() < 0.3) await oneOf(attacks)(scene)
      }
    },
    async close() {
      renderer.close()
      await world.until(() => [...mirrors.values()].every(({ mirror }) => mirror))
      for (const { mirror } of mirrors.values()) mirror.close()
    },
  }
}
