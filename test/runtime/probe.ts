import { IN, worldOf } from '../worlds.js'

/** For `describe.each`: whatever a scene can observe is the same in all. `chosen` has the options that choose it. */
export const SANDBOXES = Object.entries(IN).map(([sandbox, chosen]) => ({ sandbox, chosen }))

/** A bundle without an engine, which runs the code that it is given. `my.update` is called on each tick. */
export const PROBE = `
const my = {}
const seen = []
const system = (name) => require('~system/' + name)
const AsyncFunction = (async () => {}).constructor
exports.onUpdate = (dt) => my.update?.(dt)
exports.run = (code) => new AsyncFunction('my', 'seen', 'system', code)(my, seen, system)
`

export function steered(world, name = 'probe') {
  const scene = world.scene(name)
  const run = (code) => scene.call('run', code)
  return {
    world,
    scene,
    run,
    read: (expression) => run(`return ${expression}`),
    /** The message that the expression throws or rejects with, if that is an Error of the scene's own. */
    refusal: (expression) =>
      run(`try { await (${expression}) } catch (error) { return error instanceof Error && error.message }`),
  }
}

export async function probe(options, more = {}) {
  return steered(await worldOf([{ name: 'probe', bundle: PROBE, ...more }], options))
}
