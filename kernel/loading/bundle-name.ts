/** The name under which a scene's code shows in stack traces, before they are mapped to its sources. */
export const BUNDLE_NAME = 'scene.bundle.js'
