import { engine, Schemas } from '@dcl/sdk/ecs'

/** The public part of a player's entitlement. The hook `seedPlayer` writes it, and the lounge scene reads it. */
export const Badge = engine.defineComponent('demo::Badge', { title: Schemas.String })
