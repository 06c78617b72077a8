import { quat, type vec3 } from 'gl-matrix'
import { ecs } from '../../scenes/components.js'
import type { StubScene } from '../stub-scene.js'

/** A player's feet, in world metres, and the way that they face. */
export interface Stance {
  readonly position: vec3
  readonly rotation: quat
}

/** The players of the scene `avatars`, as the stub's other scenes need them. It reads them only when asked. */
export class Crowd {
  private scene: StubScene | undefined
  private layout = -1
  private count = 0
  private stances: Map<string, Stance> | undefined

  constructor(private readonly avatars: () => StubScene | undefined) {}

  /** Rises whenever a player has come, moved or gone. */
  get revision(): number {
    const scene = this.avatars()
    if (scene !== this.scene || (scene && scene.layout !== this.layout)) {
      this.scene = scene
      this.layout = scene?.layout ?? -1
      this.stances = undefined
      this.count++
    }
    return this.count
  }

  /** By wallet. */
  get players(): ReadonlyMap<string, Stance> {
    const isKnown = this.count === this.revision
    if (isKnown && this.stances) return this.stances
    this.stances = new Map()
    const entities = this.scene?.engine.getEntitiesWith(ecs.PlayerIdentityData, ecs.Transform) ?? []
    for (const [, { address }, { position, rotation }] of entities) {
      const turn = quat.normalize([], [rotation.x, rotation.y, rotation.z, rotation.w])
      this.stances.set(address, { position: [position.x, position.y, position.z], rotation: turn })
    }
    return this.stances
  }
}
