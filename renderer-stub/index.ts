// `scenelink/renderer`: a kernel's scenes for a renderer, in Node and in browsers.
export { components } from '../scenes/components.js'
export { type ConnectOptions, connectRenderer, type RendererConnection, type SceneUpdate } from './connection.js'
export type { ClickOptions } from './pointer.js'
export type { SceneDump, SceneView } from './scene-view.js'
export { createRendererStub, type RendererStub } from './stub.js'
