// npm run simulate -- [--sharing] [--players] [--text] [--from SEED] [--count N]
import { parseArgs } from 'node:util'
import { SCENARIOS, simulate } from './simulate.js'

const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '10000' },
    sharing: { type: 'boolean' },
    players: { type: 'boolean' },
    text: { type: 'boolean' },
  },
})
const from = Number(values.from)
const count = Number(values.count)
if (!Number.isInteger(from) || !Number.isInteger(count) || count < 1) {
  console.error('--from and --count take whole numbers.')
  process.exit(2)
}

const named = Object.keys(SCENARIOS).filter((scenario) => values[scenario])

for (const scenario of named.length > 0 ? named : Object.keys(SCENARIOS)) {
  let failed = 0
  for (let done = 1; done <= count; done++) {
    await simulate(scenario, from + done - 1).catch((error) => {
      failed++
      console.error(count === 1 ? error : error.message.split('\n')[0])
    })
    if (done % 500 === 0 && done < count) console.log(`${scenario}: ${done} seeds run, ${failed} failed`)
  }
  console.log(`${scenario}: ${count - failed} passed, ${failed} failed`)
  if (failed > 0) process.exitCode = 1
}
