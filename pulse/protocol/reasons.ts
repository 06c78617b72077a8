/** Why a connection ended. The numbers are the ones that Decentraland's clients know. */
export enum Reason {
  None = 0,
  ShuttingDown = 1,
  AuthTimeout = 2,
  AuthFailed = 3,
  DuplicateLogin = 4,
  Banned = 5,
  ServerFull = 6,
  PreAuthAddressLimit = 7,
  PreAuthBudget = 8,
  InputRate = 9,
  EventRate = 10,
  InvalidInput = 11,
  InvalidEmote = 12,
  InvalidTeleport = 13,
  Replayed = 14,
  InvalidHandshake = 15,
  Corrupt = 16,
}

const MEANINGS: Record<Reason, string> = {
  [Reason.None]: 'the connection was lost',
  [Reason.ShuttingDown]: 'the server is shutting down',
  [Reason.AuthTimeout]: 'the handshake came too late',
  [Reason.AuthFailed]: 'the handshake failed',
  [Reason.DuplicateLogin]: 'this wallet logged in elsewhere',
  [Reason.Banned]: 'this wallet is banned',
  [Reason.ServerFull]: 'the server is full',
  [Reason.PreAuthAddressLimit]: 'too many connections from this address are still logging in',
  [Reason.PreAuthBudget]: 'too many connections are still logging in',
  [Reason.InputRate]: 'movement was sent too fast',
  [Reason.EventRate]: 'emotes or teleports were sent too fast',
  [Reason.InvalidInput]: 'a movement was invalid',
  [Reason.InvalidEmote]: 'an emote was invalid',
  [Reason.InvalidTeleport]: 'a teleport was invalid',
  [Reason.Replayed]: 'this handshake was used before',
  [Reason.InvalidHandshake]: 'the initial state or the area of interest was invalid',
  [Reason.Corrupt]: 'too many messages were corrupt',
}

export function describeReason(reason: Reason): string {
  return MEANINGS[reason] ?? `the server gave reason ${reason}`
}
