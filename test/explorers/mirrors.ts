// An ordinary scene in a stand-in explorer, and a hosted one that it mirrors over the players' port.
import { expect } from 'vitest'
import { bundle as compile } from '../../dist/kernel/loading/bundler.js'
import { scene } from '../worlds.js'
import { runInExplorer } from './stand-in.js'

const NOTE = `const Note = engine.defineComponent('test::Note', { text: Schemas.String });`

/** Has the notes 512 and 513. `share` takes further options, and `heard` lists what its callbacks were given. */
export function boardScene(more = {}) {
  const source = `${NOTE}
    export const heard = []
    let shared
    for (const text of ['first', 'second']) {
      const entity = engine.addEntity()
      Note.create(entity, { text })
      Transform.create(entity, { position: { x: 1, y: 2, z: 3 } })
    }
    export function share(options) {
      shared = shareEntities({
        components: [Note, Transform], writable: [Note], channels: ['say', 'wave'], ...options,
        onRequest: (request) => (heard.push(['request', request.player]), request),
        guard: ({ player, value }) => (heard.push(['write', player]), value.text === 'rude' ? null : value),
      })
      shared.onMessage('say', (value, _scene, player) => heard.push(['say', player, value]))
    }
    export const hear = () => heard.splice(0)
    export const write = (entity, text) => void Note.createOrReplace(entity, { text })
    export const read = (entity) => Note.get(entity).text
    export const tell = (value, to) => shared.send('say', value, to)
    export const holder = (entity) => shared.holderOf(entity)
    export { kick, showTo }
  `
  return scene('board', source, more)
}

const VISITOR = `${NOTE}
  export { mapEntities, requestEntities, shareEntities, watchScenes, engine, Note, Transform }
`
let bundle: Promise<{ code: string }> | undefined

/** The library's calls, as a scene in an explorer has them. */
export async function visitorIn(options = {}) {
  bundle ??= compile({ name: 'visitor', text: scene('', VISITOR).source, folder: import.meta.dirname }, 0)
  const explorer = await runInExplorer((await bundle).code, options)
  return { ...explorer, ...explorer.exports }
}

/** Ways to let time pass for the kernels, by `step`, and for every visitor who has come. */
export function visiting(step: () => Promise<unknown>, kernel: string) {
  const visitors = []
  async function frame() {
    for (const visitor of visitors) await visitor.tick()
    await step()
  }
  const until = (read: () => unknown) => expect.poll(() => frame().then(read), { interval: 2, timeout: 60_000 })

  /** Runs frames until the promise settles. */
  async function awaited(promise) {
    let isSettled = false
    Promise.allSettled([promise]).then(() => {
      isSettled = true
    })
    await until(() => isSettled).toBe(true)
    return promise
  }

  async function visitor(options = {}) {
    const made = await visitorIn(options)
    visitors.push(made)
    // A loaded machine must not pass for a kernel that does not answer.
    const ask = (more = {}) => awaited(made.requestEntities({ scene: 'board', kernel, timeoutMs: 1e6, ...more }))
    const notes = (mirror) => [...mirror.getEntitiesWith(made.Note)].map(([, { text }]) => text).sort()
    const write = (mirror, entity, text) => mirror.getComponent(made.Note).createOrReplace(entity, { text })
    return { ...made, ask, notes, write }
  }
  return { frame, until, awaited, visitor }
}
