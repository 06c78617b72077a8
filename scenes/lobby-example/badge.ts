import { engine, Schemas } from '@dcl/sdk/ecs'

/** The hooks write this and the lounge reads it. It is what everybody may know of an entitlement. */
export const Badge = engine.defineComponent('demo::Badge', { title: Schemas.String })
