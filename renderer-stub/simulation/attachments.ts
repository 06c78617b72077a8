import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'
import { anchorOffset } from './geometry/anchor-points.js'
import { fromQuat, fromVec, putTransform, toQuat } from './geometry/space.js'

const { AvatarAttach, Transform } = ecs

/** As explorers do, gives an entity with `AvatarAttach` the Transform of its anchor point, relative to the avatar. */
export function placeAttachments(scene: StubScene, news: News): void {
  if (!scene.uses(AvatarAttach)) return
  for (const { componentId } of [AvatarAttach, Transform]) {
    for (const entity of news.get(componentId) ?? []) {
      const attachment = scene.read(entity, AvatarAttach)
      if (!attachment) continue
      const own = scene.read(entity, Transform) ?? Transform.schema.create()
      const position = fromVec([...anchorOffset(attachment.anchorPointId)])
      putTransform(scene, entity, { ...own, position, rotation: fromQuat(toQuat()) })
    }
  }
}
