import { engine, Schemas } from '@dcl/sdk/ecs'

/** Both scenes import this, so that they agree on its schema. */
export const Power = engine.defineComponent('starter::Power', { on: Schemas.Boolean })
