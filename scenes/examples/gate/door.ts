import { engine, Schemas } from '@dcl/sdk/ecs'

/** The scenes "gate" and "lever" both import this component, so that they agree on its schema. */
export const Door = engine.defineComponent('demo::Door', { open: Schemas.Boolean })
