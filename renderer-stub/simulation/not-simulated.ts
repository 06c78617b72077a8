import type { Component } from '../../crdt/mirror/types.js'
import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'

/** What explorers do and the stub does not. A scene that uses one is told once, and the manual lists them all. */
export const NOT_SIMULATED = {
  animatedColliders:
    'Colliders do not follow the animations of their model. Move their entity where a ray or an area must notice.',
  proximity: "Nearness to an entity is noticed only by explorers. In a test, click with the gesture 'near' or 'away'.",
  forces: 'Forces and impulses move a player only in an explorer. In a test, move the player.',
  audioAnalysis: 'AudioAnalysis gets no values, since no sound is decoded. Have the scene work without them.',
  streams: 'Sound and video from an address are not fetched, and count as endless. Use a file where the end matters.',
} as const

/** The value of `InteractionType`. */
const PROXIMITY = 1

interface Sign {
  readonly component: Component
  readonly warning: string
  isIn?(scene: StubScene, entity: number): boolean
}

const SIGNS: readonly Sign[] = [
  { component: ecs.PhysicsCombinedForce, warning: NOT_SIMULATED.forces },
  { component: ecs.PhysicsCombinedImpulse, warning: NOT_SIMULATED.forces },
  { component: ecs.AudioAnalysis, warning: NOT_SIMULATED.audioAnalysis },
  {
    component: ecs.PointerEvents,
    warning: NOT_SIMULATED.proximity,
    isIn: (scene, entity) =>
      !!scene.read(entity, ecs.PointerEvents)?.pointerEvents.some((it) => it.interactionType === PROXIMITY),
  },
]

export function warnOfUnsimulated(scene: StubScene, news: News): void {
  for (const { component, warning, isIn } of SIGNS) {
    for (const entity of news.get(component.componentId) ?? [])
      if (isIn?.(scene, entity) ?? scene.read(entity, component)) scene.warn(warning)
  }
}
