import type { Vector } from '../../../crdt/transform.js'
import { PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import type { PlayerAction } from '../../index.js'
import { clipped } from '../names.js'
import type { Lens } from '../stage/lens.js'
import type { Messages } from './messages.js'
import type { Walker } from './walker.js'

const LONGEST_SCENE_NAME = 40

interface Client {
  readonly walker: Walker
  readonly lens: Pick<Lens, 'turnTo'>
  readonly messages: Messages
}

export function middleOfParcel(x: number, z: number): Vector {
  return { x: (x + 0.5) * PARCEL_METRES, y: 0, z: (z + 0.5) * PARCEL_METRES }
}

const headingFrom = (from: Vector, to?: Vector): number | undefined => to && Math.atan2(to.x - from.x, to.z - from.z)

function returnNote(seconds: number): string {
  const span = seconds < 120 ? `${seconds} s` : `${Math.ceil(seconds / 60)} minutes`
  return `You are kept out for ${span}, until ${new Date(Date.now() + seconds * 1000).toLocaleTimeString()}.`
}

async function copy(text: string): Promise<void> {
  if (!navigator.clipboard) throw new Error('Nothing was copied: browsers give the clipboard only to pages on HTTPS.')
  await navigator.clipboard.writeText(text)
}

/** Carries out what a scene asks of this player. Whatever reaches outside that scene waits for the player's consent. */
export function perform({ scene, name, args }: PlayerAction, { walker, lens, messages }: Client): void {
  const who = `“${clipped(scene, LONGEST_SCENE_NAME)}”`
  const ask = (wish: string, quote: string, label: string, run: () => unknown): void =>
    messages.ask({ title: `${who} wants to ${wish}`, quote, accept: { label, run } })

  if (name === 'movePlayerTo') {
    const { newRelativePosition: place, avatarTarget, cameraTarget } = args
    const heading = headingFrom(place, cameraTarget)
    walker.catchUp(headingFrom(place, avatarTarget) ?? heading)
    if (heading !== undefined) lens.turnTo(heading)
  } else if (name === 'teleportTo') {
    const { x, y } = args.worldCoordinates
    ask('send you to another parcel', `${x},${y}`, 'Go', () => walker.teleport(middleOfParcel(x, y)))
  } else if (name === 'openExternalUrl' && /^https?:/i.test(args.url) && URL.canParse(args.url)) {
    // The parsed address is shown, in which a host that imitates another is spelt out.
    const { href, host } = new URL(args.url)
    ask(`open a page of ${host}`, href, 'Open', () => open(href, '_blank', 'noopener,noreferrer'))
  } else if (name === 'copyToClipboard') {
    ask('put this on your clipboard', args.text, 'Copy', () => copy(args.text))
  } else if (name === 'kick') {
    messages.tellOfKick(scene, {
      title: `You were removed from ${who}`,
      quote: args.reason,
      note: returnNote(args.seconds),
    })
  } else {
    messages.sayOnce(`A scene asked for ${name}(), which this page cannot do.`)
  }
}
