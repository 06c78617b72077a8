import type { IEngine } from '@dcl/ecs'
import { APPEND } from '../../../crdt/framing.js'
import { LAST_CORE_COMPONENT } from '../../contract/link.js'
import { schemaOf } from '../../contract/options.js'
import { createCrdtTransport } from '../crdt-transport.js'
import type { KernelConnection } from '../kernel-connection.js'

/**
 * Sends custom components and their schemas to the kernel, since the SDK's own transport carries core components only.
 * All are sent from the first tick, shared or not: the engine cannot bring a later transport up to date, and it
 * serializes every change anyway. The kernel passes none on without a grant. `received` is a component that only the
 * kernel writes, which the engine would otherwise echo.
 */
export function publishCustomComponents(connection: KernelConnection, engine: IEngine, received: number): void {
  engine.addTransport(
    createCrdtTransport(
      ({ componentId = 0, type }) => componentId > LAST_CORE_COMPONENT && componentId !== received && type <= APPEND,
      (bytes) => bytes.length > 0 && connection.link.push(bytes),
    ),
  )

  const announced = new Set<number>()
  connection.roles.push({
    begin() {},
    end() {
      for (const component of engine.componentsIter()) {
        if (component.componentId <= LAST_CORE_COMPONENT || announced.has(component.componentId)) continue
        announced.add(component.componentId)
        connection.send({ $case: 'schema', schema: schemaOf(component) })
      }
    },
  })
}
