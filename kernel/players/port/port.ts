import type { Transport } from '@dcl/rpc'
import { transportPair } from '../../../platform/rpc-transport.js'
import type { World } from '../../world/world.js'
import { meetingPointOf } from '../pulse-link.js'
import type { PulseLinks } from '../pulse-links.js'
import { PlayerConnection, type PlayerLine } from './connection.js'
import { Logins } from './logins.js'
import { Roster } from './roster.js'

/** Where players' connections arrive, from a socket or from this process. */
export class PlayerPort {
  readonly roster: Roster
  readonly logins: Logins

  constructor(
    private readonly world: World,
    private readonly pulses: PulseLinks,
  ) {
    this.roster = new Roster(world, pulses.islands)
    this.logins = new Logins(world, this.roster, pulses)
  }

  connect(line: PlayerLine): PlayerConnection {
    return new PlayerConnection(this.world, this.logins, line, () => meetingPointOf(this.pulses.scenes()))
  }

  openTransport({ isOnPulse = false } = {}): Transport {
    this.world.checkOpen()
    const [near, far] = transportPair()
    const connection = this.connect({
      send: (bytes) => far.sendMessage(bytes),
      // A message is delivered in a microtask, so the goodbye needs a head start.
      close: () => queueMicrotask(() => far.close()),
      isOwnName: () => true,
      isOnPulse,
    })
    far.on('message', (bytes) => void connection.receive(bytes))
    far.on('close', () => connection.onLost())
    return near
  }
}
