import { compareValues } from '../../crdt/bytes.js'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import { APPEND, type MessageReader, MessageWriter, PUT } from '../../crdt/framing.js'
import { TRANSFORM_ID } from '../../crdt/transform.js'
import type { ThinConfig } from '../contract/thin-config.js'
import { REQUEST, writeMessage } from '../explorer/frames.js'
import type { ExplorerLine } from '../explorer/line.js'
import { Appearance } from './appearance.js'
import * as id from './component-ids.js'
import { hasMoved, Poses } from './pose.js'

/** The pose and the camera are sent at most this often, and ahead of any input, whose reach the kernel checks. */
const INTERVAL_SECONDS = 0.09
const INPUT_IDS = [id.POINTER_EVENTS_RESULT, id.UI_INPUT_RESULT, id.UI_DROPDOWN_RESULT]

/** A component that explorers repeat on each frame, and the kernel needs only when it changes. */
interface Watched {
  readonly entity: number
  readonly componentId: number
  latest?: Uint8Array
  sent?: Uint8Array
}

/** Tells the kernel what the explorer's player does: their pose, look, viewpoint and input. All else that it writes stays here. */
export class OwnPlayer {
  readonly poses: Poses
  private readonly viewpoint: Watched[] = [
    { entity: ROOT_ENTITY, componentId: id.UI_CANVAS_INFORMATION },
    { entity: CAMERA_ENTITY, componentId: TRANSFORM_ID },
    { entity: CAMERA_ENTITY, componentId: id.CAMERA_MODE },
    { entity: CAMERA_ENTITY, componentId: id.POINTER_LOCK },
  ]
  // The reply is asked for, since it says why the kernel has refused a look.
  private readonly appearance = new Appearance((write) => this.line.send(REQUEST.update, write, true))
  private readonly input = new MessageWriter()
  private readonly out = new MessageWriter()
  private seconds = 0

  constructor(
    private readonly config: ThinConfig,
    private readonly line: Pick<ExplorerLine, 'send'>,
  ) {
    this.poses = new Poses(config)
  }

  /** Takes a message from the explorer. `hostedId` is the kernel's id for its entity, if the kernel has one. */
  observe(message: MessageReader, hostedId: number | undefined): void {
    const { type, entity, componentId } = message
    if (type !== PUT && type !== APPEND) return
    const watched = this.viewpoint.find((it) => it.entity === entity && it.componentId === componentId)
    if (watched) watched.latest = message.value()
    else if (entity === PLAYER_ENTITY && componentId === TRANSFORM_ID) this.poses.transform = message.value()
    else if (entity === PLAYER_ENTITY) this.appearance.observe(componentId, message.value())
    else if (hostedId === undefined || !INPUT_IDS.includes(componentId)) return
    else if (type === APPEND) this.input.append(hostedId, componentId, message.value())
    else this.input.write(hostedId, componentId, 0, message.value())
  }

  /** A new login knows nothing of the player. */
  onWelcome(): void {
    this.poses.forgetSent()
    this.appearance.onWelcome()
  }

  /** A scene that has started again knows nothing of the player's screen. */
  onReset(): void {
    for (const watched of this.viewpoint) watched.sent = undefined
  }

  /** Sends what is due. Unless the scene `isShown`, input is dropped: it would be stale by the time that it is. */
  flush(dt: number, isShown: boolean): void {
    const input = this.input.take()
    this.seconds += dt
    if (input.length === 0 && this.seconds < INTERVAL_SECONDS) return
    const pose = this.poses.next(this.seconds)
    if (pose) this.line.send(REQUEST.update, (pbf) => writeMessage(pbf, 1, pose))
    this.appearance.flush(this.seconds, this.poses.isWalking)
    this.seconds = 0
    if (!isShown) return

    for (const watched of this.viewpoint) {
      if (!isDue(watched)) continue
      this.out.write(watched.entity, watched.componentId, 0, watched.latest)
      watched.sent = watched.latest
    }
    const data = this.out.framed(input).take()
    if (data.length === 0) return
    this.line.send(REQUEST.push, (pbf) => {
      pbf.writeStringField(1, this.config.scene)
      pbf.writeBytesField(2, data)
    })
  }
}

function isDue({ componentId, latest, sent }: Watched): boolean {
  return latest && sent && componentId === TRANSFORM_ID ? hasMoved(sent, latest) : compareValues(latest, sent) !== 0
}
