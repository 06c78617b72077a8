import { viewOf } from '../crdt/bytes.js'
import { decode } from '../crdt/codec.js'
import { TRANSFORM_ID } from '../crdt/transform.js'
import { builtInComponent } from '../scenes/components.js'

const TRANSFORM_FLOATS = 10

/** Why a value from outside must not reach a scene's engine, where one that does not decode loses the whole batch. */
export function valueError(componentId: number, value: Uint8Array): string | undefined {
  if (componentId === TRANSFORM_ID) {
    const view = viewOf(value)
    for (let index = 0; index < TRANSFORM_FLOATS; index++) {
      if (!Number.isFinite(view.getFloat32(index * 4, true))) return 'a Transform holds a number that is not finite'
    }
    return undefined
  }
  const component = builtInComponent(componentId)
  try {
    if (component) decode(component.schema, value)
    return undefined
  } catch {
    return `the value does not fit the schema of ${component?.componentName}`
  }
}

// Who wrote into a store. A reader is not sent what it wrote itself.
export const WRITER_SCENE = 1
export const WRITER_KERNEL = 2
/** Each renderer connection has a number of its own, from this one up. */
export const FIRST_RENDERER_WRITER = 3

/** For values that the kernel makes itself, in which there is no fault to hear of. */
export const BY_KERNEL = { writer: WRITER_KERNEL, onMessageError(): void {} }
