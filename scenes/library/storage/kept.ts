import { type Entity, engine, type LastWriteWinElementSetComponentDefinition, Schemas } from '@dcl/ecs'
import { type Component, GROW_ONLY } from '../../../crdt/mirror/types.js'
import type { StorageCall } from '../../../proto/generated/scenelink/storage.js'
import { invalid } from '../../contract/errors.js'
import { checkKeys, idsOf } from '../../contract/options.js'
import { KEPT_NAME, LONGEST_KEY } from '../../contract/storage.js'
import { aroundSystems } from '../engine-link.js'
import { Audience } from '../players/api.js'
import { storageCalls } from './calls.js'
import { KeptIds } from './kept-ids.js'
import { describe, readSaved } from './restore.js'
import type { KeepOptions, KeptEntities } from './types.js'

const CALL = 'keepEntities()'

const defineKept = (): LastWriteWinElementSetComponentDefinition<{ key: string }> =>
  engine.defineComponent(KEPT_NAME, { key: Schemas.String })
const Kept = /* @__PURE__ */ defineKept()

let isKeeping = false
/** What waits for the end of the engine's systems, after which the engine pushes all that has changed. */
let afterSystems: (() => void)[] | undefined

/** Makes a call in the tick that pushes all that the scene has changed so far. */
async function callWithChanges(call: StorageCall['call']): Promise<void> {
  await new Promise((resolve) => afterSystems?.push(() => resolve(storageCalls().call(call))))
}

function checkOptions(options: KeepOptions): void {
  checkKeys(CALL, options, ['components', 'migrate'])
  if (idsOf(CALL, 'components', options.components).length === 0)
    throw invalid(`${CALL}: "components" must list what to save, such as [Transform].`)
  const growOnly = options.components.find(({ componentType }) => componentType === GROW_ONLY)
  if (growOnly) throw invalid(`${CALL}: ${growOnly.componentName} is grow-only, and cannot be kept.`)
  if (isKeeping) throw invalid(`A scene calls ${CALL} once. List all its components in that call.`)
}

/** Restores the scene's kept entities, all in one tick, and saves them from then on. */
export async function keepEntities(options: KeepOptions): Promise<KeptEntities> {
  checkOptions(options)
  const calls = storageCalls()
  isKeeping = true
  if (!afterSystems) {
    afterSystems = []
    aroundSystems(
      () => {},
      () => {
        for (const action of afterSystems?.splice(0) ?? []) action()
      },
    )
  }
  // What `showTo` has hidden must not come back for all to see.
  const components = [...new Set<Component>([...options.components, Kept, Audience])]
  const ids = new KeptIds()
  const keep = (kept: Component[]): Promise<void> =>
    callWithChanges({ $case: 'keep', keep: { components: kept.map(describe) } })

  const { kept: saved } = await calls.call({ $case: 'restore', restore: true }).catch((error) => {
    isKeeping = false
    throw error
  })
  try {
    const coreSchemaOf = (id: number): Component['schema'] | undefined => engine.getComponentOrNull(id)?.schema
    const restored = readSaved(saved as NonNullable<typeof saved>, { ...options, components }, coreSchemaOf)
    ids.restore(restored.live, restored.deleted)
    for (const [entity, component, value] of restored.values())
      (component as LastWriteWinElementSetComponentDefinition<unknown>).createOrReplace(entity, value)
  } catch (error) {
    void keep([])
    throw error
  }
  keep(components).catch(calls.connection.link.reportError)

  const byKey = new Map([...engine.getEntitiesWith(Kept)].map(([entity, { key }]) => [key, entity]))
  function mark(entity: Entity, key: string): Entity {
    Kept.create(entity, { key })
    return entity
  }
  return {
    entity(name) {
      if (typeof name !== 'string' || name.length > LONGEST_KEY)
        throw invalid(`entity() takes a key: text of ${LONGEST_KEY} characters at most.`)
      const key = JSON.stringify(name)
      const known = byKey.get(key)
      const entity = known !== undefined && Kept.has(known) ? known : mark(ids.forKey(name), key)
      byKey.set(key, entity)
      return entity
    },
    add: () => mark(ids.withoutKey(), ''),
    saved: () => callWithChanges({ $case: 'save', save: true }),
  }
}
