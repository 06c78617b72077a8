import { access, constants, readdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Command } from 'commander'
import { createVirtualClock, every, systemClock } from '../../pulse/clock.js'
import { connectRenderer } from '../../renderer-stub/connection.js'
import { createRendererStub, type RendererStub } from '../../renderer-stub/stub.js'
import type { NatsOptions } from '../cluster/options.js'
import { type Kernel, openKernel } from '../kernel.js'
import type { Hooks } from '../players/hooks-file.js'
import { FRAME_MS } from '../world/ticker.js'
import type { Permissions, World } from '../world/world.js'
import { onInterrupt } from './interrupt.js'
import { type Closer, populate } from './island.js'
import { addNatsOptions, type NatsFlags, natsOptionsOrExit } from './options/nats-options.js'
import { addPlayerOptions, hooksOrExit } from './options/player-options.js'
import { describeRunCommand, type RunOptions } from './options/run-options.js'
import { PulseView } from './status/pulse-view.js'
import { RunView } from './status/run-view.js'
import { showStatus } from './status/status.js'
import { chooseLog, complain, narrate, say } from './terminal.js'
import { watchScenes } from './watch.js'

const EXAMPLES = fileURLToPath(new URL('../../../scenes/examples', import.meta.url))
const EXAMPLE_BOTS = 8

export function runCommand(): Command {
  return addNatsOptions(addPlayerOptions(describeRunCommand())).action(
    async (given: string[], options: RunOptions & NatsFlags, command: Command) => {
      const nats = natsOptionsOrExit(command, options)
      const hooks = await hooksOrExit(command, options)
      const folders = given.length > 0 ? given : await exampleFolders()
      const bots = options.bots ?? (given.length > 0 ? 0 : EXAMPLE_BOTS)
      const seed = options.seed ?? (options.ticks === undefined ? undefined : 1)
      const closers: Closer[] = []
      try {
        await run(folders, { ...options, bots, seed, nats }, hooks, closers)
      } finally {
        for (const close of closers.reverse()) await close()
      }
    },
  )
}

async function exampleFolders(): Promise<string[]> {
  const entries = await readdir(EXAMPLES, { withFileTypes: true })
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(EXAMPLES, name))
}

function fail(error: Error): void {
  complain(error.message)
  process.exitCode = 1
}

function permissionsOf({ trust = [], allowEntitlements = [] }: RunOptions): Record<string, Permissions> {
  const permissions = new Map<string, Permissions>()
  const allow = (name: string, more: Permissions): unknown =>
    permissions.set(name, { ...permissions.get(name), ...more })
  for (const name of trust) allow(name.normalize(), { trusted: true })
  for (const name of allowEntitlements) allow(name.normalize(), { entitlements: true })
  return Object.fromEntries(permissions)
}

async function run(
  folders: string[],
  options: RunOptions & { nats?: NatsOptions },
  hooks: Hooks,
  closers: Closer[],
): Promise<void> {
  const { ticks, dump, seed, threads, trusted, host, port, token } = options
  const clock = ticks === undefined ? systemClock : createVirtualClock()
  chooseLog(options.log, clock)
  if (dump) await access(dirname(dump), constants.W_OK).catch((error) => refuseDump(dump, error))
  const interruption = listenForSignals()
  const { kernel, world, meter } = openKernel({
    clock,
    seed,
    threads,
    trusted,
    hooks,
    permissions: permissionsOf(options),
    allowedHosts: options.allowHost,
    limits: options.limit,
    nats: options.nats,
  })
  narrate(kernel)
  closers.push(() => kernel.close())
  kernel.on('scene', ({ status }) => {
    if (status === 'stopped') process.exitCode = 1
  })

  await kernel.ready
  const endpoint = ticks === undefined ? await kernel.listen({ host, port, token }) : undefined
  await Promise.all(folders.map((folder) => kernel.load(folder).catch(fail)))
  const loaded = kernel.scenes.slice(1).map(({ name }) => name)
  if (loaded.length === 0 && !options.watch) return
  if (endpoint) say(`hosting ${loaded.join(', ') || 'no scene yet'}; renderers connect to ${endpoint.url}`)
  if (endpoint) say(`the viewer is at http://${new URL(endpoint.url).host}/${token ? '?token=YOUR_TOKEN' : ''}`)
  if (options.watch) closers.push((await watchScenes(world, folders)).close)

  // Each kernel's stub serves its own scenes. Only a dump is worth bringing the whole world here.
  const stub = createRendererStub(await connectRenderer(kernel, { standby: true, local: !dump }))
  const { joined, server } = await populate(kernel, options, hooks, clock, closers)
  joined.catch((error) => {
    if (!interruption.signal.aborted) fail(error)
    interruption.abort()
  })

  if (endpoint) {
    const view = new RunView(
      world,
      meter,
      `http://${new URL(endpoint.url).host}`,
      server && new PulseView(server.counters),
    )
    showStatus(view, interruption.signal)
    await runInRealTime(kernel, world, stub, interruption.signal)
  }
  for (let tick = 0; tick < (ticks ?? 0) && !interruption.signal.aborted; tick++) {
    await kernel.step()
    await stub.update(FRAME_MS / 1000)
  }
  interruption.abort()

  await stub.update(0)
  if (dump) await writeFile(dump, `${JSON.stringify(stub.dump(), null, 2)}\n`).catch((error) => refuseDump(dump, error))
}

/** The stub goes by kernel time, so tweens stand still while an inspector has paused the scenes. */
async function runInRealTime(kernel: Kernel, world: World, stub: RendererStub, signal: AbortSignal): Promise<void> {
  let frame: Promise<unknown> | undefined
  let lastFrameAt = world.now()
  const stopFrames = every(systemClock, FRAME_MS, () => {
    if (frame) return
    const dt = Math.max(0, world.now() - lastFrameAt) / 1000
    lastFrameAt = world.now()
    frame = stub
      .update(dt)
      .catch((error) => complain(`The renderer stub skipped a frame: ${error.message}`))
      .finally(() => {
        frame = undefined
      })
  })
  kernel.start()
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve))
  stopFrames()
  await Promise.all([frame, kernel.stop()])
}

/** These end the run in order. */
function listenForSignals(): AbortController {
  const interruption = new AbortController()
  const abort = (): void => interruption.abort()
  onInterrupt(abort)
  // Whoever read the output has gone, as `head` does.
  process.stdout.on('error', abort)
  return interruption
}

function refuseDump(file: string, error: NodeJS.ErrnoException): never {
  throw new Error(`The dump cannot be written to ${file} (${error.code}). Name a file in a folder that exists.`)
}
