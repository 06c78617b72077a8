import { formatEntity } from '../crdt/entity.js'
import type { PairingEvent, RefusedWriteEvent } from '../kernel/events.js'
import type { Kernel } from '../kernel/kernel.js'
import { type Clock, systemClock } from '../platform/clock.js'
import { WALLET } from '../scenes/contract/players.js'
import type { Footer } from './status/footer.js'

/** Control characters, and those that reorder text. A scene must not be able to drive the terminal with them. */
const UNPRINTABLE = /[^\P{Cc}\t]|[\u202a-\u202e\u2066-\u2069]/gu
const REMEMBERED_REFUSALS = 256
/** A scene chooses the names of its components, and so the length of a line about its mirrors. */
const LONGEST_PAIRING_LINE = 16 * 1024
/** Past this much output that its reader has yet to take, lines are dropped. */
const UNREAD_BYTES = 4 * 1024 * 1024
/** The most lines about the mirrors of one requester in one second. A scene may open 256 at once. */
const PAIRING_LINES_PER_SECOND = 20

export const LOG_FORMATS = ['auto', 'plain', 'json'] as const
export const LOG_MEANING =
  'auto keeps a live status below the log in a terminal; plain only lines; json an object a line'

export type LogFormat = (typeof LOG_FORMATS)[number]

/** What a JSON log says of a line, beside its time and message. */
interface Fields {
  level?: 'info' | 'warning' | 'error'
  event?: string
  [detail: string]: unknown
}

const LEVELS = { log: 'info', warning: 'warning', error: 'error', exception: 'error' } as const

let format: LogFormat = 'auto'
let clock = systemClock
let footer: Footer | undefined
const unwritten = new Map<NodeJS.WriteStream, number>()

/** The clock stamps JSON lines, so a virtual one keeps them repeatable. */
export function chooseLog(chosen: LogFormat, stamping: Clock = systemClock): void {
  format = chosen
  clock = stamping
}

export function isLive(): boolean {
  return format === 'auto' && process.stdout.isTTY && process.env.TERM !== 'dumb'
}

export function setFooter(shown: Footer | undefined): void {
  footer = shown
}

/** The escapes are also those of JSON, so a line of JSON stays valid and keeps its value. */
export function printable(line: string): string {
  return line.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** Counts a line that finds its stream full, and has the count written when the stream has been read. */
function mayWrite(stream: NodeJS.WriteStream): boolean {
  const count = unwritten.get(stream) ?? 0
  if (count === 0 && stream.writableLength < UNREAD_BYTES) return true
  unwritten.set(stream, count + 1)
  if (count > 0) return false
  stream.once('drain', () => {
    const text = `${unwritten.get(stream)} lines were dropped, because nothing read this output`
    unwritten.delete(stream)
    write(stream, 'scenelink: ', text, { level: 'warning' })
  })
  return false
}

/** Every line gets the prefix, so that no text can pass itself off as another scene's. */
function write(stream: NodeJS.WriteStream, prefix: string, message: string, fields: Fields): void {
  if (!mayWrite(stream)) return
  const lines =
    format === 'json'
      ? [JSON.stringify({ time: new Date(clock.now()), level: 'info', event: 'notice', message, ...fields })]
      : message.split(/\r?\n/).map((line) => prefix + line)
  footer?.lift()
  stream.write(lines.map((line) => `${printable(line)}\n`).join(''))
}

export function say(text: string, fields: Fields = {}): void {
  write(process.stdout, 'scenelink: ', text, fields)
}

export function complain(text: string, fields: Fields = {}): void {
  write(process.stderr, 'scenelink: ', text, { level: 'error', ...fields })
}

function describePairing({ requester, owner, status, grant, error }: PairingEvent): string {
  if (grant) {
    const access = grant.mode === 'write' ? 'read and write' : 'read'
    return `${requester} mirrors ${owner} (${access}, entities ${grant.from} to ${grant.to}): ${grant.components.join(', ') || 'messages only'}`
  }
  if (status === 'refused') return `${requester} cannot mirror ${owner} (${error?.code}): ${error?.message}`
  return `${requester}'s mirror of ${owner} is ${status}${error ? `: ${error.message}` : ''}`
}

function describeRefusal({ requester, owner, entity, component, reason }: RefusedWriteEvent): string {
  const what = component ? `${component} of entity ${formatEntity(entity)} in ${owner}` : `to ${owner}`
  return `${requester} could not write ${what}: ${reason}`
}

export function narrate(kernel: Kernel): void {
  // A scene can be refused on every tick, so each refusal is shown once.
  const shown = new Set<string>()
  // Players' refusals are counted apart, so that no player can crowd out those of the scenes.
  const shownOfPlayers = new Set<string>()
  function sayOnce(key: string, text: string, fields: Fields): void {
    const said = WALLET.test(String(fields.requester)) ? shownOfPlayers : shown
    if (said.has(key) || said.size >= REMEMBERED_REFUSALS) return
    said.add(key)
    say(text, { level: 'warning', ...fields })
  }

  const pairingLines = new Map<string, number>()
  function mayTellOf(requester: string): boolean {
    const count = (pairingLines.get(requester) ?? 0) + 1
    pairingLines.set(requester, count)
    if (count > 1) return count <= PAIRING_LINES_PER_SECOND
    const endSecond = (): void => {
      const hidden = (pairingLines.get(requester) ?? 0) - PAIRING_LINES_PER_SECOND
      pairingLines.delete(requester)
      if (hidden > 0) say(`${hidden} more lines about the mirrors of ${requester} were dropped`, { level: 'warning' })
    }
    // The system's timer must not keep a finished run alive.
    if (clock === systemClock) setTimeout(endSecond, 1000).unref()
    else clock.after(1000, endSecond)
    return true
  }

  kernel.on('log', ({ scene, level, text }) => {
    const event = level === 'exception' ? level : 'log'
    write(process.stdout, `[${scene}] `, text, { level: LEVELS[level], event, scene })
  })
  kernel.on('pairing', (event) => {
    const text = describePairing(event).slice(0, LONGEST_PAIRING_LINE)
    if (event.status === 'refused') sayOnce(text, text, { event: 'pairing', ...event })
    else if (mayTellOf(event.requester)) say(text, { event: 'pairing', ...event })
  })
  kernel.on('refusedWrite', (event) =>
    sayOnce(describeRefusal({ ...event, entity: 0 }), describeRefusal(event), { event: 'refusedWrite', ...event }),
  )
  kernel.on('scene', ({ name, status, reason }) => {
    shown.clear()
    shownOfPlayers.clear()
    if (status === 'stopped')
      complain(`"${name}" was stopped, because ${reason}`, { event: 'stopped', scene: name, reason })
  })
}
