import * as z from 'zod'
import { SettingError } from '../../platform/errors.js'
import { HTTP_URL_FORM, isHttpUrl } from '../../platform/http/requests.js'
import { isLobbyKey, LOBBY_KEY_FORM } from '../entitlements/tickets.js'
import { MAX_PEERS } from '../protocol/limits.js'
import { PARCEL_COUNT } from '../protocol/parcels.js'
import { ADDRESS } from '../protocol/signatures.js'

const HOUR_MS = 3_600_000
const MILLION = 1_000_000

export function whole(min: number, max: number, fallback: number, meaning: string): z.ZodDefault<z.ZodNumber> {
  const error = `must be a whole number from ${min} to ${max}`
  return z.number({ error }).int().min(min).max(max).default(fallback).describe(meaning)
}

export function textSetting(
  pattern: RegExp,
  error: string,
  fallback: string,
  meaning: string,
): z.ZodDefault<z.ZodString> {
  return z.string({ error }).regex(pattern).default(fallback).describe(meaning)
}

function toggle(meaning: string): z.ZodDefault<z.ZodBoolean> {
  return z.boolean({ error: 'must be true or false' }).default(false).describe(meaning)
}

function wallets(meaning: string): z.ZodDefault<z.ZodArray<z.ZodString>> {
  const error = 'must be a list of wallets, each 0x and 40 hexadecimal digits'
  return z.array(z.string({ error }).regex(ADDRESS).toLowerCase(), { error }).default([]).describe(meaning)
}

const SERVER_ID_ERROR = 'must be up to 64 letters, digits, dots, dashes or underscores'
const LOBBY_URL_ERROR = `must be ${HTTP_URL_FORM}`
const LOBBY_SECRET_ERROR = 'must be up to 512 visible ASCII characters'
const LOBBY_KEYS_ERROR = `must be a list of up to 16 keys, each ${LOBBY_KEY_FORM}`

