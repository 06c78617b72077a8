// Compiles every ```ts and ```tsx block of the manual against the built package. A block that starts with
// `// some/path.ts` has that name, so that others on its page can import it. One fenced as ```ts fragment is left out.
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { transformSync } from 'esbuild'

const CONFIG = {
  extends: '../../scenes/examples/tsconfig.json',
  compilerOptions: { target: 'ES2022', lib: ['ES2023', 'DOM'], types: ['node'], moduleDetection: 'force' },
  include: ['.'],
}

const pages = ['README.md', ...readdirSync('docs').map((name) => join('docs', name))].filter((it) => it.endsWith('.md'))
// Inside the checkout, where `scenelink` resolves to this package.
const folder = mkdtempSync('.ci/snippets-')
const scenes = []
let count = 0
for (const page of pages) {
  const text = readFileSync(page, 'utf8')
  for (const { 1: language, 2: code, index } of text.matchAll(/^```(tsx?)\n(.*?)^```/gms)) {
    const line = text.slice(0, index).split('\n').length
    const file = join(folder, basename(page), /^\/\/ (\S+\.tsx?)\b/.exec(code)?.[1] ?? `${line}.${language}`)
    mkdirSync(dirname(file), { recursive: true })
    // Blank lines in front give a fault the page's own line number.
    writeFileSync(file, '\n'.repeat(line) + code, { flag: 'wx' })
    if (/^import .* from 'scenelink\/scene'/m.test(code)) scenes.push([page, language, '\n'.repeat(line) + code])
    count++
  }
}
writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(CONFIG))
const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', folder], { stdio: 'inherit' })
rmSync(folder, { recursive: true })
// The type checker takes a top-level await, which no scene may have.
for (const [sourcefile, loader, code] of scenes) transformSync(code, { sourcefile, loader, target: 'es2020' })
console.log(`Compiled ${count} snippets of ${pages.length} pages.`)
process.exitCode = status ?? 1
