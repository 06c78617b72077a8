import { encode, withDefaults } from '../../crdt/codec.js'
import { type Component, GROW_ONLY } from '../../crdt/mirror/types.js'
import { PlainError } from '../../platform/errors.js'
import { checkHooks, describeFailure, type EntitledPlayer, refusePromise } from '../../pulse/entitlements/hooks.js'
import { type ProfileProvider, URNS, URNS_FORM } from './profile.js'

export interface SeedRequest extends EntitledPlayer {
  /** Gives the player's entity in the scene `avatars` one of the `playerComponents`. Every scene can read it. */
  set<T>(component: Component<T>, value: Partial<T>): void
}

export interface KernelHooks {
  /** The components that `seedPlayer` may set. */
  playerComponents?: readonly Component[]
  /** Runs each time a player enters the scene `avatars`. The components that it sets appear along with the player. */
  seedPlayer?(request: SeedRequest): void
  /** Filters the wearables that a profile asks for. Use only the request, so that all kernels get the same result. */
  clampWearables?(request: EntitledPlayer & { wearables: string[] }): readonly string[]
  /** Called when a player announces a profile version. */
  fetchProfile?: ProfileProvider
}

function checkComponents(components: readonly Component[], taken: readonly Component[]): void {
  if (!Array.isArray(components) || !components.every((it) => Number.isInteger(it?.componentId) && it.schema)) {
    throw new TypeError('"playerComponents" must be a list of component definitions.')
  }
  for (const { componentId, componentName, componentType } of components) {
    const isTaken = taken.some((other) => other.componentId === componentId)
    const fault = isTaken ? 'the avatar scene writes it' : componentType === GROW_ONLY && 'it is a set of events'
    if (fault) throw new TypeError(`${componentName} cannot be among the "playerComponents", because ${fault}.`)
  }
}

/** Calls the operator's hooks for a player. A hook that throws is reported, and gives the player nothing. */
export class PlayerHooks {
  readonly components: readonly Component[]

  /** `taken` lists the components that the avatar scene writes itself, which no hook may set. */
  constructor(
    private readonly hooks: KernelHooks,
    taken: readonly Component[],
    private readonly entitlementOf: (address: string) => Uint8Array | undefined,
    private readonly report: (text: string) => void,
  ) {
    checkHooks(hooks, ['seedPlayer', 'clampWearables', 'fetchProfile'])
    this.components = hooks.playerComponents ?? []
    checkComponents(this.components, taken)
  }

  /** Runs the hook `seedPlayer`, and returns the encoded values that it set, by component id. */
  seed(address: string): Map<number, Uint8Array> {
    const seeds = new Map<number, Uint8Array>()
    if (!this.hooks.seedPlayer) return seeds
    const set: SeedRequest['set'] = ({ componentId, componentName, schema }, value) => {
      if (!this.components.some((it) => it.componentId === componentId)) {
        throw new PlainError(`${componentName} is not among the "playerComponents"`)
      }
      seeds.set(componentId, encode(schema, withDefaults(schema, value)))
    }
    try {
      refusePromise(this.hooks.seedPlayer({ address, entitlement: this.entitlementOf(address), set }))
      return seeds
    } catch (error) {
      this.report(`The hook seedPlayer gave ${address} nothing, because ${describeFailure(error)}.`)
      return new Map()
    }
  }

  clamp(address: string, wearables: string[]): string[] {
    if (!this.hooks.clampWearables) return wearables
    try {
      const request = { address, entitlement: this.entitlementOf(address), wearables }
      const { data } = URNS.safeParse(refusePromise(this.hooks.clampWearables(request)))
      if (data) return data
      throw new PlainError(`it did not return ${URNS_FORM}`)
    } catch (error) {
      this.report(`The hook clampWearables left ${address} without wearables, because ${describeFailure(error)}.`)
      return []
    }
  }
}
