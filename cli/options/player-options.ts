import { type Command, InvalidArgumentError, Option } from 'commander'
import { type Hooks, loadHooks } from '../../kernel/loading/hooks-file.js'
import { catalystProfiles } from '../../kernel/players/catalyst.js'
import { SettingError } from '../../platform/errors.js'
import { checkOrigins } from '../../pulse/server/entitlements/extensions.js'
import { type LobbySettings, parseSettings } from '../../pulse/server/settings.js'
import { dashed } from './settings.js'

export interface PlayerFlags extends LobbySettings {
  trustRedeemed?: boolean
  allowEntitlements?: string[]
  hooks?: string
  catalyst?: string
}

export const HOOKS_MEANING = 'a TypeScript or JavaScript file that exports hooks, such as allowEmote'

export const collect = (value: string, previous: string[] = []): string[] => [...previous, value]

function collectList(text: string, previous: string[] = []): string[] {
  const items = text.split(/[\s,]+/).filter(Boolean)
  if (items.length === 0) throw new InvalidArgumentError('Give at least one key.')
  return [...previous, ...items]
}

export function addPlayerOptions(command: Command): Command {
  return command
    .addOption(new Option('--lobby-url <URL>', 'where the embedded Pulse redeems tickets').conflicts('pulse'))
    .addOption(new Option('--lobby-secret <TEXT>', 'the bearer token for that address').env('SCENELINK_LOBBY_SECRET'))
    .option('--lobby-keys <HEX,...>', 'public keys of the lobbies whose signed tickets count', collectList)
    .addOption(new Option('--ticket-required', 'refuse players who have no ticket').conflicts('pulse'))
    .option('--trust-redeemed', "with --lobby-keys: also take an outside Pulse's word for redeemed tickets")
    .option('--allow-entitlements <SCENE>', 'let this folder or name read entitlements; can be repeated', collect)
    .option('--hooks <FILE>', HOOKS_MEANING)
    .option('--catalyst <URL>', "fetch players' profiles from this Catalyst")
}

export function lobbySettingsOf({ lobbyUrl, lobbySecret, lobbyKeys, ticketRequired }: PlayerFlags): LobbySettings {
  return { lobbyUrl, lobbySecret, lobbyKeys, ticketRequired }
}

export async function hooksOrExit(command: Command, options: PlayerFlags): Promise<Hooks> {
  try {
    const settings = parseSettings(lobbySettingsOf(options))
    const hooks = options.hooks === undefined ? {} : await loadHooks(options.hooks)
    checkOrigins(settings, hooks)
    if (options.catalyst === undefined) return hooks
    if (hooks.fetchProfile) throw new Error(`${options.hooks} exports fetchProfile. Leave out that or --catalyst.`)
    return { ...hooks, fetchProfile: catalystProfiles(options.catalyst) }
  } catch (error) {
    const text = error instanceof SettingError ? `--${dashed(error.setting)} ${error.fault}.` : (error as Error).message
    return command.error(`error: ${text}`)
  }
}
