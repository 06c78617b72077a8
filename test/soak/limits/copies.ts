import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { type Provocation, times } from './trial.js'

/** Each player's copy runs this code on every tick, in which `N` is the amount. No copy takes what it is sent. */
function sending(code: string, { players = 1, hasServer = false, ...more } = {}): Provocation {
  return {
    async offer(trial, amount) {
      const { kernel } = trial
      const bundle = `const { sendBinary } = require('~system/CommunicationsController'), N = ${amount}
        const send = (size, address = []) => sendBinary({ peerData: [{ data: [new Uint8Array(size)], address }] })
        const flood = (count) => sendBinary({ data: Array.from({ length: count }, () => new Uint8Array(100)) })
        exports.onUpdate = () => { ${code} }`
      const scenelink = { runs: 'per-player' }
      await kernel.load({ name: 'offender', bundle, scenelink, authoritativeMultiplayer: hasServer })
      const join = () => connectAsPlayer(kernel, { identity: createIdentity(), position: { x: 8, y: 0, z: 8 } })
      await Promise.all(times(players, join))
      trial.offeredAt = performance.now()
    },
    ...more,
  }
}

export const COPIES: Record<string, Provocation> = {
  copies: { ...sending('', { players: 20 }), value: 2 },
  roomMessageBytes: sending('send(N)'),
  roomAddressees: sending(`send(1, Array(N).fill('someone'))`),
  roomMessagesPerTick: sending('flood(N)'),
  roomMessagesPerSecond: sending('flood(N / 30)', { hasServer: true }),
  roomWaiting: sending('flood(N / 20)', { players: 4 }),
}
