// `scenelink/renderer`: a kernel's scenes for a renderer, in Node and in browsers.
export { components } from '../scenes/components.js'
export type { SceneInfo } from '../scenes/contract/scene-info.js'
export { type ConnectOptions, connectRenderer, type RendererConnection, type SceneUpdate } from './connection.js'
export type { SceneDump, SceneView } from './scene-view.js'
export type { Viewpoint } from './simulation/camera.js'
export type { ClickOptions } from './simulation/pointer.js'
export { createRendererStub, type RendererStub, type SceneChange, type StubOptions } from './stub.js'
