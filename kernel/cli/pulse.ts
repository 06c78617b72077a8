import { Command } from 'commander'
import { z } from 'zod'
import { createPulseServer, type PulseServer } from '../../pulse/server/server.js'
import { parseSettings, SETTINGS, type Settings, validate, whole } from '../../pulse/server/settings.js'
import { DEFAULT_PORT } from '../../pulse/transport/udp.js'
import { HOOKS_MEANING, hooksOrExit } from './player-options.js'
import { CommandSettings } from './settings.js'
import { complain, say } from './terminal.js'

const HOST_ERROR = 'must be an address or a host name'

const SCHEMA = z.strictObject({
  host: z
    .string({ error: HOST_ERROR })
    .regex(/^[\w.:%-]+$/, { error: HOST_ERROR })
    .default('127.0.0.1')
    .describe('address to listen on; 0.0.0.0 for all'),
  port: whole(0, 65_535, DEFAULT_PORT, 'UDP port for ENet, and TCP port for WebSocket and /health; 0 for any'),
  hooks: z.string({ error: 'must be the path of a file' }).default('').describe(HOOKS_MEANING),
  ...SETTINGS.shape,
})

function check(values: object): { host: string; port: number; hooks: string; settings: Settings } {
  const { host, port, hooks, ...settings } = validate(SCHEMA, values)
  return { host, port, hooks, settings: parseSettings(settings) }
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
    const { host, port, hooks: file, settings } = source.readOrExit(check)
    const hooks = await hooksOrExit(command, { ...settings, hooks: file || undefined })
    const server = createPulseServer({ ...settings, hooks, onStatus: complain })
    process.once('SIGINT', () => server.close())
    process.once('SIGTERM', () => {
      say(`Draining. Connections: ${server.counters.activePeers}.`)
      server.drain()
    })
    if (command.opts().config) process.on('SIGHUP', () => reloadBans(server, source))
    try {
      const { url, udpUrl } = await server.listen({ host, port })
      say(`Pulse listens on ${udpUrl} and ${url}`)
    } catch (error) {
      await server.close()
      throw error
    }
  })
}
