// `scenelink/renderer`: a kernel's scenes for a renderer or a player, in Node and in browsers.
export { components } from '../scenes/components.js'
export type { PresenceValue } from '../scenes/contract/players.js'
export type { SceneInfo } from '../scenes/contract/scene-info.js'
export {
  type CallLink,
  type CallState,
  type ChatLine,
  REACTIONS,
  type Signal,
  type TalkMember,
} from '../scenes/contract/talk.js'
export { type ConnectOptions, connectRenderer, type RendererConnection } from './connection.js'
export { connectAsPlayer, type PlayerAction, type PlayerConnection, type PlayerOptions } from './player-connection.js'
export { PlayerError } from './player-line.js'
export type { PlayerTalk } from './player-talk.js'
export type { SceneUpdate } from './pulls.js'
export type { SceneDump, SceneView } from './scene-view.js'
export type { Viewpoint } from './simulation/camera.js'
export type { ClickOptions } from './simulation/pointer.js'
export { createRendererStub, type RendererStub, type SceneChange, type StubOptions, type TypeOptions } from './stub.js'
