export interface Target {
  readonly scene: string
  readonly entity: number
}

/** What the stage marks and the inspector shows: an entity, a scene, or nothing. */
export type Selection = Partial<Target>

/** The built-in scene whose entities are the players. */
export const AVATARS = 'avatars'
