import type { InlineScene, TestWorld, TestWorldOptions } from 'scenelink/testing'
import { onTestFinished } from 'vitest'
import { createWorld } from './cluster/trio.js'

const PRELUDE = `
import * as ecs from '@dcl/sdk/ecs'
import { engine, Schemas, Transform } from '@dcl/sdk/ecs'
import { actingPlayer, actionsFor, can, entityOf, kick, onInput, PlayerCamera, Presence, showTo } from 'scenelink/scene'
import { AvatarMotion, interpolate, mapEntities, requestEntities, shareEntities, watchScenes } from 'scenelink/scene'
`.replaceAll('\n', ';')

/** A scene from TypeScript text, with the usual imports in front. Any other component is `ecs.Name`. */
export function scene(name: string, source: string, more: Omit<InlineScene, 'name'> | object = {}): InlineScene {
  return { name, source: PRELUDE + source, ...more }
}

/** The options that choose each sandbox. */
export const IN = {
  process: { sandbox: 'process', trusted: false },
  wasm: { sandbox: 'wasm', trusted: false },
  trusted: { trusted: true },
} as const

/** A world that closes with its test. It has the default sandbox, unless SCENELINK_TEST_SANDBOX names another. */
export async function worldOf(scenes: TestWorldOptions['scenes'], options: TestWorldOptions = {}): Promise<TestWorld> {
  const world = await createWorld({ ...IN[process.env.SCENELINK_TEST_SANDBOX], scenes, ...options })
  onTestFinished(() => world.close())
  return world
}
