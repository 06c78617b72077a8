import { Command } from 'commander'
import { LRUCache } from 'lru-cache'
import * as z from 'zod'
import { SettingError } from '../platform/errors.js'
import { seededRandom } from '../platform/random.js'
import { type BotsOptions, startBots } from '../pulse/client/bots.js'
import { DEFAULT_REALM } from '../pulse/client/player.js'
import { MAX_PEERS, MAX_REALM_LENGTH } from '../pulse/protocol/limits.js'
import { GRID_TEXT, isOnGrid, type Parcel } from '../pulse/protocol/parcels.js'
import { SETTINGS, textSetting, validate, whole } from '../pulse/server/settings.js'
import { dialUrl } from '../pulse/transport/dial.js'
import { onInterrupt } from './interrupt.js'
import { CommandSettings } from './options/settings.js'
import { complain, say } from './terminal.js'

const REALM_ERROR = `must have 1 to ${MAX_REALM_LENGTH} characters`
const PARCEL_ERROR = `must be one parcel, like "10,-5", within ${GRID_TEXT}`
const DAY_SECONDS = 86_400
/** Every bot reports a lost server in the same words, so a line is printed only once in this time. */
const REPEAT_AFTER_MS = 5000
const CORNER = /^(\s*-?\d+\s*,\s*-?\d+\s*)?$/

const SCHEMA = z.strictObject({
  count: whole(1, MAX_PEERS, 10, 'number of bots'),
  realm: textSetting(new RegExp(`^[^]{1,${MAX_REALM_LENGTH}}$`), REALM_ERROR, DEFAULT_REALM, 'realm to join'),
  from: textSetting(CORNER, PARCEL_ERROR, '', 'one corner of the parcels to walk in (default: 0,0)'),
  to: textSetting(CORNER, PARCEL_ERROR, '', 'the opposite corner (default: the same)'),
  seconds: whole(0, 7 * DAY_SECONDS, 0, 'time to stay once all have joined; 0 for until stopped'),
  seed: whole(0, 2 ** 31 - 1, 0, 'makes wallets and walks repeatable; 0 for new ones'),
  serverId: SETTINGS.shape.serverId.describe('the id to sign handshakes for, if the server has one'),
})

function parcelOf(setting: string, text: string): Parcel {
  const [x = Number.NaN, z = Number.NaN] = text.split(',').map(Number)
  if (!isOnGrid(x, z)) throw new SettingError(setting, PARCEL_ERROR)
  return { x, z }
}

function parcelsBetween(a: Parcel, b: Parcel): Parcel[] {
  const parcels: Parcel[] = []
  for (let z = Math.min(a.z, b.z); z <= Math.max(a.z, b.z); z++) {
    for (let x = Math.min(a.x, b.x); x <= Math.max(a.x, b.x); x++) parcels.push({ x, z })
  }
  return parcels
}

function check(url: string, values: object): BotsOptions & { seconds: number } {
  const { from, to, seed, ...rest } = validate(SCHEMA, values)
  const first = parcelOf('from', from || '0,0')
  const parcels = parcelsBetween(first, to ? parcelOf('to', to) : first)
  return { ...rest, parcels, dial: dialUrl(url), random: seed ? seededRandom(seed) : undefined }
}

export function botsCommand(): Command {
  const command = new Command('bots')
    .description('put walking players on a Pulse server')
    .argument('<URL>', 'udp://HOST:PORT, ws://HOST:PORT or wss://HOST:PORT')
  const source = new CommandSettings(command, SCHEMA)

  return command.action(async (url: string) => {
    const { seconds, ...options } = source.readOrExit((values) => check(url, values))
    const recent = new LRUCache<string, true>({ max: MAX_PEERS, ttl: REPEAT_AFTER_MS })
    function onStatus(text: string): void {
      if (recent.has(text)) return
      recent.set(text, true)
      complain(text)
    }
    const bots = startBots({ ...options, onStatus })
    let stopped = false
    function stop(): void {
      stopped = true
      bots.close()
    }
    onInterrupt(stop)
    try {
      await bots.ready
      say(`Bots walking on ${url}: ${options.count}.`)
      if (seconds > 0) setTimeout(stop, seconds * 1000).unref()
    } catch (error) {
      if (!stopped) throw error
    }
  })
}
