/** What kernels need of NATS. One sender's messages arrive in order and at most once. Neither side learns of a loss. */
export interface Bus {
  /** The most bytes in one message. The server sets this limit, so a reconnect may change it. */
  readonly maxPayload: number
  publish(subject: string, bytes: Uint8Array): void
  /** A subscriber also receives the messages that it publishes itself. */
  subscribe(subject: string, receive: (bytes: Uint8Array, answer: (bytes: Uint8Array) => void) => void): void
  /** Resolves with the first answer, or with `undefined`: at once if nobody subscribes, otherwise after `timeoutMs`. */
  ask(subject: string, timeoutMs: number): Promise<Uint8Array | undefined>
  /** Resolves after a round trip to the server, by when everything sent earlier in either direction has arrived. */
  flush(): Promise<void>
  onReconnect(listener: () => void): void
  close(): Promise<void>
}

/** The prefix of a world's subjects. `.`, `*` and `>` are special to NATS, so bytes are escaped: `a.b` is `a_2eb`. */
export function subjectRoot(world: string): string {
  const escapeBytes = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '_$&')
  return `scenelink.${world.normalize().replace(/[^A-Za-z0-9-]/gu, escapeBytes)}`
}
