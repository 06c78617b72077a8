/** An in-memory `Bus` with only the guarantees of core NATS: order between two ends, and any message may be lost. */
export function memoryNetwork() {
  const subscriptions = []
  const queue = []
  const network = {
    maxPayload: 1024 * 1024,
    carriedBytes: 0,
    /** Decides for each message and receiver whether it is lost. `from` and `to` are names given to `connect`. */
    loses: (_from, _to) => false,

    connect(name) {
      return {
        get maxPayload() {
          return network.maxPayload
        },
        publish(subject, bytes) {
          if (bytes.length > network.maxPayload) throw new Error(`${bytes.length} bytes are over the limit`)
          network.carriedBytes += bytes.length
          queue.push({ from: name, subject, bytes })
        },
        subscribe: (subject, receive) => subscriptions.push({ to: name, subject, receive }),
        ask: async () => undefined,
        flush: async () => {},
        onReconnect() {},
        close: async () => {},
      }
    },

    /** Delivers the oldest `count` messages. */
    deliver(count = queue.length) {
      for (const { from, subject, bytes } of queue.splice(0, count)) {
        for (const it of subscriptions)
          if (it.subject === subject && !network.loses(from, it.to)) it.receive(bytes, () => {})
      }
    },

    /** Delivers messages until no kernel sends any more. */
    async drain() {
      do {
        network.deliver()
        await new Promise(setImmediate)
      } while (queue.length > 0)
    },
  }
  return network
}
