import { engine, Schemas } from '@dcl/sdk/ecs'

/** Both the gate and the lever import this, so that they agree on its schema. */
export const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean })
