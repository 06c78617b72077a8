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

/** A world that closes with its test. Scenes run in V8, which is quicker, unless SCENELINK_TEST_SANDBOX is set. */
export async function worldOf(scenes: TestWorldOptions['scenes'], options: TestWorldOptions = {}): Promise<TestWorld> {
  const world = await createWorld({ trusted: !process.env.SCENELINK_TEST_SANDBOX, scenes, ...options })
  onTestFinished(() => world.close())
  return world
}
