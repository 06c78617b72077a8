import { type PlayerStateFull, ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import type { Emote, Subject } from './subject.js'

type Message = NonNullable<ServerMessage['message']>

export function encodeMessage(message: Message): Uint8Array {
  return ServerMessage.encode({ message }).finish()
}

function shared(subject: Subject, key: string, make: () => Message): Uint8Array {
  let bytes = subject.encoded.get(key)
  if (!bytes) {
    bytes = encodeMessage(make())
    subject.encoded.set(key, bytes)
  }
  return bytes
}

function snapshot({ id, ring }: Subject, sequence: number): PlayerStateFull {
  return { subjectId: id, sequence, serverTick: ring.serverTick(sequence), state: ring.state(sequence) }
}

export function joined(subject: Subject, userId: string): Uint8Array {
  return shared(subject, userId, () => {
    const { profileVersion, realm = '', ring } = subject
    return {
      $case: 'playerJoined',
      playerJoined: { userId, profileVersion, realm, state: snapshot(subject, ring.latest) },
    }
  })
}

export function left(subjectId: number): Uint8Array {
  return encodeMessage({ $case: 'playerLeft', playerLeft: { subjectId } })
}

export function fullState(subject: Subject): Uint8Array {
  return shared(subject, 'full', () => ({
    $case: 'playerStateFull',
    playerStateFull: snapshot(subject, subject.ring.latest),
  }))
}

export function profileAnnounced(subject: Subject): Uint8Array {
  return shared(subject, 'profile', () => ({
    $case: 'playerProfileVersionAnnounced',
    playerProfileVersionAnnounced: { subjectId: subject.id, version: subject.profileVersion },
  }))
}

export function teleported(subject: Subject, sequence: number): Uint8Array {
  return shared(subject, `teleport ${sequence}`, () => ({
    $case: 'teleported',
    teleported: { ...snapshot(subject, sequence), realm: subject.realm ?? '' },
  }))
}

export function emoteStarted(subject: Subject, { id, mask, startedAt }: Emote, sequence: number): Uint8Array {
  return shared(subject, `start ${sequence}`, () => {
    const { subjectId, state: playerState } = snapshot(subject, sequence)
    // Clients seek the animation by `serverTick`, so it is the emote's start time, even for observers who join later.
    const serverTick = Math.max(0, startedAt) >>> 0
    return { $case: 'emoteStarted', emoteStarted: { subjectId, sequence, serverTick, emoteId: id, mask, playerState } }
  })
}

export function emoteStopped(subject: Subject, sequence: number): Uint8Array {
  return shared(subject, `stop ${sequence}`, () => {
    const { state: playerState, ...rest } = snapshot(subject, sequence)
    return { $case: 'emoteStopped', emoteStopped: { ...rest, reason: subject.stopReason, playerState } }
  })
}
