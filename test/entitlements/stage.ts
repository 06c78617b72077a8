import { setTimeout as nextTurn } from 'node:timers/promises'
import { createIdentity, createTicketSigner, createVirtualClock } from 'scenelink/pulse'
import { onTestFinished } from 'vitest'
import { startLobby } from '../../scenes/lobby-example/lobby.js'
import { at, createStage } from '../pulse/stage.js'

export const bytesOf = (text) => new TextEncoder().encode(text)
/** What the lobby says of a wallet. */
export const ownedBy = (address) => bytesOf(`the estate of ${address}`)
export const KINDS = ['redeemed', 'signed'] as const

export async function lobbyOf(options = {}) {
  const lobby = await startLobby({ entitlementOf: ownedBy, ...options })
  onTestFinished(() => lobby.close())
  return lobby
}

/** A Pulse server on a virtual clock that trusts the example's lobby, which is on a real port, and one more signer. */
export async function ticketStage(settings = {}) {
  const clock = createVirtualClock()
  const lobby = await lobbyOf({ now: clock.now })
  const signer = createTicketSigner({ clock })
  const reader = createIdentity({ clock })
  const outsider = createIdentity({ clock })
  const lobbyKeys = [...lobby.settings.lobbyKeys, signer.publicKey]
  const statuses = []
  const stage = createStage({
    clock,
    ...lobby.settings,
    lobbyKeys,
    listeners: [reader.address, outsider.address],
    entitlementReaders: [reader.address],
    onStatus: (text) => statuses.push(text),
    ...settings,
  })

  /** Lets real time pass for the lobby, and delivers messages, until the condition holds. */
  async function until(condition) {
    for (clock.advance(0); !condition(); clock.advance(10)) await nextTurn(1)
  }

  /** Resolves with the player, which has a `refusal` if it was not let in. */
  async function enter(identity, ticket, options = {}) {
    const player = stage.join(at(8, 8), { identity, ticket, ...options })
    let isAnswered = false
    player.ready.catch(({ message }) => Object.assign(player, { refusal: message })).then(() => (isAnswered = true))
    await until(() => isAnswered)
    clock.advance(100)
    return player
  }

  return {
    ...stage,
    lobby,
    lobbyKeys,
    signer,
    outsider,
    statuses,
    until,
    enter,
    /** A new wallet that comes with a ticket of this kind. */
    async owner(kind, options) {
      const identity = stage.newIdentity()
      const ticket = await lobby.getTicket(kind, identity.address)
      return Object.assign(await enter(identity, ticket, options), { identity, ticket })
    },
    read: (options) => stage.watch({ identity: reader, lobbyKeys, trustRedeemed: true, ...options }),
  }
}

/** A dial whose connections can be cut, and whose incoming messages go through `pass`. */
export function tapped(dial, pass = (bytes) => bytes) {
  const tap = {
    received: [],
    cut() {},
    dial(events) {
      const connection = dial({
        ...events,
        onMessage(bytes) {
          tap.received.push(Buffer.from(bytes))
          events.onMessage(pass(bytes))
        },
      })
      tap.cut = () => {
        connection.close(0)
        events.onClose(0)
      }
      return connection
    },
  }
  return tap
}
