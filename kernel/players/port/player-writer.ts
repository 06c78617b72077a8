import { decode, encode } from '../../../crdt/codec.js'
import { CAMERA_ENTITY, formatEntity, ROOT_ENTITY } from '../../../crdt/entity.js'
import { positionIn, TRANSFORM_ID, type Vector } from '../../../crdt/transform.js'
import { PlayerInput } from '../../../proto/generated/scenelink/scene_communication.js'
import type { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import { ecs, PlayerCamera } from '../../../scenes/components.js'
import { type Limits, limitMessage } from '../../limits.js'
import type { Scene } from '../../world/scene.js'
import { choiceError, listenersOf, pointerError, textError } from '../../world/visitors/claims.js'
import type { Input } from '../../world/visitors/inputs.js'
import type { Principal, Write, Writer } from '../../writes.js'

const { CameraMode, PointerEventsResult, PointerLock, UiCanvasInformation, UiDropdownResult, UiInputResult } = ecs

const INPUT_IDS = [PointerEventsResult, UiInputResult, UiDropdownResult].map(({ componentId }) => componentId)
/** What a client says of its own screen, by the reserved entity on which explorers write it. */
const VIEWPOINT_IDS = new Map([
  [ROOT_ENTITY, [UiCanvasInformation.componentId]],
  [CAMERA_ENTITY, [TRANSFORM_ID, CameraMode.componentId, PointerLock.componentId]],
])
const LONGEST_MESH_NAME = 200

/** What the writer needs of its player. */
export interface WritingPlayer {
  readonly address: string
  /** In world metres. */
  readonly position: Vector
  /** Takes one token for each input, in whichever scene. */
  readonly inputRate: TokenBucket
}

const isViewpoint = ({ entity, componentId }: Write): boolean => !!VIEWPOINT_IDS.get(entity)?.includes(componentId)

/** A player at the gate of one scene. A player writes input and their own viewpoint, and nothing else. */
export class PlayerWriter implements Omit<Writer, 'onRefused'> {
  readonly principal: Principal
  /** In the scene's frame. */
  private camera: Vector | undefined

  constructor(
    private readonly scene: Scene,
    private readonly player: WritingPlayer,
    private readonly limits: Limits,
    private readonly now: () => number,
  ) {
    this.principal = { kind: 'player', name: player.address }
  }

  readonly rightsError = (write: Write): string | undefined => {
    const { scene, player, limits } = this
    const { entity, componentId, value } = write
    if (!value || !(isViewpoint(write) || INPUT_IDS.includes(componentId)))
      return 'a player writes only input, and their own camera and canvas'
    if (value.length > limits.inputBytes) return `the input is too large: ${limitMessage(limits, 'inputBytes')}`
    if (isViewpoint(write)) return undefined
    if (!player.inputRate.take(this.now())) return `input comes too fast: ${limitMessage(limits, 'inputsPerSecond')}`
    if (!scene.visitors.inputs.hasRoomFor(player.address))
      return `the scene has yet to take earlier input: ${limitMessage(limits, 'pendingInputs')}`
    // The answer is the same for a hidden entity and a missing one, so that no player can probe for what is hidden.
    return this.isShown(entity) ? undefined : `the player is shown no entity ${formatEntity(entity)}`
  }

  readonly valueError = (write: Write): string | undefined => {
    const { store, info } = this.scene
    const { entity, componentId } = write
    const value = write.value as Uint8Array
    if (componentId === UiInputResult.componentId) return textError(store, entity)
    if (componentId === UiDropdownResult.componentId)
      return choiceError(store, entity, decode(UiDropdownResult.schema, value).value)
    if (componentId === UiCanvasInformation.componentId) return canvasError(decode(UiCanvasInformation.schema, value))
    if (isViewpoint(write)) return undefined
    const { x, y, z } = this.player.position
    const position = { x: x - (info.origin?.x ?? 0), y, z: z - (info.origin?.z ?? 0) }
    return pointerError(this.scene, entity, decode(PointerEventsResult.schema, value), {
      position,
      camera: this.camera,
    })
  }

  readonly route = (write: Write, commit: Input['commit']): void => {
    const { scene, player } = this
    const value = write.value as Uint8Array
    if (!isViewpoint(write)) {
      scene.visitors.inputs.add({ player: player.address, commit, ...this.inputOf(write, value) })
      return
    }
    // In a player's own copy the viewpoint also goes where an explorer writes it.
    if (scene.player) commit(write)
    if (write.componentId === TRANSFORM_ID) {
      this.camera = positionIn(value)
      const camera = encode(PlayerCamera.schema, decode(ecs.Transform.schema, value))
      scene.inbox?.players?.setOwn(player.address, PlayerCamera.componentId, camera)
    } else {
      scene.inbox?.players?.setOwn(player.address, write.componentId, value)
    }
  }

  private isShown(entity: number): boolean {
    const { store, visitors } = this.scene
    const shown = visitors.audiences.shownTo(this.player.address)
    return entity === ROOT_ENTITY || (store.isAlive(entity) && shown.includes(entity))
  }

  private inputOf(write: Write, value: Uint8Array): Pick<Input, 'write' | 'event' | 'slot'> {
    const { entity, componentId } = write
    const eventOf = (fields: Partial<PlayerInput>): PlayerInput =>
      PlayerInput.fromPartial({ player: this.player.address, entity, ...fields })
    if (componentId === UiDropdownResult.componentId)
      return { write, slot: 'choice', event: eventOf({ index: decode(UiDropdownResult.schema, value).value }) }
    if (componentId === UiInputResult.componentId) {
      const { value: text, isSubmit = false } = decode(UiInputResult.schema, value)
      return { write, slot: 'text', event: eventOf({ text, isSubmit }) }
    }

    const { button, state, analog, hit: claimed } = decode(PointerEventsResult.schema, value)
    const isKey = entity === ROOT_ENTITY
    // A scene finds the entity by the hit, so the hit may name no other than the one that was checked.
    const meshName = claimed?.meshName?.slice(0, LONGEST_MESH_NAME)
    const hit = claimed && !isKey ? { ...claimed, entityId: entity, meshName } : undefined
    const result = { button, state, hit, timestamp: 0, tickNumber: 0, analog: analog || undefined }
    const isHeard = isKey || listenersOf(this.scene.store, entity, button, state).length > 0
    return {
      write: { ...write, value: encode(PointerEventsResult.schema, result) },
      slot: isKey ? `${state} ${button}` : String(state),
      event: isHeard ? eventOf({ button, state, hit: hit && JSON.stringify(hit) }) : undefined,
    }
  }
}

const LARGEST_CANVAS = 32_768

/** A React UI divides by the canvas's size, and lays itself out by its insets. */
function canvasError(canvas: ecs.PBUiCanvasInformation): string | undefined {
  const { width, height, devicePixelRatio, interactableArea, screenInsetArea } = canvas
  const insets = [interactableArea, screenInsetArea].flatMap((area) => Object.values(area ?? {}))
  const isValid =
    [width, height, devicePixelRatio].every((it) => it > 0 && it <= LARGEST_CANVAS) &&
    insets.every((it) => it >= 0 && it <= LARGEST_CANVAS)
  return isValid ? undefined : `a canvas measures from 1 to ${LARGEST_CANVAS} pixels`
}
