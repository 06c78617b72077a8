/** A scene could not be loaded. The message names the file or value and the fix, and is meant to be shown as it is. */
export class LoadError extends Error {
  override readonly name = 'LoadError'
}
