// @module-tag slow
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { NOT_SIMULATED } from '../../renderer-stub/simulation/not-simulated.js'
import { worldOf } from '../worlds.js'
import { glbOf, stageWith, wavOf } from './media.js'

const [ERROR, LOADING, READY, PLAYING, PAUSED] = [1, 2, 3, 4, 7]

async function playing(components: object) {
  const door = await glbOf([{ name: 'door' }], { clips: { open: 1, idle: 2 } })
  const world = await worldOf([stageWith({ 'bell.wav': wavOf(2), 'noise.mp3': 'no sound', 'door.glb': door })])
  const stage = world.scene('stage')
  const entity = await stage.call('add', components)
  await world.step()
  return {
    world,
    stage,
    set: (changes: object) => stage.call('set', entity, changes),
    get: (name: string) => stage.call('get', entity, name),
    events: (name: string) => [...stage.get(entity, `core::${name}`)],
    /** How many ticks pass until the scene's own engine has a value that passes. */
    async ticksUntil(name: string, passes: (value) => boolean) {
      const start = world.now()
      await world.until(async () => passes(await stage.call('get', entity, name)), { maxTicks: 200 })
      return Math.round((world.now() - start) * 0.03)
    },
  }
}

const states = (events) => events.map(({ state }) => state)
const about = (ticks: number) => expect.toSatisfy((it) => Math.abs(it - ticks) <= 2)

describe('a sound', () => {
  const bell = (fields = {}) => ({ AudioSource: { audioClipUrl: 'bell.wav', playing: true, ...fields } })

  test.each([
    [{}, 60],
    [{ pitch: 2 }, 30],
    [{ currentTime: 1.5 }, 15],
  ])('with %j plays for %i ticks, and can be played again', async (fields, ticks) => {
    const { set, events, ticksUntil } = await playing(bell(fields))

    expect(await ticksUntil('AudioSource', (it) => !it.playing)).toEqual(about(ticks))
    await set(bell(fields))
    expect(await ticksUntil('AudioSource', (it) => !it.playing)).toEqual(about(ticks))

    expect(states(events('AudioEvent'))).toEqual([LOADING, READY, PLAYING, READY, PLAYING, READY])
  })

  test('goes on through a change of volume', async () => {
    const { world, set, ticksUntil } = await playing(bell())
    await world.step(30)

    await set(bell({ volume: 0.5 }))

    expect(await ticksUntil('AudioSource', (it) => !it.playing)).toEqual(about(30))
  })

  test.each([
    [{ loop: true }, [LOADING, READY, PLAYING]],
    [{ pitch: 0 }, [LOADING, READY, PLAYING]],
    [{ playing: false }, [LOADING, READY]],
    [{ audioClipUrl: 'none.wav' }, [LOADING, ERROR]],
    [{ audioClipUrl: 'noise.mp3' }, [LOADING, ERROR]],
  ])('with %j has the states %j, and lets a test settle', async (fields, expected) => {
    const { world, events } = await playing(bell(fields))

    await world.settle()
    await world.step(70)

    expect(states(events('AudioEvent'))).toEqual(expected)
  })
})

describe('a video', () => {
  test('reports its length and position, pauses, seeks and ends', async () => {
    const { world, set, events } = await playing({ VideoPlayer: { src: 'bell.wav' } })
    await world.step(35)
    await set({ VideoPlayer: { src: 'bell.wav', playing: false } })
    await world.step(40)
    await set({ VideoPlayer: { src: 'bell.wav', position: 1.5, playbackRate: 0.5 } })
    await world.step(40)

    const timeline = events('VideoEvent').map(({ state, currentOffset }) => [state, +currentOffset.toFixed(1)])
    expect(timeline).toEqual([
      [LOADING, 0],
      [READY, 0],
      [PLAYING, 0],
      [PLAYING, 1],
      [PAUSED, 1.2],
      [PLAYING, 1.5],
      [PAUSED, 2],
    ])
    expect(events('VideoEvent').at(-1).videoLength).toBe(2)
  })

  test('from an address is endless, with one warning', async () => {
    const url = 'https://example.org/live.m3u8'
    const { world, stage, events } = await playing({ VideoPlayer: { src: url }, AudioStream: { url, playing: true } })

    await world.settle()

    expect([events('VideoEvent').at(-1).state, events('AudioEvent').at(-1).state]).toEqual([PLAYING, PLAYING])
    expect(stage.logs).toEqual([NOT_SIMULATED.streams])
  })
})

describe('an animation', () => {
  const door = (...states) => ({ GltfContainer: { src: 'door.glb' }, Animator: { states } })
  const open = (fields = {}) => ({ clip: 'open', playing: true, loop: false, ...fields })
  const hasEnded = ({ states }) => !states[0].playing

  test.each([
    [1, 30],
    [2, 15],
    [-0.5, 60],
  ])('at the speed %d ends after %i ticks, beside one that loops', async (speed, ticks) => {
    const { get, ticksUntil } = await playing(door(open({ speed }), { clip: 'idle', playing: true }))

    expect(await ticksUntil('Animator', hasEnded)).toEqual(about(ticks))
    expect((await get('Animator')).states[1].playing).toBe(true)
  })

  test.each([
    [false, 10],
    [true, 30],
  ])('that is stopped and played with shouldReset %s has %i ticks left', async (shouldReset, ticks) => {
    const { world, set, ticksUntil } = await playing(door(open()))
    await world.step(20)
    await set(door(open({ playing: false })))
    await world.step(40)

    await set(door(open({ shouldReset })))

    expect(await ticksUntil('Animator', hasEnded)).toEqual(about(ticks))
  })

  test('that the model lacks is a warning', async () => {
    const { stage } = await playing(door(open({ clip: 'Open' })))

    expect(stage.logs).toEqual(['The model "door.glb" has no animation "Open".'])
  })
})

describe('what is not simulated', () => {
  const PointerEvents = { pointerEvents: [{ eventType: 4, interactionType: 1 }] }
  const Raycast = { maxDistance: 1, queryType: 0 }

  test.each([
    ['proximity', { PointerEvents }],
    ['forces', { PhysicsCombinedForce: { vector: { x: 1, y: 0, z: 0 } } }],
    ['audioAnalysis', { AudioAnalysis: { mode: 0 } }],
    ['animatedColliders', { GltfContainer: { src: 'door.glb', visibleMeshesCollisionMask: 1 }, Raycast }],
  ])('warns once: %s', async (name, components) => {
    const { world, stage } = await playing(components)

    await stage.call('add', components)
    await world.settle()

    expect(stage.logs).toEqual([NOT_SIMULATED[name]])
  })

  test('is listed in the manual', () => {
    const manual = readFileSync('docs/renderer-stub.md', 'utf8').replace(/\s+/g, ' ')
    const [, list] = /told so once: (.*?) Nor/.exec(manual)

    expect(list).toBe(
      Object.values(NOT_SIMULATED)
        .map((text) => `- ${text}`)
        .join(' '),
    )
  })
})
