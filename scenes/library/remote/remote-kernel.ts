import type { Link } from '../../contract/link.js'
import { REPLY, REQUEST } from '../../explorer/frames.js'
import { ExplorerLine, type KernelAddress } from '../../explorer/line.js'
import { detachedLink } from '../detached-link.js'
import { aroundSystems } from '../engine-link.js'
import type { Requester } from '../requester/requester.js'
import { RemoteMirrors } from './remote-mirrors.js'
import { readNews, writePush } from './wire.js'

/** A connection outlasts its last mirror by this long, so that the mirror's last writes arrive. */
const LINGER_SECONDS = 10
/** The field `mirrors` of a `Login`. */
const MIRRORS_FIELD = 7
/** The losses after which a request is not worth waiting for, each with its error code. */
const FINAL: Record<string, string | undefined> = { refused: 'denied', unsupported: 'unsupported' }

/** Reaches a kernel over its players' port, as the explorer's player, in the ticks of this scene's engine. */
export function remoteKernel(
  address: KernelAddress,
  scene: Link['scene'],
  defined: ConstructorParameters<typeof Requester>[1],
): Requester {
  let idleSeconds = 0
  let lastReason: string | undefined
  const mirrors = new RemoteMirrors({
    kernel: address.name,
    link: { scene },
    defined,
    send: (push) => line.send(REQUEST.mirrorPush, (pbf) => writePush(pbf, push)),
  })
  const line: ExplorerLine = new ExplorerLine(address, {
    writeLogin: (pbf) => pbf.writeBooleanField(MIRRORS_FIELD, true),
    onWelcome(welcome) {
      lastReason = undefined
      mirrors.onWelcome(welcome)
    },
    onReply: ({ field, bytes }) => field === REPLY.mirrorNews && mirrors.onNews(readNews(bytes)),
    onLoss({ code, reason }) {
      if (reason !== lastReason) detachedLink().warn(`No connection to the kernel at ${address.name}: ${reason}`)
      lastReason = reason
      mirrors.onLoss(reason, FINAL[code])
    },
  })

  function begin(dt: number): void {
    idleSeconds = mirrors.isInUse ? 0 : idleSeconds + dt
    if (idleSeconds < LINGER_SECONDS) line.tick(dt)
    else if (line.welcome) mirrors.onLoss('It did not answer.')
    if (idleSeconds >= LINGER_SECONDS) line.close()
    mirrors.begin(dt)
  }
  aroundSystems(begin, () => mirrors.end())
  return mirrors.requester
}
