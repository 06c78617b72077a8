// When a scene and a tween write one Transform at the same moment, each keeps its own fields.
import type { PBTween } from '@dcl/ecs'

type Field = 'position' | 'rotation' | 'scale'

/** A continuous tween claims no field, since it goes on from whatever the scene sets. */
function fieldsOf(mode: PBTween['mode']): Field[] {
  switch (mode?.$case) {
    case 'move':
      return mode.move.faceDirection ? ['position', 'rotation'] : ['position']
    case 'rotate':
      return ['rotation']
    case 'scale':
      return ['scale']
    case 'moveRotateScale': {
      const ends = mode.moveRotateScale
      return (['position', 'rotation', 'scale'] as const).filter((it) => ends[`${it}Start`] || ends[`${it}End`])
    }
    default:
      return []
  }
}

/** The scene's Transform, with the fields that a tween of this mode animates taken from the tween's `step`. */
export function withTweenedFields<T extends Record<Field, unknown>>(own: T, step: T, mode: PBTween['mode']): T {
  return { ...own, ...Object.fromEntries(fieldsOf(mode).map((field) => [field, step[field]])) }
}
