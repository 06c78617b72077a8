import { decode } from '../crdt/codec.js'
import type { MirrorEngine } from '../crdt/mirror/engine.js'
import { type Component, type ForeignEntity, GROW_ONLY, type Reading } from '../crdt/mirror/types.js'
import { builtInComponent, componentIdOf, type components } from '../scenes/components.js'

/** A component's definition, or its name: `'core::Transform'`, `'demo::Door'`. */
export type ComponentRef = Component | string

type Core = typeof components

/** The type of a component's value. A custom component that is given by name has no known type. */
export type ReadAs<R extends ComponentRef> = R extends Component
  ? Reading<R>
  : R extends `core::${infer Name extends keyof Core}`
    ? Reading<Core[Name]>
    : // biome-ignore lint/suspicious/noExplicitAny: a test reads the fields that it knows are there.
      any

/** Values by component name, by entity id. A grow-only component is an array. */
export type SceneDump = Record<number, Record<string, unknown>>

/** A scene's entities as values, for tests and tools. */
export class SceneView {
  /** @internal `describe` supplies the definitions of custom components; `checkName` throws for a misspelt name. */
  constructor(
    /** @internal */
    readonly current: () => MirrorEngine,
    private readonly describe: (componentId: number) => Component | undefined = () => undefined,
    private readonly checkName: (name: string) => void = () => {},
  ) {}

  /** The ids of the entities that have a component, in order. */
  entities(): ForeignEntity[] {
    return [...this.current().replica.entities()].sort((a, b) => a - b) as ForeignEntity[]
  }

  getEntitiesWith<R extends [ComponentRef, ...ComponentRef[]]>(
    ...refs: R
  ): [ForeignEntity, ...{ [K in keyof R]: ReadAs<R[K]> }][] {
    const definitions = refs.map((ref) => this.definitionOf(ref))
    if (definitions.includes(undefined)) return []
    return [...this.current().getEntitiesWith(...(definitions as [Component]))].sort(([a], [b]) => a - b) as never
  }

  has(entity: number, ref: ComponentRef): boolean {
    return this.current().replica.has(entity, this.definitionOf(ref)?.componentId ?? componentIdOf(ref as string))
  }

  /** Throws if the entity has no such component. A missing grow-only component reads as an empty set. */
  get<R extends ComponentRef>(entity: number, ref: R): ReadAs<R> {
    const definition = this.definitionOf(ref)
    if (!definition) throw new Error(`"${this.current().host.name()}" has no component named "${ref}".`)
    return this.current()
      .getComponent(definition)
      .get(entity as ForeignEntity) as ReadAs<R>
  }

  getOrNull<R extends ComponentRef>(entity: number, ref: R): ReadAs<R> | null {
    return this.has(entity, ref) ? this.get(entity, ref) : null
  }

  /** The whole scene as plain data. A value without a known schema is given as its bytes. */
  dump(): SceneDump {
    const { replica } = this.current()
    const dump: SceneDump = {}
    for (const componentId of [...replica.columns.keys()].sort((a, b) => a - b)) {
      const definition = this.definitionOf(componentId)
      const read = (bytes: Uint8Array): unknown => readOrBytes(definition, bytes)
      for (const entity of replica.entitiesWith(componentId)) {
        const value = definition?.componentType === GROW_ONLY ? undefined : replica.value(entity, componentId)
        dump[entity] ??= {}
        dump[entity][definition?.componentName ?? componentId] = value
          ? read(value)
          : replica.setOf(entity, componentId).map(read)
      }
    }
    return dump
  }

  private definitionOf(ref: ComponentRef | number): Component | undefined {
    if (typeof ref === 'object') return ref
    const componentId = typeof ref === 'string' ? componentIdOf(ref) : ref
    const definition = builtInComponent(componentId) ?? this.describe(componentId)
    if (definition || typeof ref === 'number') return definition
    if (ref.startsWith('core::') || builtInComponent(componentIdOf(`core::${ref}`))) {
      throw new Error(`There is no component "${ref}". Core components are named like "core::Transform".`)
    }
    this.checkName(ref)
    return undefined
  }
}

function readOrBytes(definition: Component | undefined, bytes: Uint8Array): unknown {
  try {
    return definition ? decode(definition.schema, bytes) : [...bytes]
  } catch {
    return [...bytes]
  }
}
