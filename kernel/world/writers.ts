// Who wrote into a store. A reader is not sent what it wrote itself.
export const WRITER_SCENE = 1
export const WRITER_KERNEL = 2
/** Each renderer connection has a number of its own, from this one up. */
export const FIRST_RENDERER_WRITER = 3

/** For values that the kernel makes itself, in which there is no fault to hear of. */
export const BY_KERNEL = { writer: WRITER_KERNEL, onFault(): void {} }
