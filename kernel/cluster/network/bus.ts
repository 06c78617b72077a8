/**
 * What kernels need of NATS. A message arrives at most once, and those of one sender arrive in order. Any may be lost,
 * without notice to either side.
 */
export interface Bus {
  /** The most bytes in one message. It may change with the server. */
  readonly maxPayload: number
  publish(subject: string, bytes: Uint8Array): void
  /** The sender gets its own messages too. */
  subscribe(subject: string, receive: (bytes: Uint8Array, answer: (bytes: Uint8Array) => void) => void): void
  /** The first answer. Nothing, at once, if nobody has subscribed, and otherwise after `timeoutMs`. */
  ask(subject: string, timeoutMs: number): Promise<Uint8Array | undefined>
  /** Resolves when the server has what was published, and what it had for this kernel by then has arrived. */
  flush(): Promise<void>
  onReconnect(listener: () => void): void
  close(): Promise<void>
}

/** The prefix of a world's subjects. `.`, `*` and `>` are special to NATS, so bytes are escaped: `a.b` is `a_2eb`. */
export function subjectRoot(world: string): string {
  const escapeBytes = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '_$&')
  return `scenelink.${world.normalize().replace(/[^A-Za-z0-9-]/gu, escapeBytes)}`
}
