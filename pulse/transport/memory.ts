import type { Clock } from '../../platform/clock.js'
import type { Accept, Connection, Dial, Receiver } from './connection.js'

interface End {
  receiver?: Receiver
  closed: boolean
}

/** A dial for connections inside one process. They lose nothing, and deliver in order on the clock's next turn. */
export function memoryDial(clock: Clock, accept: Accept): Dial {
  let queue: (() => void)[] = []

  function post(delivery: () => void): void {
    if (queue.push(delivery) === 1) clock.after(0, deliver)
  }

  function deliver(): void {
    const due = queue
    queue = []
    for (const delivery of due) delivery()
  }

  function connect(here: End, there: End): Connection {
    return {
      send(message) {
        if (here.closed) return
        post(() => {
          if (!there.closed) there.receiver?.onMessage(message)
        })
      },
      flush() {},
      backlog: () => 0,
      close(reason) {
        if (here.closed) return
        here.closed = true
        post(() => {
          if (there.closed) return
          there.closed = true
          there.receiver?.onClose(reason)
        })
      },
    }
  }

  return (events) => {
    const client: End = { receiver: events, closed: false }
    const server: End = { closed: false }
    post(() => {
      if (client.closed) return
      server.receiver = accept(connect(server, client))
      if (!server.closed) events.onOpen()
    })
    return connect(client, server)
  }
}
