// npm run soak -- [[--whole] --minutes N | --limits [NAME...] | --kills [ROUNDS]]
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
  options: {
    minutes: { type: 'string', default: '20' },
    limits: { type: 'boolean' },
    kills: { type: 'boolean' },
    whole: { type: 'boolean' },
  },
  allowPositionals: true,
})
const minutes = Number(values.minutes)
const rounds = Number(positionals[0] ?? 200)
const isUsable = values.kills ? rounds >= 1 : values.limits || positionals.length === 0
if (!(minutes > 0 && minutes <= 1440 && isUsable)) {
  console.error('Give --minutes and a number above 0, up to 1440; --limits and any names of limits; or --kills.')
  process.exit(2)
}

/** Only one is loaded, so that the others are not in the heap that is measured. */
async function run(): Promise<string[]> {
  if (values.limits) return (await import('./limits/run.js')).tryLimits(positionals)
  if (values.kills) return (await import('./kills.js')).killRounds(rounds)
  giveUpAfter(minutes * 60_000 + OVERTIME_MS, () => 'The soak hangs.')
  if (values.whole) return (await import('./whole.js')).soakWhole(minutes)
  return (await import('./soak.js')).soak(minutes)
}

const failures = await run()
console.log(failures.length > 0 ? `\nFailed:\n${failures.slice(0, 20).join('\n')}` : '\nPassed.')
process.exitCode = failures.length > 0 ? 1 : 0
giveUpAfter(EXIT_MS, () => `Still open after closing: ${process.getActiveResourcesInfo().join(', ')}.`)
