import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import type { Page, PageRoute } from '../../platform/http/pages.js'

const read = (name: string): Promise<string> => readFile(new URL(`../../viewer/${name}`, import.meta.url), 'utf8')
const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

/** The script and the style are inline, so the page is one request, and the only one that has to carry the token. */
async function compose(scriptFile: string, styleFile: string): Promise<Page> {
  const [script, style] = await Promise.all([read(scriptFile), read(styleFile)])
  const policy = [
    "default-src 'none'",
    // The decoders of compressed models are WebAssembly, and one runs in a worker.
    `script-src ${hashOf(script)} 'wasm-unsafe-eval'`,
    'worker-src blob:',
    `style-src ${hashOf(style)}`,
    "connect-src 'self' data:",
    'img-src data: blob:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    'trusted-types lit-html default',
  ]
  const body = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>scenelink</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body><noscript>This page needs JavaScript.</noscript><script type="module">${script}</script></body>
</html>
`
  return { type: 'text/html; charset=utf-8', headers: { 'content-security-policy': policy.join('; ') }, body }
}

export const VIEWER_PAGE: PageRoute = { get: () => compose('main.js', 'style.css') }
export const PLAY_PAGE: PageRoute = { get: () => compose('play.js', 'play.css') }
