// `scenelink/testing`: integration tests over several scenes, for any test runner.
export type { InlineScene } from '../kernel/loading/definition.js'
export type { SceneView } from '../renderer-stub/scene-view.js'
export { components } from '../scenes/components.js'
export type { PlayerScene } from './player-client.js'
export type { JoinOptions, TestPlayer } from './players.js'
export type { MirrorView, TestScene } from './test-scene.js'
export { createTestWorld, type TestWorld, type TestWorldOptions } from './test-world.js'
