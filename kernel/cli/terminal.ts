import { formatEntity } from '../../crdt/entity.js'
import type { PairingEvent, RefusedWriteEvent } from '../events.js'
import type { Kernel } from '../kernel.js'

/** Control characters, and those that reorder text. A scene must not be able to drive the terminal with them. */
const UNPRINTABLE = /[^\P{Cc}\t]|[\u202a-\u202e\u2066-\u2069]/gu
const REMEMBERED_REFUSALS = 256

function printable(line: string): string {
  return line.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** Every line gets the prefix, so that no text can pass itself off as another scene's. */
function write(stream: NodeJS.WriteStream, prefix: string, text: string): void {
  const lines = text.split(/\r?\n/).map((line) => `${printable(prefix + line)}\n`)
  stream.write(lines.join(''))
}

export function say(text: string): void {
  write(process.stdout, 'scenelink: ', text)
}

export function complain(text: string): void {
  write(process.stderr, 'scenelink: ', text)
}

function describePairing({ requester, owner, status, grant, error }: PairingEvent): string {
  if (grant) {
    const access = grant.mode === 'write' ? 'read and write' : 'read'
    return `${requester} mirrors ${owner} (${access}, entities ${grant.from} to ${grant.to}): ${grant.components.join(', ')}`
  }
  if (status === 'refused') return `${requester} cannot mirror ${owner} (${error?.code}): ${error?.message}`
  return `${requester}'s mirror of ${owner} is ${status}${error ? `: ${error.message}` : ''}`
}

function describeRefusal({ requester, owner, entity, component, reason }: RefusedWriteEvent): string {
  const what = component ? `${component} of entity ${formatEntity(entity)} in ${owner}` : `to ${owner}`
  return `${requester} could not write ${what}: ${reason}`
}

/** Prints what happens in a kernel. */
export function narrate(kernel: Kernel): void {
  // A scene can be refused on every tick, so each refusal is shown once.
  const shown = new Set<string>()
  function sayOnce(key: string, text: string): void {
    if (shown.has(key) || shown.size >= REMEMBERED_REFUSALS) return
    shown.add(key)
    say(text)
  }

  kernel.on('log', ({ scene, text }) => write(process.stdout, `[${scene}] `, text))
  kernel.on('pairing', (event) => {
    const text = describePairing(event)
    if (event.status === 'refused') sayOnce(text, text)
    else say(text)
  })
  kernel.on('refusedWrite', (event) => sayOnce(describeRefusal({ ...event, entity: 0 }), describeRefusal(event)))
  kernel.on('scene', ({ name, status, reason }) => {
    shown.clear()
    if (status === 'stopped') complain(`"${name}" was stopped, because ${reason}`)
  })
}
