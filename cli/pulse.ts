import { Command } from 'commander'
import * as z from 'zod'
import { createPulseServer, type PulseServer } from '../pulse/server/server.js'
import { parseSettings, SETTINGS, type Settings, textSetting, validate, whole } from '../pulse/server/settings.js'
import { DEFAULT_PORT } from '../pulse/transport/udp.js'
import { onInterrupt } from './interrupt.js'
import { HOOKS_MEANING, hooksOrExit } from './options/player-options.js'
import { CommandSettings } from './options/settings.js'
import { PulseView } from './status/pulse-view.js'
import { showStatus } from './status/status.js'
import { chooseLog, complain, LOG_FORMATS, LOG_MEANING, say } from './terminal.js'

const HOST_ERROR = 'must be an address or a host name'
const TOKEN_ERROR = 'must be up to 512 visible ASCII characters'
const PORT_MEANING = 'UDP port for ENet, and TCP port for WebSocket, /health and /metrics; 0 for any'
const TOKEN_MEANING = 'the bearer token for /metrics, which is off without one except on loopback'

const SCHEMA = z.strictObject({
  host: textSetting(/^[\w.:%-]+$/, HOST_ERROR, '127.0.0.1', 'address to listen on; 0.0.0.0 for all'),
  port: whole(0, 65_535, DEFAULT_PORT, PORT_MEANING),
  metricsToken: textSetting(/^[!-~]{0,512}$/, TOKEN_ERROR, '', TOKEN_MEANING),
  log: z
    .enum(LOG_FORMATS, { error: `must be one of ${LOG_FORMATS.join(', ')}` })
    .default('auto')
    .describe(LOG_MEANING),
  hooks: z.string({ error: 'must be the path of a file' }).default('').describe(HOOKS_MEANING),
  ...SETTINGS.shape,
})

function check(values: object): Omit<z.output<typeof SCHEMA>, keyof Settings> & { settings: Settings } {
  const { host, port, metricsToken, log, hooks, ...settings } = validate(SCHEMA, values)
  return { host, port, metricsToken, log, hooks, settings: parseSettings(settings) }
}

function reloadBans(server: PulseServer, source: CommandSettings): void {
  try {
    const { banned } = source.read(check).settings
    server.setBanned(banned)
    say(`Read the ban list again. Wallets on it: ${banned.length}.`)
  } catch (error) {
    complain(`The ban list stays as it was: ${(error as Error).message}`)
  }
}

export function pulseCommand(): Command {
  const command = new Command('pulse').description('run the avatar sync server alone')
  const source = new CommandSettings(command, SCHEMA)

  return command.action(async () => {
    const { host, port, metricsToken, log, hooks: file, settings } = source.readOrExit(check)
    chooseLog(log)
    const hooks = await hooksOrExit(command, { ...settings, hooks: file || undefined })
    const server = createPulseServer({ ...settings, hooks, onStatus: complain })
    const ending = new AbortController()
    const end = (): void => ending.abort()
    // If the reader of the output goes, the status ends and the server runs on.
    process.stdout.on('error', end)
    function drain(): void {
      say(`Draining. Connections: ${server.counters.activePeers}.`)
      server.drain().then(end)
    }
    onInterrupt(() => server.close().then(end), drain)
    if (command.opts().config) process.on('SIGHUP', () => reloadBans(server, source))
    try {
      const { url, udpUrl } = await server.listen({ host, port, metricsToken })
      say(`Pulse listens on ${udpUrl} and ${url}`)
      showStatus(new PulseView(server.counters, udpUrl), ending.signal)
    } catch (error) {
      await server.close()
      throw error
    }
  })
}
