import { writeFileSync } from 'node:fs'
import { availableParallelism, cpus, loadavg } from 'node:os'
import { Argument, Command } from 'commander'
import { plotOf } from './plot.js'
import { type Section, type Suite, textOf } from './report.js'

const SUITES: Record<string, () => Promise<{ suite: Suite }>> = {
  replication: () => import('./replication/suite.js'),
  players: () => import('./players/suite.js'),
  city: () => import('./city/suite.js'),
  tweens: () => import('./tweens/suite.js'),
  scale: () => import('./replication/scale-suite.js'),
  sandbox: () => import('./sandbox/suite.js'),
  storage: () => import('./storage/suite.js'),
  copies: () => import('./copies/suite.js'),
  rays: () => import('./rays/suite.js'),
  pulse: () => import('./pulse/suite.js'),
  'end-to-end': () => import('./end-to-end/suite.js'),
  nats: () => import('./nats/suite.js'),
  metrics: () => import('./metrics/suite.js'),
}

const program = new Command('npm run bench --')
  .description('Measures the built package beside its peers. Figures are medians, with their quartiles.')
  .addArgument(new Argument('[SUITE...]', 'default: all').choices(Object.keys(SUITES)))
  .option('--json', 'print one JSON document at the end')
  .option('--plot <FILE>', 'draw the figures that are in µs as an SVG')
  .option('--cases <NAMES>', 'some cases of one suite, as docs/speed.md names them')
  .option('--server <URL>', 'pulse: load this running server and then ours, such as udp://127.0.0.1:7777')
  .option('--pid <ID>', "pulse: that server's process, whose CPU and memory are read")
  .option('--metrics <URL>', "pulse: that server's /metrics, for the inputs that it has read")
  .parse()

const options = program.opts()
const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version, load: loadavg()[0] }
const sections: Section[] = []
if (!options.json) console.log(`${machine.cores} × ${machine.cpu}, Node ${machine.node}, load ${machine.load}`)

for (const [name, load] of Object.entries(SUITES)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue
  for await (const section of (await load()).suite(options)) {
    sections.push(section)
    if (!options.json) console.log(`\n${textOf(section)}`)
  }
}
if (options.json) console.log(JSON.stringify({ machine, sections }, null, 2))
if (options.plot) writeFileSync(options.plot, plotOf(sections))
