import { engine, Transform } from '@dcl/ecs'
import type { KernelConnection } from './kernel-connection.js'

const TWO_ENGINES =
  "This bundle has two engines, so scenelink/scene cannot see the scene's entities. Build it with @dcl/sdk 7.17.0 or later."

/** An older SDK bundles the library with an engine of its own. That engine is never sent the player's Transform. */
export function reportSecondEngine({ link, roles }: KernelConnection): void {
  let isChecked = false
  roles.push({
    begin() {},
    end() {
      if (isChecked || !link.hasSdkUpdated?.()) return
      isChecked = true
      if (!Transform.has(engine.PlayerEntity)) link.reportError(new Error(TWO_ENGINES))
    },
  })
}
