import { engine, Schemas } from '@dcl/ecs'
import { type AvatarMotionComponent, defineAvatarMotion } from '../contract/motion.js'

/** Velocity, animation state and a count of teleports, on each player of the scene `avatars`. */
export const AvatarMotion: AvatarMotionComponent = /* @__PURE__ */ defineAvatarMotion(engine, Schemas)
