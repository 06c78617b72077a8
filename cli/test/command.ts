import { mkdir, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { Command, Option } from 'commander'
import { SANDBOXES } from '../../kernel/runtime/sandbox/sandbox.js'
import { collectHost, parseLimit, type RunOptions, signingKeyOption, wholeUpTo } from '../options/run-options.js'
import { complain } from '../terminal.js'
import { countOf, junitReport, textReport } from './reports.js'
import { runTests } from './run-tests.js'

interface TestOptions extends Pick<RunOptions, 'sandbox' | 'trusted' | 'allowHost' | 'signingKey' | 'seed' | 'limit'> {
  junit?: string
  timeout: number
}

const TIMEOUT_SECONDS = 60
const SECONDS_A_DAY = 86_400
const NO_TESTS =
  'There is no test. Write one with test() of @dcl/sdk/testing. A build with --production leaves the tests out.'

async function writeReport(file: string, xml: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, xml)
  } catch (error) {
    throw new Error(`The report cannot be written to ${file} (${(error as NodeJS.ErrnoException).code}).`)
  }
}

async function test(folders: string[], { junit, timeout, allowHost, limit, ...rest }: TestOptions): Promise<void> {
  const suites = await runTests(folders, { ...rest, allowedHosts: allowHost, limits: limit }, timeout)
  const all = suites.flatMap(({ tests }) => tests)
  process.stdout.write(textReport(suites))
  if (all.length === 0) complain(NO_TESTS)
  if (all.length === 0 || countOf(all, 'passed') < all.length) process.exitCode = 1
  if (junit !== undefined) await writeReport(junit, junitReport(suites))
}

export function testCommand(): Command {
  return new Command('test')
    .description("run scenes' own @dcl/sdk/testing tests, in one world on a virtual clock")
    .argument('<DIR...>', 'folders with a scene.json')
    .option('--junit <FILE>', 'also write the results as JUnit XML')
    .option('--timeout <SECONDS>', "for each test, by the scene's clock", wholeUpTo(SECONDS_A_DAY), TIMEOUT_SECONDS)
    .addOption(new Option('--sandbox <KIND>', 'as for run').choices(SANDBOXES))
    .option('--trusted', "run the scenes in the kernel's own process: no security boundary")
    .option('--allow-host <HOST>', 'let fetch and WebSocket reach this host; can be repeated', collectHost)
    .addOption(signingKeyOption())
    .option('--seed <N>', 'seed Math.random (default: 1)', wholeUpTo(2 ** 32 - 1))
    .option('--limit <NAME=N>', 'change a limit, such as tickMs=5000; can be repeated', parseLimit)
    .action(test)
}
