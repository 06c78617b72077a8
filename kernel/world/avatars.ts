import { LAST_NUMBER } from '../../crdt/entity.js'
import { Clause } from '../../proto/generated/scenelink/scene_communication.js'
import { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { type AvatarScene, FIRST_PLAYER_NUMBER } from '../../scenes/avatars/avatar-scene.js'
import { LAST_CORE_COMPONENT } from '../../scenes/contract/link.js'
import { schemaOf } from '../../scenes/contract/options.js'
import { AVATARS } from '../../scenes/contract/scene-info.js'
import type { TickOutput } from '../runtime/runner.js'
import { Scene, type SceneContext } from './scene.js'

/** Hosts the built-in scene that holds the players as an ordinary `Scene`, with one share that any scene may read. */
export function hostAvatars(context: SceneContext, id: number, avatars: AvatarScene): Scene {
  const info = SceneInfo.fromPartial({ id, name: AVATARS, origin: {}, loaded: true })
  const componentIds = avatars.components.map(({ componentId }) => componentId)
  const offer = Clause.fromPartial({ entityFrom: FIRST_PLAYER_NUMBER, entityTo: LAST_NUMBER, componentIds })
  const scene = new Scene(context, info, [{ offer, scenes: undefined }])
  for (const component of avatars.components) {
    if (component.componentId > LAST_CORE_COMPONENT)
      scene.owner.shares.schemas.set(component.componentId, schemaOf(component))
  }

  void scene.start({
    start: async () => ({ pushed: [] }),
    async tick() {
      const startedAt = performance.now()
      const output: TickOutput = avatars.tick()
      output.busyMs = performance.now() - startedAt
      return output
    },
    call: async (callId) => ({
      pushed: [],
      returns: [{ id: callId, error: 'The avatar scene exports no functions.' }],
    }),
    close: () => avatars.close(),
  })
  context.broker.join(scene.connection)
  return scene
}
