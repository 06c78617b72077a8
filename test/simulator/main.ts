// npm run simulate -- [--from SEED] [--count N]
import { parseArgs } from 'node:util'
import { simulate } from './simulate.js'

const { values } = parseArgs({
  options: { from: { type: 'string', default: '1' }, count: { type: 'string', default: '10000' } },
})
const from = Number(values.from)
const count = Number(values.count)
if (!Number.isInteger(from) || !Number.isInteger(count) || count < 1) {
  console.error('--from and --count take whole numbers.')
  process.exit(2)
}

let failed = 0
for (let done = 1; done <= count; done++) {
  await simulate(from + done - 1).catch((error) => {
    failed++
    console.error(count === 1 ? error : error.message.split('\n')[0])
  })
  if (done % 500 === 0 && done < count) console.log(`${done} seeds run, ${failed} failed`)
}
console.log(`${count - failed} passed, ${failed} failed`)
process.exitCode = failed > 0 ? 1 : 0
