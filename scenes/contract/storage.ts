// What the kernel and a scene's library agree on about stored data.

/** The component that marks a kept entity. Its one field, `key`, is JSON text, or empty for an entity without a key. */
export const KEPT_NAME = 'scenelink::Kept'

/** Kept entities have numbers from this one up, so that they stay clear of those that `addEntity` counts up from 512. */
export const FIRST_KEPT_NUMBER = 8192

/** In UTF-16 code units. The engines' own keys allow little more. */
export const LONGEST_KEY = 512

export const LONGEST_LIST = 1000

/** The code of the reply to a write whose value has changed since it was read. */
export const CHANGED = 'changed'
