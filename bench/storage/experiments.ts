import assert from 'node:assert/strict'
import { mkdtemp, rm, stat } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createVirtualClock } from 'scenelink/pulse'
import { openKernel } from '../../dist/kernel/kernel.js'
import { cpuOf, type Experiment } from '../trials.js'

const MOVING = 1000
const TICKS_A_SECOND = 30
/** Five seconds, which is five saves: one snapshot and the changes until the next. */
const TICKS = 5 * TICKS_A_SECOND

const source = `
import { Billboard, engine, Material, MeshRenderer, Name, TextShape, Transform, VisibilityComponent } from '@dcl/sdk/ecs'
import { keepEntities } from 'scenelink/scene'
let all = []
export async function make(count, isKept) {
  const kept = isKept && (await keepEntities({ components: [Transform] }))
  all = Array.from({ length: count }, () => (kept ? kept.add() : engine.addEntity()))
  for (const entity of all) Transform.create(entity)
  if (kept) await kept.saved()
}
export function furnish() {
  for (const entity of all) {
    for (const component of [Billboard, Material, MeshRenderer, Name, VisibilityComponent]) component.create(entity)
    TextShape.create(entity, { text: 'crate' })
  }
}
export const move = () => engine.addSystem(() => { for (const entity of all) Transform.getMutable(entity).position.x++ })
export const restore = async () => (await keepEntities({ components: [Transform] })).saved()
export const positions = () => [...engine.getEntitiesWith(Transform)].flatMap(([entity, { position }]) => entity < 512 ? [] : position.x)`

interface Stage {
  data: string
  step(ticks: number): Promise<void>
  call(name: string, ...args: unknown[]): Promise<unknown>
  reload(): Promise<unknown>
  close(): Promise<void>
}

/** A kernel in its default sandbox, with a data folder and one scene that has made its entities. */
async function stageOf(count: number, isKept: boolean, tickRate = TICKS_A_SECOND): Promise<Stage> {
  const data = await mkdtemp(join(tmpdir(), 'scenelink-bench-'))
  const { kernel, world } = openKernel({ clock: createVirtualClock(), data })
  await kernel.load({ name: 'movers', source, scenelink: { tickRate } })

  async function call(name: string, ...args: unknown[]): Promise<unknown> {
    const { returned } = await world.sceneNamed('movers').call(name, args)
    let isSettled = false
    returned.finally(() => (isSettled = true)).catch(() => {})
    while (!isSettled) await kernel.step()
    return returned
  }

  await call('make', count, isKept)
  return {
    data,
    call,
    step: (ticks) => kernel.step(ticks),
    reload: () => kernel.reload('movers'),
    close: () => kernel.close().then(() => rm(data, { recursive: true })),
  }
}

/** Throws unless a new run of the scene gets all its entities back, each moved equally and at least this far. */
async function checkRestored({ reload, call }: Stage, count: number, least: number): Promise<void> {
  await reload()
  await call('restore')
  const positions = (await call('positions')) as number[]
  assert.deepEqual([positions.length, new Set(positions).size], [count, 1])
  assert.ok((positions[0] as number) >= least)
}

/** Bare entities have a Transform alone. The others have six more components, as what a player sees has. */
export async function moving(isKept: boolean, isBare: boolean): Promise<Experiment> {
  const stage = await stageOf(MOVING, isKept)
  if (!isBare) await stage.call('furnish')
  await stage.call('move')
  await stage.step(2 * TICKS)
  return {
    sample: () => cpuOf(() => stage.step(TICKS), TICKS),
    async finish() {
      if (isKept) await checkRestored(stage, MOVING, 3 * TICKS)
      await stage.close()
    },
  }
}

/** The scene ticks once a second, which makes the same saves as 30 times a second. */
export async function diskByMinute(minutes: number): Promise<number[]> {
  const stage = await stageOf(MOVING, true, 1)
  await stage.call('move')
  const sizes: number[] = []
  for (let minute = 0; minute < minutes; minute++) {
    await stage.step(60 * TICKS_A_SECOND)
    sizes.push((await stat(join(stage.data, 'data.mdb'))).size)
  }
  await checkRestored(stage, MOVING, 59 * minutes)
  await stage.close()
  return sizes
}

export async function restoring(count: number): Promise<Experiment> {
  const stage = await stageOf(count, true)
  return {
    async sample() {
      await stage.reload()
      await stage.step(1)
      return (await cpuOf(() => stage.call('restore'))) / 1000
    },
    finish: () => checkRestored(stage, count, 0).then(stage.close),
  }
}
