// One wallet: its real client on a tapped transport, and the model of what that client has.
import assert from 'node:assert/strict'
import { components, connectAsPlayer, createRendererStub } from 'scenelink/renderer'
import { encode } from '../../../dist/crdt/codec.js'
import { MessageWriter } from '../../../dist/crdt/framing.js'
import { PLACES } from './model.js'
import { identityOf } from './wallets.js'
import { checkFrame, SCENE, summaryOf } from './wire.js'

const { PointerEventsResult, UiDropdownResult, UiInputResult } = components
const NO_SCENE = /does not have that scene|has not pulled the scene|has been unloaded/
const NOTHING = new Uint8Array()

function bytesOf(inputs) {
  const out = new MessageWriter()
  for (const { type, entity, button, state, value } of inputs) {
    if (type === 'pointer') {
      const hit = value === undefined ? undefined : { meshName: value, length: 1 }
      const result = { button, state, hit, timestamp: 0, tickNumber: 0 }
      out.append(entity, PointerEventsResult.componentId, encode(PointerEventsResult.schema, result))
    } else {
      const { componentId, schema } = type === 'text' ? UiInputResult : UiDropdownResult
      out.write(entity, componentId, 1, encode(schema, { value }))
    }
  }
  return out.take()
}

export class Player {
  /** Absent while the player is not logged in. */
  connection
  place = 'near'
  isKicked = false
  /** Whether the client has pulled since it last got the scene anew. Until then its input could be for other entities. */
  hasPulled = false
  /** The ids that the client holds, and so may be told to drop. */
  known = new Set()
  /** What the tap has found. It cannot throw, since the transport calls it. */
  private readonly faults = []

  /** `game` has the kernels, and the model and the owed inputs of the scene's present life. */
  constructor(
    readonly wallet,
    private readonly game,
  ) {}

  get hasScene() {
    return this.place !== 'away' && !this.isKicked
  }

  get shown() {
    return this.hasScene ? this.game.scene.shownTo(this.wallet) : new Map()
  }

  /** Logs in. A connection that the wallet already has must be of no more use, even if it was lost and comes back. */
  async logIn(place, staleInputs) {
    const { clock } = this.game.kernels
    const former = this.connection
    this.place = place
    const options = { identity: identityOf(this.wallet, clock), position: PLACES[place] }
    this.connection = await this.finish(connectAsPlayer({ openPlayerTransport: () => this.openTransport() }, options))
    this.stub = createRendererStub(this.connection)
    if (!former) return

    const { transport, hasPulled, known } = this
    await assert.rejects(this.finish(former.push(SCENE, bytesOf(staleInputs))), { code: 'replaced' })
    former.close()
    Object.assign(this, { transport, hasPulled, known })
  }

  async leave() {
    this.connection.close()
    this.connection = undefined
    await this.finish(Promise.resolve())
  }

  /** The client's next call logs in again. */
  loseConnection() {
    this.transport.close()
  }

  async walk(place) {
    this.connection.move(PLACES[place])
    this.place = place
    // A request takes the move along, where the client would otherwise wait for a timer of real time.
    await this.finish(this.connection.push(SCENE, NOTHING))
    this.noteWhatIsShown()
  }

  async pull() {
    await this.finish(this.stub.update(0))
    const hasScene = this.connection.scenes.some(({ name }) => name === SCENE)
    assert.equal(hasScene, this.hasScene, 'a player has a scene that they should not have, or lacks one')
    const expected = new Map([...this.shown].filter(([, values]) => Object.keys(values).length > 0))
    const state = summaryOf(hasScene ? this.stub.scene(SCENE).dump() : {})
    assert.deepEqual(state, expected, "after a pull, a player's state is not what they are shown")
  }

  async push(inputs) {
    const { scene, owed } = this.game
    const refusals = await this.finish(this.connection.push(SCENE, bytesOf(inputs)))
    if (!this.hasPulled) {
      assert.match(refusals.join(), NO_SCENE, 'input was taken from a player who does not have the scene')
      return
    }
    for (const input of inputs) {
      const reason = scene.reasonAgainst(input, this.wallet, this.place)
      if (reason) assert.match(refusals.shift() ?? 'taken', reason, `an input was not refused with ${reason}`)
      else owed.add({ ...input, player: this.wallet }, scene.listenersOf(input))
    }
    assert.deepEqual(refusals, [], 'an input was refused without a true reason')
  }

  /** Call it whenever that may have changed. */
  noteWhatIsShown() {
    this.hasPulled &&= this.hasScene
    // The scene's kernel sends each tick to the player's, which may then withdraw an entity that was never pulled.
    if (this.game.kernels.isSpread) for (const id of this.shown.keys()) this.known.add(id)
  }

  noteNewSnapshot() {
    this.hasPulled = false
    this.known = new Set()
  }

  private openTransport() {
    this.noteNewSnapshot()
    this.noteWhatIsShown()
    this.transport = this.game.kernels.entrance.openPlayerTransport()
    this.transport.on('message', (frame) => {
      try {
        this.onFrame(frame)
      } catch (error) {
        this.faults.push(error)
      }
    })
    return this.transport
  }

  private onFrame(frame) {
    const { shown } = this
    if (!checkFrame(frame, shown, this.known)) return
    this.hasPulled = this.hasScene
    this.known = new Set(shown.keys())
  }

  private async finish(call) {
    const result = await this.game.kernels.finish(call)
    if (this.faults.length > 0) throw this.faults[0]
    return result
  }
}
