#!/usr/bin/env node
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { botsCommand } from './bots.js'
import { dataCommand } from './data.js'
import { exportCommand } from './export.js'
import { initCommand } from './init.js'
import { pulseCommand } from './pulse.js'
import { runCommand } from './run.js'
import { scenesCommand } from './scenes.js'
import { complain } from './terminal.js'
import { testCommand } from './test/command.js'

const USAGE_EXIT_CODE = 2
const { version, description } = createRequire(import.meta.url)('../../package.json')

// With nobody to read it, a complaint is lost, and that is no reason to end.
process.stderr.on('error', () => {})

const program = new Command('scenelink').description(description).version(version).exitOverride()
const commands = [
  runCommand,
  scenesCommand,
  pulseCommand,
  botsCommand,
  initCommand,
  exportCommand,
  dataCommand,
  testCommand,
]
for (const command of commands.map((describe) => describe())) program.addCommand(command.exitOverride())

try {
  await program.parseAsync()
} catch (error) {
  // Commander has printed the message. Every error that it throws is wrong usage, except for --help and --version.
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : USAGE_EXIT_CODE
  else {
    complain((error as Error).message)
    process.exitCode = 1
  }
}
