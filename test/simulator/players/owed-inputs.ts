// Guarantee 10: the inputs that the kernel has taken, until the scene has heard of each.
import assert from 'node:assert/strict'

/** The SDK takes at least one input for an entity in a tick, and may start this many ticks late. */
const SLACK_TICKS = 2

const textOf = ({ player, entity, state, value }) => `${player} on ${entity}, state ${state}, value ${value}`
/** Within a tick the SDK calls back in the order of registration, so only one callback's events have an order. */
const lineOf = ({ player, entity, state }) => `${player} ${entity} ${state}`

/** For one life of the scene. A reload drops what is owed. */
export class OwedInputs {
  private toOnInput = []
  private toCallbacks = []
  /** By entity, the tick by which the SDK has had the time for all its inputs. */
  private readonly busyUntil = new Map()
  /** Counts only the ticks in which the scene's update ran. */
  private ticks = 0

  add(input, { onInput, callback }) {
    if (onInput) this.toOnInput.push(input)
    if (callback) this.toCallbacks.push(input)
    this.busyUntil.set(input.entity, Math.max(this.ticks, this.busyUntil.get(input.entity) ?? 0) + 1)
  }

  /** Takes what the scene has heard in one tick. `isAlive` says whether an entity is still there. */
  check({ inputs, callbacks }, isBlocked, isAlive) {
    // A scene's first tick takes no input.
    const due = this.ticks === 0 ? [] : this.toOnInput.splice(0)
    assert.deepEqual(inputs.map(textOf), due.map(textOf), 'onInput did not get the inputs that were taken')

    for (const heard of callbacks) {
      const index = this.toCallbacks.findIndex((input) => lineOf(input) === lineOf(heard))
      const [owed] = index < 0 ? [] : this.toCallbacks.splice(index, 1)
      assert.equal(textOf(heard), owed && textOf(owed), "an SDK callback got an input that is not that player's next")
    }
    if (!isBlocked) this.ticks++
    const isLate = ({ entity }) => isAlive(entity) && this.ticks >= this.busyUntil.get(entity) + SLACK_TICKS
    assert.deepEqual(this.toCallbacks.filter(isLate).map(textOf), [], 'an SDK callback never got an input')
  }

  isPaid(isAlive) {
    return this.toOnInput.length === 0 && !this.toCallbacks.some(({ entity }) => isAlive(entity))
  }
}
