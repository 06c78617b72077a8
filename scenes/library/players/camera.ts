import { engine, type MapComponentDefinition, Schemas } from '@dcl/ecs'
import { definePlayerCamera, type PlayerCameraValue } from '../../contract/players.js'

/** On a player's entity in this scene: where that player's camera is. */
export const PlayerCamera: MapComponentDefinition<PlayerCameraValue> = definePlayerCamera(engine, Schemas)
