import type { IncomingMessage } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import type { WebSocket } from 'ws'
import { networkOf } from '../../platform/http/access.js'
import { binaryFrameOf } from '../../platform/http/binary-frame.js'
import { heartbeat } from '../../platform/http/heartbeat.js'
import { clientOf } from '../../platform/http/proxies.js'
import type { SocketRoute } from '../../platform/http/routes.js'
import { TokenBucket } from '../../pulse/protocol/token-bucket.js'
import { type Limits, limitMessage } from '../limits.js'
import type { PlayerConnection, PlayerLine } from '../players/port/connection.js'
import { Dismissal } from '../players/port/dismissal.js'

/** How long a socket has to take its goodbye before it is cut. */
const GOODBYE_MS = 2000
/** WebSocket's close code for a breach of policy. */
const POLICY_VIOLATION = 1008

/** The work that a frame causes grows with its size, so each of this many bytes counts as one against the rate. */
const BYTES_PER_FRAME = 256

/** What one port knows about the proofs that are meant for it. */
interface PortNames extends Pick<PlayerLine, 'isEntityOf'> {
  isOwnName(name: string, request: IncomingMessage): boolean
}

/** Players' WebSockets, with the limits that keep each from costing the others anything. These run on real time. */
export class PlayerSockets {
  private readonly byAddress = new Map<string, number>()
  private unproven = 0
  private readonly proofs = pLimit(1)

  constructor(
    private readonly limits: Limits,
    private readonly connect: (line: PlayerLine) => PlayerConnection,
  ) {}

  /** A browser cannot read the status of a refused upgrade, so a connection past a limit is taken, told why and closed. */
  route(names: PortNames): SocketRoute {
    return {
      // ws cuts a socket whose frame is past this. One between the limit and this is told the reason first.
      maxPayload: 2 * this.limits.playerFrameBytes,
      isAvailable: () => true,
      serve: (socket, _access, request) => this.serve(socket, request, names),
    }
  }

  private serve(socket: WebSocket, request: IncomingMessage, { isOwnName, isEntityOf }: PortNames): void {
    const { limits } = this
    const address = networkOf(clientOf(request))
    let isProven = false
    const { socket: stream } = request
    const connection = this.connect({
      send: (bytes) => socket.readyState === socket.OPEN && stream.write(binaryFrameOf(bytes)),
      isBackedUp: () => stream.writableLength > 0,
      close() {
        socket.close(POLICY_VIOLATION)
        setTimeout(() => socket.terminate(), GOODBYE_MS).unref()
      },
      isOwnName: (name) => isOwnName(name, request),
      isEntityOf,
      whenSpare: (check) => this.whenSpare(check),
      onLogin: () => endProof(),
    })
    const pastLimit = (what: string, name: keyof Limits): void =>
      connection.dismiss(new Dismissal('limit', `${what}: ${limitMessage(limits, name)}.`))

    const proofDeadline = setTimeout(() => pastLimit('No proof came in time', 'loginMs'), limits.loginMs)
    const endProof = (): void => {
      if (!isProven) this.unproven--
      isProven = true
      clearTimeout(proofDeadline)
    }
    this.unproven++
    this.byAddress.set(address, (this.byAddress.get(address) ?? 0) + 1)
    const stopHeartbeat = heartbeat(socket, limits.silenceMs)
    socket.on('error', () => {})
    socket.on('close', () => {
      endProof()
      stopHeartbeat()
      const left = (this.byAddress.get(address) ?? 1) - 1
      if (left > 0) this.byAddress.set(address, left)
      else this.byAddress.delete(address)
      connection.onLost()
    })
    if ((this.byAddress.get(address) ?? 0) > limits.playersPerAddress)
      pastLimit('This address has too many connections', 'playersPerAddress')
    if (this.unproven > limits.unprovenPlayers) pastLimit('Too many are logging in', 'unprovenPlayers')

    // A request is handled only once the answer before it has left, so a player who does not read is owed one answer.
    const inTurn = pLimit(1)
    const rate = new TokenBucket(limits.playerFramesPerSecond, limits.playerFramesPerSecond)
    // ws answers pings by itself, and nothing queues those or pongs, so too many of them end the connection.
    const controlRate = new TokenBucket(limits.playerFramesPerSecond, limits.playerFramesPerSecond)
    for (const type of ['ping', 'pong'])
      socket.on(type, () => controlRate.take(performance.now()) || socket.terminate())
    socket.on('message', (data: Buffer, isBinary) => {
      if (socket.readyState !== socket.OPEN) return
      if (!isBinary) return connection.dismiss(new Dismissal('protocol', 'Frames must be binary.'))
      if (data.length > limits.playerFrameBytes) return pastLimit('A frame is too large', 'playerFrameBytes')
      if (inTurn.pendingCount >= limits.pendingPlayerFrames) {
        inTurn.clearQueue()
        return pastLimit('Frames come faster than their answers are read or allowed', 'pendingPlayerFrames')
      }
      void inTurn(async () => {
        if (stream.writableLength > 0) await new Promise((resolve) => stream.write('', resolve))
        for (let bytes = 0; bytes <= data.length; bytes += BYTES_PER_FRAME) {
          while (!rate.take(performance.now())) await sleep(1000 / limits.playerFramesPerSecond)
        }
        await connection.receive(data)
      })
    })
  }

  /** Proofs are checked one at a time, with as long a rest after each, so that a crowd of logins leaves ticks their time. */
  private whenSpare<T>(check: () => T): Promise<T> {
    const checked = this.proofs(async () => {
      const startedAt = performance.now()
      const [result] = await Promise.allSettled([new Promise<T>((resolve) => resolve(check()))])
      await sleep(performance.now() - startedAt)
      return result
    })
    return checked.then((result) => (result.status === 'fulfilled' ? result.value : Promise.reject(result.reason)))
  }
}
