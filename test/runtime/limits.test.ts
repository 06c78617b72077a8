import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { createKernel } from 'scenelink'
import { expect, test } from 'vitest'
import { LIMITS } from '../../kernel/limits.js'

const PAGE = fileURLToPath(new URL('../../docs/limits.md', import.meta.url))
const HEAD = ['Limit', 'Default', 'Bounds', 'Past it']

function amount(name, value) {
  if (name.endsWith('Ms')) return `${value / 1000} s`
  if (name.endsWith('Bytes') && value % 2 ** 20 === 0) return `${value / 2 ** 20} MiB`
  if (name.endsWith('Bytes') && value % 2 ** 10 === 0) return `${value / 2 ** 10} KiB`
  return value.toLocaleString('en')
}

/** Aligned as the formatter leaves it. */
function table(rows) {
  const widths = HEAD.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column].length)))
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |\n`
  return [HEAD, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('')
}

test('the manual has the table of limits (to rewrite it: npx vitest run test/runtime/limits -u)', async () => {
  const rows = Object.entries(LIMITS).map(([name, [value, ...words]]) => [`\`${name}\``, amount(name, value), ...words])
  const [text] = readFileSync(PAGE, 'utf8').split(/^\| Limit /m)
  await expect(text + table(rows)).toMatchFileSnapshot(PAGE)
})

test.each([
  [{ tickms: 5 }, 'There is no limit "tickms". The limits are scenes, '],
  [{ tickMs: 0 }, 'The limit "tickMs" must be a whole number from 1 to'],
  [{ tickMs: '5' }, 'The limit "tickMs" must be a whole number'],
  [{ memoryBytes: 256 }, 'from 16777216 to 2147483648, not 256'],
  [{ entities: 70_000 }, 'from 1 to 65536, not 70000'],
])('the limits %j are refused', (limits, message) => expect(() => createKernel({ limits })).toThrow(message))