/** Every setting with its range, default and meaning. The command's flags and variables are made from this. */
export const SETTINGS = z.strictObject({
  listeners: wallets('wallets that may connect as scene listeners'),
  gateways: wallets("the listeners that may log in any wallet, for a kernel's players' port"),
  banned: wallets('wallets that may not connect'),
  serverId: textSetting(/^[\w.-]{0,64}$/, SERVER_ID_ERROR, '', 'an id that every handshake must be signed for'),
  maxPeers: whole(1, MAX_PEERS, MAX_PEERS, 'connections at once'),

  lobbyUrl: z
    .string({ error: LOBBY_URL_ERROR })
    .refine((url) => url === '' || isHttpUrl(url), { error: LOBBY_URL_ERROR })
    .default('')
    .describe('where tickets are redeemed'),
  lobbySecret: z
    .string(LOBBY_SECRET_ERROR)
    .trim()
    .regex(/^[!-~]{0,512}$/)
    .default('')
    .describe('the bearer token for that address'),
  lobbyKeys: z
    .array(z.string(LOBBY_KEYS_ERROR).refine(isLobbyKey, LOBBY_KEYS_ERROR), LOBBY_KEYS_ERROR)
    .max(16)
    .default([])
    .describe('public keys of the lobbies whose signed tickets count'),
  ticketRequired: toggle('refuse players who have no ticket'),
  entitlementReaders: wallets('the listeners that are sent entitlements'),
  lobbyTimeoutMs: whole(10, 20_000, 3000, 'time allowed for redeeming a ticket'),
  maxTicketLifeMs: whole(1000, 24 * HOUR_MS, 900_000, 'how far ahead a signed ticket may expire'),
  entitlementGraceMs: whole(0, HOUR_MS, 30_000, 'time for which an entitlement outlives a disconnect'),

  tickMs: whole(10, 1000, 50, 'length of a tick'),
  nearMetres: whole(1, 10_000, 20, 'radius of tier 0, updated every tick'),
  midMetres: whole(1, 10_000, 50, 'radius of tier 1, updated every 2nd tick'),
  farMetres: whole(1, 10_000, 100, 'radius of tier 2, updated every 4th tick, and of sight'),
  observerBudget: whole(0, MAX_PEERS, 100, 'subjects that a player is updated on in one tick; 0 for all'),
  settleMs: whole(0, HOUR_MS, 500, 'stillness after which a state is repeated reliably; 0 for never'),
  staleViewMs: whole(0, HOUR_MS, 5000, 'time out of range after which a subject leaves'),
  slotGraceMs: whole(0, HOUR_MS, 5000, 'time before a subject id is used again'),
  resyncWithDelta: toggle('answer a resync with a delta where possible'),
  selfMirror: toggle('show each player to itself, as the wallet "self_mirror"'),
  selfMirrorTier: whole(0, 2, 0, 'tier of that mirror'),
  maxListenerParcels: whole(1, 100 * MILLION, PARCEL_COUNT, 'parcels that one listener may watch, over all realms'),
  maxListenerRealms: whole(1, 256, 16, 'realms that one listener may watch'),

  preAuthBudget: whole(1, MAX_PEERS, 512, 'connections that may be logging in at once'),
  preAuthPerAddress: whole(1, MAX_PEERS, 32, 'the same, from one IP address'),
  authTimeoutMs: whole(100, HOUR_MS, 30_000, 'time allowed for logging in'),
  maxHandshakes: whole(1, 100, 2, 'handshakes that one connection may send'),
  timestampWindowMs: whole(1000, 24 * HOUR_MS, 60_000, "how far a handshake's timestamp may be from the clock"),
  replayCacheSize: whole(
    1,
    10 * MILLION,
    65_536,
    'handshakes, and signed tickets, remembered; logins are refused while it is full',
  ),
  inputsPerSecond: whole(1, 1000, 20, 'movement inputs; more ends the connection'),
  inputBurst: whole(1, 1000, 16, 'movement inputs at once'),
  eventsPerSecond: whole(1, 1000, 20, 'emotes and teleports; more are discarded'),
  eventBurst: whole(1, 1000, 16, 'emotes and teleports at once'),
  resyncsPerSecond: whole(1, MILLION, 1000, 'resync requests, also at once; more are discarded'),
  profilesPerSecond: whole(1, 1000, 5, 'profile announcements, also at once; the latest of the rest waits'),
  corruptPerMinute: whole(1, 1000, 5, 'corrupt messages, also at once; more ends the connection'),
  sendBufferBytes: whole(4096, 100 * MILLION, 262_144, 'unread bytes past which a peer gets no more updates'),
  stallTimeoutMs: whole(100, HOUR_MS, 30_000, 'time past that limit after which its connection ends'),
  drainMs: whole(0, HOUR_MS, 5000, 'time over which a drain spreads its disconnects'),
})

export type Settings = z.output<typeof SETTINGS>

export type LobbySettings = Partial<Pick<Settings, 'lobbyUrl' | 'lobbySecret' | 'lobbyKeys' | 'ticketRequired'>>

export function validate<Schema extends z.ZodObject>(schema: Schema, input: object): z.output<Schema> {
  const result = schema.safeParse(input)
  if (result.success) return result.data
  const [issue] = result.error.issues as [z.core.$ZodIssue]
  if (issue.code !== 'unrecognized_keys') throw new SettingError(String(issue.path[0]), issue.message)
  throw new SettingError(String(issue.keys[0]), `does not exist. These do: ${Object.keys(schema.shape).join(', ')}`)
}

export function parseSettings(input: object): Settings {
  const data = validate(SETTINGS, input)
  const { nearMetres, midMetres, farMetres } = data
  if (nearMetres > midMetres) throw new SettingError('nearMetres', `must not exceed midMetres, which is ${midMetres}`)
  if (midMetres > farMetres) throw new SettingError('midMetres', `must not exceed farMetres, which is ${farMetres}`)
  for (const name of ['entitlementReaders', 'gateways'] as const) {
    const stranger = data[name].find((wallet) => !data.listeners.includes(wallet))
    if (stranger) throw new SettingError(name, `must be among the listeners, and ${stranger} is not`)
  }
  return data
}
