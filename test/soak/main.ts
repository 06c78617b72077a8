// npm run soak -- [--minutes N | --limits [NAME...]]
import { parseArgs } from 'node:util'

/** Once all is closed, the process has this long to end by itself. */
const EXIT_MS = 10_000
/** Past its minutes, a run has this long to finish its round. */
const OVERTIME_MS = 300_000

function giveUpAfter(ms: number, reason: () => string): void {
  setTimeout(() => {
    console.error(reason())
    process.exit(1)
  }, ms).unref()
}

const { values, positionals } = parseArgs({
  options: { minutes: { type: 'string', default: '20' }, limits: { type: 'boolean' } },
  allowPositionals: true,
})
const minutes = Number(values.minutes)
if (!(minutes > 0 && minutes <= 1440) || (positionals.length > 0 && !values.limits)) {
  console.error('Give --minutes and a number above 0, up to 1440, or --limits and any names of limits.')
  process.exit(2)
}

if (!values.limits) giveUpAfter(minutes * 60_000 + OVERTIME_MS, () => 'The soak hangs.')
// Only one is loaded, so that the other is not in the heap that is measured.
const failures = values.limits
  ? await (await import('./limits/run.js')).tryLimits(positionals)
  : await (await import('./soak.js')).soak(minutes)
console.log(failures.length > 0 ? `\nFailed:\n${failures.slice(0, 20).join('\n')}` : '\nPassed.')
process.exitCode = failures.length > 0 ? 1 : 0
giveUpAfter(EXIT_MS, () => `Still open after closing: ${process.getActiveResourcesInfo().join(', ')}.`)
