import type { TransformFailure } from 'esbuild'
import { BUNDLE_NAME } from '../loading/bundle-name.js'

/** V8 does not tell where in a bundle a syntax error is, so esbuild is asked. Any other error is returned as it is. */
export async function withPlace(error: unknown, source: string): Promise<unknown> {
  const { name, message, stack } = Object(error)
  if (name !== 'SyntaxError' || String(stack).includes(`at ${BUNDLE_NAME}`)) return error
  const { transform } = await import('esbuild')
  const failure: TransformFailure | undefined = await transform(source).then(
    () => undefined,
    (it) => it,
  )
  const place = failure?.errors?.[0]?.location
  return place ? { name, message, stack: `    at ${BUNDLE_NAME}:${place.line}:${place.column + 1}` } : error
}
