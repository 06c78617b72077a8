/** What a kernel counts about players, storage and rooms since its start, each with its meaning. None has a label. */
export const TOTALS = {
  playerLogins: "Logins on the players' port.",
  playerSentBytes: "Bytes sent to the players of the players' port.",
  playerReceivedBytes: 'Bytes received from them.',
  playerRefusals: "Players' inputs, writes, messages and files that were refused.",
  storageCalls: "Scenes' storage calls that were answered.",
  storageFailures: 'Those of them that failed.',
  roomMessages: "Messages that copies sent to their scene's room.",
  roomBytes: 'The bytes of those messages.',
  roomLosses: 'Messages that a copy did not get.',
}

export type Totals = Record<keyof typeof TOTALS, number>

export const noTotals = (): Totals => Object.fromEntries(Object.keys(TOTALS).map((name) => [name, 0])) as Totals
