// Component definitions for code outside any scene: the kernel, renderers and tests. Node cannot load the ES modules
// of `@dcl/ecs`, so these come from its CommonJS build, which must never reach a scene's bundle.

import type { IEngine, Schemas } from '@dcl/ecs'
import { componentNumberFromName } from '@dcl/ecs/dist-cjs/components/component-number.js'
import * as ecs from '@dcl/ecs/dist-cjs/index.js'
import type { Component } from '../crdt/mirror/types.js'
import type { ComponentSchema } from '../proto/generated/scenelink/scene_communication.js'
import { LAST_CORE_COMPONENT } from './contract/link.js'
import { type AvatarMotionComponent, defineAvatarMotion } from './contract/motion.js'
import { defineAudience, definePlayerCamera, definePresence } from './contract/players.js'

export { componentNumberFromName as componentIdOf, ecs }

export const AvatarMotion: AvatarMotionComponent = defineAvatarMotion(ecs.engine, ecs.Schemas)
// The typings of the CommonJS build declare their own enums, and so do not match the others, although the code is the same.
const engine = ecs.engine as unknown as IEngine
const schemas = ecs.Schemas as unknown as typeof Schemas
export const Presence: ReturnType<typeof definePresence> = definePresence(engine)
export const PlayerCamera: ReturnType<typeof definePlayerCamera> = definePlayerCamera(engine, schemas)
export const Audience: ReturnType<typeof defineAudience> = defineAudience(engine, schemas)

type Ecs = typeof ecs
type CoreComponents = { [Name in keyof Ecs as Ecs[Name] extends Component ? Name : never]: Ecs[Name] }

/** The SDK's component definitions, `AvatarMotion` and `Presence`, for naming and decoding components outside a scene. */
export const components = {
  ...Object.fromEntries(Object.entries(ecs).filter(([, it]) => (it as Partial<Component> | undefined)?.componentId)),
  AvatarMotion,
  Presence,
} as CoreComponents & { AvatarMotion: AvatarMotionComponent; Presence: typeof Presence }

const builtIn = new Map<number, Component>([...ecs.engine.componentsIter()].map((it) => [it.componentId, it]))

/** The definition of a core component, or of another component that the SDK or scenelink defines. */
export function builtInComponent(componentId: number): Component | undefined {
  return builtIn.get(componentId)
}

/** Builds a custom component's definition from its scene's JSON schema. Undefined for a hand-written serializer. */
export function describedComponent({
  componentId,
  name,
  growOnly,
  jsonSchema,
}: ComponentSchema): Component | undefined {
  try {
    const schema = ecs.Schemas.fromJson(JSON.parse(jsonSchema))
    return { componentId, componentName: name, componentType: Number(growOnly), schema }
  } catch {
    return undefined
  }
}

/** Every id that a core component may have. */
export const CORE_IDS: readonly number[] = Array.from({ length: LAST_CORE_COMPONENT }, (_, index) => index + 1)
