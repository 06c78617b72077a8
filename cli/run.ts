import { once } from 'node:events'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import type { Command } from 'commander'
import type { NatsOptions } from '../kernel/cluster/options.js'
import type { SceneStatus } from '../kernel/events.js'
import { openKernel } from '../kernel/kernel.js'
import type { Hooks } from '../kernel/loading/hooks-file.js'
import { realFolder } from '../kernel/world/permissions.js'
import { createVirtualClock, systemClock } from '../platform/clock.js'
import { explorerLinks } from './explorer-links.js'
import { checkDumpFile, openFrames } from './frames.js'
import { reloadOnHangUp } from './hang-up.js'
import { onInterrupt } from './interrupt.js'
import { type Closer, populate } from './island.js'
import { addNatsOptions, type NatsFlags, natsOptionsOrExit } from './options/nats-options.js'
import { addPlayerOptions, hooksOrExit } from './options/player-options.js'
import {
  DEFAULT_DATA,
  describeRunCommand,
  isFolderOf,
  kernelOptionsOf,
  type RunOptions,
} from './options/run-options.js'
import { applySettings, scenesIn } from './options/run-settings.js'
import { PulseView } from './status/pulse-view.js'
import { RunView } from './status/run-view.js'
import { showStatus } from './status/status.js'
import { chooseLog, complain, narrate, say } from './terminal.js'
import { watchSharedNames } from './unknown-names.js'

const EXAMPLES = fileURLToPath(new URL('../../scenes/examples', import.meta.url))
const NAMES_SHOWN = 20
const EXAMPLE_BOTS = 8
const EXAMPLE_PUBLIC_PORT = 7801

export function runCommand(): Command {
  return addNatsOptions(addPlayerOptions(describeRunCommand())).action(
    async (named: string[], { config }: RunOptions, command: Command) => {
      const listGiven = (): string[] => (named.length === 0 && config ? scenesIn(config) : named)
      let given: string[]
      try {
        if (config) applySettings(command, config)
        given = listGiven()
      } catch (error) {
        return command.error(`error: ${(error as Error).message}`)
      }
      if (config && given.length === 0) command.error(`error: ${config} lists no folders under "scenes".`)
      const options = command.opts<RunOptions & NatsFlags>()
      const nats = natsOptionsOrExit(command, options)
      const hooks = await hooksOrExit(command, options)
      const folders = given.length > 0 ? given : await exampleFolders()
      const bots = options.bots ?? (given.length > 0 ? 0 : EXAMPLE_BOTS)
      const seed = options.seed ?? (options.ticks === undefined ? undefined : 1)
      // `--port 0` asks for free ports, so that several runs fit on one machine.
      const publicPort = options.publicPort ?? (given.length > 0 ? undefined : options.port && EXAMPLE_PUBLIC_PORT)
      if (publicPort === undefined && (options.publicHost ?? options.publicUrl ?? options.proxy) !== undefined)
        command.error(
          "error: --proxy, --public-host and --public-url are for the players' port. Open it with --public-port.",
        )
      for (const [flag, byFolder] of Object.entries({
        '--data-name': options.dataName,
        '--variables': options.variables,
      })) {
        const stray = [...(byFolder?.keys() ?? [])].find((named) => !folders.map(realFolder).includes(named))
        if (stray) command.error(`error: ${flag} names ${stray}, which is not a folder of this run.`)
      }
      const closers: Closer[] = []
      try {
        await run(
          () => (given.length > 0 ? listGiven() : folders),
          { ...options, bots, seed, nats, publicPort },
          hooks,
          closers,
        )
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

async function run(
  listFolders: () => string[],
  options: RunOptions & { nats?: NatsOptions },
  hooks: Hooks,
  closers: Closer[],
): Promise<void> {
  const { ticks, dump, host, port, token, watchToken, nats } = options
  const folders = listFolders()
  const clock = ticks === undefined ? systemClock : createVirtualClock()
  chooseLog(options.log, clock)
  if (dump) await checkDumpFile(dump)
  const interruption = new AbortController()
  // The reader of the output has gone, as `head` does.
  process.stdout.on('error', () => interruption.abort())
  const usualData = ticks === undefined ? DEFAULT_DATA : undefined
  const opened = openKernel({ ...kernelOptionsOf(options, folders), clock, hooks, nats }, usualData)
  const { kernel, world, meter } = opened
  onInterrupt(() => void kernel.drain().finally(() => interruption.abort()))
  narrate(kernel)
  closers.push(() => kernel.close(), watchSharedNames(opened))
  kernel.on('scene', ({ status }) => {
    if (status === 'stopped') process.exitCode = 1
  })

  const load = (folder: string): Promise<SceneStatus> =>
    kernel.load(folder, { dataName: options.dataName?.get(realFolder(folder)) })
  if (ticks === undefined) closers.push(reloadOnHangUp(world, listFolders, load))

  await kernel.ready
  const endpoint = ticks === undefined ? await kernel.listen({ host, port, token, watchToken, load }) : undefined
  const page = endpoint?.url.replace(/^ws/, 'http')
  const { signal } = interruption
  for (const folder of folders) load(folder).catch((error) => signal.aborted || fail(error))
  // A scene that is slow to start joins the others when it is ready.
  await Promise.race([world.inTurn(() => nextTurn()).catch(() => {}), signal.aborted || once(signal, 'abort')])
  if (signal.aborted) return
  const loaded = [...new Set([...kernel.scenes.slice(1).map(({ name }) => name), ...world.starts.names])]
  if (loaded.length === 0 && !options.watch) return
  for (const value of new Set([...(options.trust ?? []), ...(options.allowEntitlements ?? [])])) {
    if (!isFolderOf(folders, value) && !loaded.includes(value.normalize()))
      say(`"${value}" is given permissions, but is neither a loaded scene nor a folder of this run`, {
        level: 'warning',
      })
  }
  const hosted = loaded.length > NAMES_SHOWN ? `${loaded.length} scenes` : loaded.join(', ')
  if (endpoint) say(`hosting ${hosted || 'no scene yet'}; renderers connect to ${endpoint.url}`)
  if (page) say(`the viewer is at ${page}/${token ? '?token=YOUR_TOKEN' : ''}`)
  if (options.signingKey) say(`signed requests come from ${kernel.signer}`)
  if (options.watch) closers.push(await (await import('./watch.js')).watchFolders(world, folders, load))

  const runFrames = await openFrames(opened, options)
  const { joined, server } = await populate(kernel, options, hooks, clock, closers)
  joined.catch((error) => {
    if (!interruption.signal.aborted) fail(error)
    interruption.abort()
  })
  if (endpoint && options.publicPort !== undefined) {
    const { publicPort, publicHost, publicUrl, proxy: proxies } = options
    const open = await kernel.listenForPlayers({ port: publicPort, host: publicHost, url: publicUrl, proxies })
    say(`players come in at ${open.page}`)
    for (const line of explorerLinks(world, open.page)) say(line)
  }

  const perPlayer = [...world.scenes.values()].filter(({ room }) => room).map(({ name }) => name)
  if (perPlayer.length > 0 && options.publicPort === undefined)
    say(`only a player of the players' port gets a copy of ${perPlayer.join(', ')}. Open it with --public-port`, {
      level: 'warning',
    })

  if (page) showStatus(new RunView(world, meter, page, server && new PulseView(server.counters)), interruption.signal)
  await runFrames(interruption.signal)
  interruption.abort()
}
